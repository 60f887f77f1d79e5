"""Steps: what is played back, what is metered, and what the user's code can count on."""

import json

import pytest

from agcon_conformance import Response, Stream
from tests.support.model_server import Call, Reasoning, Refusal, Reply, call
from tests.support.responses_server import outputs
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

PLAIN = 'agent = Agent("Shop", model="m", tools=[note, deploy, hang])'
NESTED = """
inner = Agent("Inner", model="inner", tools=[note, deploy])
tool = inner.as_tool("ask", "Ask.", on_stream=lambda event: None)
agent = Agent("Shop", model="m", tools=[tool])
"""


def kill_worker(agcon, conversation):
    started = agcon.events(conversation, "tool_started")
    worker = next(p for p in agcon.host().children(True) if p.pid == started[-1]["process"]["pid"])
    worker.kill()


def test_after_a_kill_in_a_parallel_batch_only_the_call_that_is_rerun_runs(agcon, project, model):
    project.use(PLAIN)
    batch = call("note", word="done"), call("hang", word="cut")
    model.script(Response(Reasoning("Both."), *batch), Response("Over."))
    started = agcon("run", "Go", "--detach")
    until(lambda: agcon.events(started["id"], "tool_ended") and "cut" in project.effects)

    kill_worker(agcon, started["id"])

    lost = agcon("wait", started["id"], status=3)
    assert [(i["kind"], i["tool"]) for i in lost["inbox"]] == [("unknown_outcome", "hang")]
    assert "SIGKILL" in lost["error"]
    (agcon.workspace / "release").touch()
    assert agcon.answer(lost, "rerun")["answer"] == "Over."
    assert sorted(project.effects) == ["cut", "cut", "done"]
    assert (len(model.requests), outputs(model.requests[1])) == (2, ["did done", "released"])
    assert model.requests[1]["input"][1]["type"] == "reasoning"


def test_a_tool_declared_read_only_reruns_without_a_question(agcon, project, model):
    project.use(PLAIN, read_only=["hang"])
    model.script(Response(call("hang", word="look")), Response("Over."))
    started = agcon("run", "Go", "--detach")
    until(lambda: project.effects)

    kill_worker(agcon, started["id"])

    lost = agcon("wait", started["id"], status=3)
    (agcon.workspace / "release").touch()
    assert agcon.answer(lost, "resume")["answer"] == "Over."


def test_a_read_only_name_that_is_no_tool_s_warns_once(agcon, project, model):
    project.use(PLAIN, read_only=["hang", "hnag"])
    model.script(Response("One."), Response("Two."))

    done = agcon("send", agcon("run", "Go")["id"], "Again")

    (note,) = agcon.events(done["id"], "noted")
    assert "read_only names 'hnag'" in note["text"]


def test_a_model_can_be_written_as_the_console_shows_it(agcon, project, model):
    project.use(PLAIN, model="openai-compatible:big")
    model.script(Response("Over."), model="big")

    assert agcon("run", "Go")["answer"] == "Over."
    assert agcon("agents")[0]["model"] == "openai-compatible:big"


def test_calls_approved_one_at_a_time_each_run_once(agcon, project, model):
    project.use(PLAIN)
    calls = call("deploy", word="a"), call("note", word="free"), call("deploy", word="b")
    model.script(Response(*calls), Response("Over."))
    first, second = agcon("run", "Go", status=3)["inbox"]

    agcon("answer", first["id"], "allow", status=3)
    done = agcon("answer", second["id"], "edit", "--arguments", '{"word": "c"}')

    assert (done["answer"], sorted(project.effects)) == ("Over.", ["a", "c", "free"])
    assert sorted(outputs(model.requests[1])) == ["did a", "did c", "did free"]


def test_an_agent_used_as_a_tool_is_capped_asked_about_and_played_back(agcon, project, model):
    project.use(NESTED, budget={"model_calls": 2})
    model.script(Response(call("ask", input="Help")), Response("Over."), model="m")
    inner = Response(call("note", word="one")), Response(call("deploy", word="two"))
    model.script(*inner, Response("Inner answer."), model="inner")

    capped = agcon("run", "Go", status=3)
    assert (capped["inbox"][0]["kind"], len(model.requests)) == ("budget", 2)
    asked = agcon.answer(capped, "raise", "--model-calls", 9, status=3)
    assert asked["inbox"][0]["tool"] == "deploy"
    done = agcon.answer(asked, "allow")

    assert (done["answer"], done["usage"]["model_calls"]) == ("Over.", 5)
    assert (project.effects, outputs(model.requests[-1])) == (["one", "two"], ["Inner answer."])


def test_a_tool_that_a_cap_cuts_half_way_has_an_unknown_outcome(agcon, project, model):
    code = """
        from agents import Runner

        @function_tool
        async def think() -> str:
            effect("half")
            return (await Runner.run(Agent("Thinker", model="m"), "Think")).final_output

        agent = Agent("Shop", model="m", tools=[think])
        """
    project.use(code, budget={"model_calls": 1})
    model.script(Response(call("think")))

    capped = agcon.until(agcon("run", "Go", status=3)["id"], lambda now: now["state"] == "pending")

    assert sorted(item["kind"] for item in capped["inbox"]) == ["budget", "unknown_outcome"]
    assert (project.effects, len(model.requests)) == (["half"], 1)


def test_guardrails_are_metered_traced_and_run_once_for_each_message(agcon, project, model):
    project.use(
        """
        from agents import GuardrailFunctionOutput, Runner, custom_span, input_guardrail

        @input_guardrail
        async def polite(context, agent, given):
            result = Runner.run_streamed(Agent("Judge", model="judge"), given)
            async for _ in result.stream_events():
                pass
            return GuardrailFunctionOutput(result.final_output, result.final_output != "fine")

        @function_tool(needs_approval=True)
        def count() -> str:
            with custom_span("query", {"rows": 3}):
                return "3"

        agent = Agent("Shop", model="m", tools=[count], input_guardrails=[polite])
        """
    )
    model.script(Response("rude"), Response("fine"), model="judge")
    model.script(Response(call("count")), Response("Three."), model="m")

    refused = agcon("run", "Oi", status=1)
    assert refused["error"] == "The guardrail polite refused the input: rude"
    done = agcon.answer(agcon("send", refused["id"], "Please", status=3), "allow")

    assert (done["answer"], done["usage"]["model_calls"]) == ("Three.", 4)
    assert [i["content"] for i in model.requests[-1]["input"] if "role" in i] == ["Please"]
    assert [e["text"] for e in agcon.events(done["id"], "text_started")] == ["Three."]
    spans = agcon("trace", done["id"])
    assert [s["status"] for s in spans if s["name"] == "polite"] == ["error", "ok"]
    named = {span["name"]: span for span in spans}
    assert named["query"]["parent"] == named["count"]["id"]
    assert named["openai-compatible:m"]["tokens"]["input"] == 1000


def test_the_context_survives_a_new_worker_and_its_secrets_are_not_stored(agcon, project, model):
    code = """
        from dataclasses import dataclass, field

        @dataclass
        class Basket:
            key: str = field(default_factory=lambda: os.environ["OPENAI_API_KEY"])
            things: set[str] = field(default_factory=set)

        @function_tool(needs_approval=True)
        def add(context: RunContextWrapper[Basket], thing: str) -> str:
            context.context.things.add(thing)
            return " ".join(sorted(context.context.things))

        agent = Agent("Shop", model="m", tools=[add])
        """
    project.use(code, context="shop:Basket")
    model.script(*(Response(call("add", thing=thing)) for thing in "ab"), Response("Over."))
    second = agcon.answer(agcon("run", "Go", status=3), "allow", status=3)

    project.write(code + "# An edit, after which the code is loaded again.")
    agcon.answer(second, "allow")

    assert outputs(model.requests[-1]) == ["a", "a b"]
    (snapshot,) = (agcon.home.conversation_dir(second["id"]) / "state" / "shop").iterdir()
    assert "sk-not-a-real-key" not in snapshot.read_text()


def test_chat_completions_report_usage_and_a_forced_tool_is_forced_once(agcon, project, model):
    project.use(
        """
        from agents import ModelSettings, OpenAIChatCompletionsModel
        from openai import AsyncOpenAI

        chat = OpenAIChatCompletionsModel("other", AsyncOpenAI())
        forced = ModelSettings(tool_choice="required")
        agent = Agent("Shop", model=chat, model_settings=forced, tools=[note, deploy])
        """,
        model="m",
    )
    limited = Refusal(429, "Slow down, sk-not-a-real-key", headers={"Retry-After": "3600"})
    cut = Call("note", '{"word": "cu')
    model.script(Reply("First.", call("deploy", word="a")), limited, Reply(cut), Reply("Over."))

    waiting = agcon.answer(agcon("run", "Go", status=3), "allow", status=3)
    (item,) = waiting["inbox"]
    assert (item["kind"], round((item["retry_at"] - item["opened_at"]) / 60)) == (
        "rate_limited",
        60,
    )
    assert "Slow down" in item["detail"]
    assert "sk-not" not in item["detail"]
    done = agcon.answer(waiting, "retry")

    assert (done["answer"], project.effects) == ("Over.", ["a"])
    assert [one.get("tool_choice") for one in model.requests] == ["required", None, None, None]
    assert {one["model"] for one in model.requests} == {"m"}
    assert model.requests[0]["stream_options"] == {"include_usage": True}
    assert done["usage"]["input_tokens"] == 3000


def test_errors_of_tools_reach_the_operator_and_a_typed_answer_is_json(agcon, project, model):
    project.use(
        """
        from pydantic import BaseModel

        class Report(BaseModel):
            count: int

        @function_tool
        def divide() -> str:
            return str(1 / 0)

        agent = Agent("Shop", model="m", tools=[divide], output_type=Report)
        """
    )
    model.script(Response(call("divide"), call("missing")), Response("{"), Response('{"count": 2}'))

    failed = agcon("run", "Go", status=1)
    done = agcon.answer(failed, "resume")

    assert "ModelBehaviorError" in failed["error"]
    assert json.loads(done["answer"]) == {"count": 2}
    raised, unknown = (event["result"] for event in agcon.events(done["id"], "tool_ended"))
    assert (raised["outcome"], unknown["outcome"]) == ("error", "error")
    assert raised["output"].startswith("ZeroDivisionError: division by zero (")
    assert "shop.py, line" in raised["output"]


def test_the_sdks_shell_tool_is_asked_about_and_played_back(agcon, project, model):
    project.use(
        """
        from agents import ShellTool

        def run(request):
            return effect(request.data.action.commands[0])

        agent = Agent("Shop", model="m", tools=[ShellTool(executor=run, needs_approval=True), hang])
        """
    )
    shell = {"type": "shell_call", "id": "s", "call_id": "c", "action": {"commands": ["ls"]}}
    hang = {"type": "function_call", "call_id": "h", "name": "hang", "arguments": '{"word": "w"}'}
    search = {"type": "web_search_call", "id": "w", "action": {"type": "search", "query": "q"}}
    (agcon.workspace / "release").touch()
    reply = {"id": "r", "output": [search, shell, hang]}
    model.script(Stream({"type": "response.completed", "response": reply}), Response("Over."))

    asked = agcon("run", "Go", status=3)
    done = agcon.answer(asked, "edit", "--arguments", '{"commands": ["pwd"]}')

    assert asked["inbox"][0]["arguments"] == {"commands": ["ls"]}
    assert (done["answer"], project.effects) == ("Over.", ["w", "pwd"])
    assert done["usage"]["unmetered_calls"] == 1
    names = [event["call"]["name"] for event in agcon.events(done["id"], "tool_proposed")]
    assert names == ["web_search", "shell", "hang"]


def test_a_message_sent_at_a_pause_follows_the_results(agcon, project, model):
    project.use(PLAIN)
    model.script(Response(call("deploy", word="a")), Response("Over."))
    asked = agcon("run", "Go", status=3)

    agcon("send", asked["id"], "And hurry", status=3)
    agcon.answer(asked, "allow")

    *_, result, message = model.requests[1]["input"]
    assert (result["output"], message["content"]) == ("did a", "And hurry")


def test_rules_hold_for_tools_that_ask_and_for_those_that_do_not(agcon, project, model):
    rules = {"deny": [{"tool": "*", "pattern": "no"}], "allow": ["deploy"]}
    project.use(PLAIN, rules=rules)
    steps = [("deploy", "yes"), ("deploy", "no"), ("note", "no")]
    model.script(*(Response(call(tool, word=word)) for tool, word in steps), Response("Done."))

    ended = agcon("run", "go")

    results = [event["result"] for event in agcon.events(ended["id"], "tool_ended")]
    assert "A rule denies it" in outputs(model.requests[-1])[-1]
    assert [result["outcome"] for result in results] == ["ok", "denied", "denied"]
    assert project.effects == ["yes"]
