"""References and declarations that are wrong stop everything, and say why."""

import subprocess
import sys

import pytest

from agcon.model.errors import SettingsError
from tests.tools.fake_gateway import reference
from tests.tools.shed import BUILTIN, command

DECLARED = {
    "tools": {"logs": command("true"), "page": command("true", secrets=["OTHER"])},
    "mcp": {"ops": {"command": ["true"]}},
    "gateway": {"url": "http://127.0.0.1:1/api", "secret": "TOKEN"},
}
ACP = {"runtime": "acp", "command": ["true"]}


@pytest.mark.parametrize(
    ("references", "complaint"),
    [
        ("logs", "agents.a.tools: expected a list, but it is 'logs'"),
        ({"logs": True}, "agents.a.tools: expected a list"),
        ([7], "agents.a.tools.0: expected a name in quotes"),
        (["log"], "there is no tool 'log'. Did you mean 'logs'?"),
        (["ops"], "Did you mean 'mcp.ops'?"),
        (["logs", "logs"], "'logs' is listed twice"),
        (["mcp.ops", "mcp.ops.x"], "one is listed twice"),
        (["mcp.op"], "there is no [mcp.op]. Did you mean 'ops'?"),
        (["handoff"], "comes with `handoffs`"),
        ([reference("A"), reference("A", name="b")], "github.A.work' is listed twice"),
        ([reference("A", provider="compose")], "unknown provider 'compose'. Did you mean"),
        ([reference("GET__ALL")], "'GET__ALL' is not valid: such a name must not hold '__'"),
        ([reference("A", connection="x.y")], "'x.y' is not valid"),
        ([reference("A_")], "'A_' is not valid"),
        ([reference("A", name="shell")], "clashes with a built-in tool"),
        ([reference("A", conection="x")], "tools.0.conection: unknown key. Did you mean"),
        ([{"type": "code"}], "tools.0.type: 'code' is not valid"),
    ],
)
def test_a_wrong_reference_is_refused(shed, references, complaint):
    with pytest.raises(SettingsError) as refused:
        shed.configure(references, **DECLARED)

    assert complaint in str(refused.value)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (command("sh", "-c", "echo {x}", x="string"), "sh would read 'echo {x}' as code"),
        (command("env", "/bin/bash", "-e", "-lc", "{x}", x="string"), "bash would read"),
        (command("bash", "-o", "pipefail", "-c", "{x}", x="string"), "bash would read"),
        (command("python3", "-c", "print({x})", x="string"), "python3 would read"),
        (command("{x}", x="string"), "an argument cannot choose the program"),
        (command("echo", "{nmae}", name="string"), "Did you mean 'name'?"),
        (command("ls", "--sort", "{x}", x="string", required=False), "--sort would take the next"),
        (command("./run.sh"), "a path from {settings_dir}"),
        (command("true", save_to="../x"), "expected a file in the workspace"),
        (command("true", save_to="{x}", x="string", required=False), "always has a value"),
        (command("true", env={"KEY": "{TOKEN}"}), "{TOKEN} is not among its secrets"),
        (command("true", secrets=["TOKN"]), "there is no [secrets.TOKN]"),
        (command("true", workspace="string"), "{workspace} is agcon's to fill"),
        (command("true") | {"input_schema": "{"}, "input_schema: not valid JSON"),
        (command("true") | {"input_schema": {"required": ["x"]}}, "'x' is required, but"),
        (command("true") | {"command": "true x"}, "tools.t.command: expected a list"),
        (command("true") | {"readonly": True}, "Did you mean 'read_only'?"),
    ],
)
def test_a_wrong_command_is_refused(shed, table, complaint):
    with pytest.raises(SettingsError) as refused:
        shed.configure(["t"], tools={"t": table})

    assert complaint in str(refused.value)


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [
        ({"tools": {"shell": command("true")}}, "tools.shell: 'shell' clashes with a built-in"),
        ({"tools": {"a__b": command("true")}}, "must not hold '__'"),
        ({"mcp": {"a__b": {"command": ["x"]}}}, "must not hold '__'"),
        ({"mcp": {"s": {}}}, "exactly one of command and url"),
        ({"mcp": {"s": {"url": "http://h/", "secrets": ["TOKEN"]}}}, "no header sends TOKEN"),
        ({"mcp": {"s": {"url": "http://u:p@h/"}}}, "must hold no user or password"),
        ({"gateway": {"url": "host/api"}}, "gateway.url: expected an address"),
    ],
)
def test_a_wrong_table_is_refused_even_if_no_agent_uses_it(shed, declared, complaint):
    with pytest.raises(SettingsError) as refused:
        shed.configure(**declared)

    assert complaint in str(refused.value)


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [
        ({"runtime": "pi", "tools": ["logs"]}, "agents.a.tools: the pi runtime takes none"),
        ({"runtime": "demo", "skills": ["s"]}, "agents.a.skills: the demo runtime takes none"),
        ({"runtime": "codex", "url": "ws://127.0.0.1:1", "tools": ["logs"]}, "these settings,"),
        (ACP | {"tools": ["shell"]}, "'shell' is for the builtin runtime"),
    ],
)
def test_a_runtime_that_cannot_take_tools_refuses_the_setting(shed, agent, complaint):
    with pytest.raises(SettingsError) as refused:
        shed.configure(agent=agent, **DECLARED)

    assert complaint in str(refused.value)


@pytest.mark.parametrize(
    "words",
    [("python3", "tool.py", "-c", "{x}"), ("sh", "-c", 'echo "$2"', "sh", "--", "{x}")],
)
def test_an_argument_after_a_script_is_data(shed, words):
    assert shed.configure(["t"], tools={"t": command(*words, x="string")}).tools == ("t",)


def test_an_agent_needs_only_the_secrets_of_its_own_tools(shed):
    assert shed.configure(["logs"], **DECLARED).secrets == ()
    assert shed.configure(["page", reference("A")], **DECLARED).secrets == ("OTHER", "TOKEN")


@pytest.mark.parametrize(
    ("references", "count"),
    [(None, 6), (["builtin"], 6), ([{"type": "builtin", "name": "search"}], 1), ([], 0)],
)
async def test_a_list_is_all_the_built_in_tools_that_an_agent_has(shed, references, count):
    shed.configure(references, agent=BUILTIN)

    async with shed.resolved() as box:
        assert len(box.own) == count


def test_the_host_starts_without_the_libraries_that_tools_need():
    code = "import sys, agcon.host.main, agcon.host.service; print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout

    assert "agcon.runtimes.tools.resolver" in loaded.split()
    assert not {"aiohttp", "jsonschema", "yaml", "mcp", "pydantic_ai"} & set(loaded.split())
