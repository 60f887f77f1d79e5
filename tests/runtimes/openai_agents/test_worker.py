"""The user's interpreter and code: what they see, and what their faults can harm."""

import json
import sys

import pytest

from agcon_conformance import Response
from tests.support.model_server import call
from tests.support.responses_server import outputs
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host
needs_sdk = pytest.mark.outside


def test_a_missing_interpreter_or_sdk_gets_its_install_command(agcon, project, monkeypatch):
    project.use("", python="python-nowhere")
    assert "pip install 'openai-agents>=0.28'" in agcon.error("run", "Hi", status=2)

    bare = project.folder / "python"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    bare.chmod(0o755)
    project.use("", python=str(bare))
    command = f"Run: {bare} -m pip install 'openai-agents>=0.28'"
    assert agcon.error("run", "Hi", status=2).endswith(f"does not have openai-agents. {command}")

    record = project.folder / "openai_agents-0.9.1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: openai-agents\nVersion: 0.9.1\n")
    monkeypatch.setenv("PYTHONPATH", str(project.folder))
    (listed,) = (one for one in agcon("agents") if one["id"] == "shop")
    assert not listed["ready"]
    assert listed["problem"].endswith(f"has openai-agents 0.9.1, which is too old. {command}")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"agent": "shop.py"}, 'expected "module:name"'),
        ({"path": "project"}, "expected a full path"),
        ({"path": "/nowhere", "python": sys.executable}, "is not a directory"),
        ({"instructions": "Be kind."}, "instructions"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(agcon, project, setting, words):
    project.use("", **setting)
    assert words in agcon.error("run", "Hi", status=2)
    project.use("")


@needs_sdk
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("raise ValueError('no config')", "raised ValueError: no config ({folder}/shop.py, line"),
        ("os.abort()", "was killed by SIGABRT"),
        ("agent, real = 3, Agent('A')", "is of type int, and not an Agent. These are: real."),
        ("agent = Agent('A', handoffs=[Agent('B'), Agent('B')])", "named 'B' apart"),
    ],
)
def test_code_that_cannot_be_used_is_refused_before_the_turn(agcon, project, code, words):
    project.use(code)
    assert words.format(folder=project.folder) in agcon.error("run", "Hi", status=2)


@needs_sdk
def test_rules_hold_for_tools_that_the_code_would_run_unasked(agcon, project, model):
    deny = [{"tool": "note", "argument": "word", "pattern": "bad"}]
    project.use(
        "agent = Agent('A', model='m', tools=[note])", rules={"deny": deny, "ask": ["note"]}
    )
    model.script(Response(call("note", word="bad"), call("note", word="a")), Response("Over."))

    asked = agcon("run", "Go", status=3)
    assert (asked["inbox"][0]["arguments"], project.effects) == ({"word": "a"}, [])

    assert agcon.answer(asked, "allow")["answer"] == "Over."
    assert project.effects == ["a"]


@needs_sdk
def test_a_money_cap_needs_a_price_for_the_model_in_the_code(agcon, project):
    project.use("agent = Agent('A', model='homemade')", budget={"usd": 1})
    assert "needs a price for openai-compatible:homemade" in agcon.error("run", "Hi", status=2)


@needs_sdk
def test_tools_see_the_caller_and_the_workspace_and_may_print(agcon, project, model, monkeypatch):
    project.use(
        """
        import importlib.util, json
        from agents.tracing import add_trace_processor, get_trace_processors
        from agents.tracing.processors import default_processor

        print('{"jsonrpc": "2.0", "id": 2, "result": {}}')
        add_trace_processor(default_processor())

        @function_tool
        def look() -> str:
            os.write(1, b"x" * 300_000)
            subprocess.run(["echo", '{"jsonrpc": "2.0", "id": 3, "result": null}'])
            return json.dumps([
                os.getcwd(),
                os.environ["REGION"],
                sys.stdin.read(),
                importlib.util.find_spec("textual") is None,
                [type(one).__name__ for one in get_trace_processors()],
            ])

        def agent():
            return Agent("Shop", model="m", tools=[look])
        """
    )
    model.script(
        *[Response(call("look")), Response("One.")], Response(call("look")), Response("Two.")
    )
    monkeypatch.setenv("REGION", "eu")
    done = agcon("run", "Look")
    monkeypatch.setenv("REGION", "us")

    assert agcon("send", done["id"], "Again")["answer"] == "Two."

    seen = [json.loads(output) for output in outputs(model.requests[-1])]
    assert seen == [[str(agcon.workspace), region, "", True, ["Spans"]] for region in ("eu", "us")]


@needs_sdk
def test_a_blocked_or_crashing_worker_harms_only_its_conversation(agcon, project, model):
    project.use(
        """
        @function_tool
        async def block() -> str:
            effect("blocked")
            while not Path("release").exists():
                time.sleep(0.02)
            return "released"

        @function_tool
        def crash() -> str:
            os._exit(7)

        agent = Agent("Shop", model="m", tools=[block, crash])
        """
    )
    model.script(Response(call("block")), Response(call("crash")), Response("Unharmed."))
    blocked = agcon("run", "Block", "--detach")
    until(lambda: project.effects)

    crashed = agcon("run", "Crash", status=3)

    assert crashed["inbox"][0]["kind"] == "unknown_outcome"
    assert "exited with status 7" in crashed["error"]
    (agcon.workspace / "release").touch()
    assert agcon("wait", blocked["id"])["answer"] == "Unharmed."


@needs_sdk
def test_mcp_servers_are_connected_and_their_approvals_are_ours(agcon, project, model):
    (project.folder / "server.py").write_text(
        "import json, sys\n"
        "tool = {'name': 'stock', 'inputSchema': {'type': 'object'}}\n"
        "for line in sys.stdin:\n"
        "    asked = json.loads(line)\n"
        "    about = {'serverInfo': {'name': 's', 'version': '1'}}\n"
        "    results = {\n"
        "        'initialize': asked.get('params', {}) | about,\n"
        "        'tools/list': {'tools': [tool]},\n"
        "        'tools/call': {'content': [{'type': 'text', 'text': '12 left'}]},\n"
        "    }\n"
        "    reply = {'error': {'code': -32601, 'message': 'no'}}\n"
        "    if asked['method'] in results:\n"
        "        reply = {'result': results[asked['method']]}\n"
        "    if 'id' in asked:\n"
        "        print(json.dumps({'jsonrpc': '2.0', 'id': asked['id']} | reply), flush=True)\n"
    )
    project.use(
        """
        from agents.mcp import MCPServerStdio

        launch = {"command": sys.executable, "args": [os.path.abspath("server.py")]}
        server = MCPServerStdio(launch, require_approval="always")
        agent = Agent("Shop", model="m", mcp_servers=[server])
        """
    )
    model.script(Response(call("stock")), Response("Twelve."))

    done = agcon.answer(agcon("run", "Stock?", status=3), "allow")

    assert agcon.events(done["id"], "tool_ended")[0]["result"]["output"] == "12 left"
    assert "12 left" in json.dumps(outputs(model.requests[1]))
