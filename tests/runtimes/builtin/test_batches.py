"""The calls of one reply: their arguments, their order, and what holds them back."""

import pytest

from agcon.model import events as ev
from agcon.model.values import ToolResult
from agcon.runtimes.interface import Target
from tests.support.model_server import Reply, call, shell


def settle(bench, entry, text):
    bench.commit(ev.ToolEnded(id=entry, result=ToolResult(outcome="ok", output=text)))


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (call("shell"), "command: Field required"),
        (call("shell", command=["ls"]), "command: Input should be a valid string"),
        (shell("ls", cwd="/"), "cwd: Extra inputs are not permitted"),
        (shell("ls", timeout_s=0), "timeout_s: Input should be greater than 0"),
        (shell("ls", environment="prod"), "There is no environment 'prod'."),
        (call("shel", command="ls"), "Did you mean 'shell'?"),
        (call("write_file", path="f", content=None), "content: Field required"),
        (call("edit_file", path="f", old_text="", new_text="a"), "old_text: "),
        (call("read_file", path="f", start_line=3, end_line=2), "end_line is before start_line"),
        (call("ask_operator", question=""), "question: "),
        (call("handoff", target="nobody"), "'nobody' is not one of your targets."),
    ],
)
async def test_bad_arguments_go_back_to_the_model_and_trouble_nobody(bench, model, made, words):
    bench.approval = "ask"

    (result,) = await bench.use(made)

    assert (result.outcome, bench.asked) == ("error", [])
    assert words in model.sent("tool")[0]


async def test_tools_are_offered_with_plain_types_and_only_if_they_can_be_used(bench, model):
    await bench.use(shell("true"))

    tools = {t["function"]["name"]: t["function"]["parameters"] for t in model.requests[0]["tools"]}
    assert " ".join(tools) == "shell read_file write_file edit_file search ask_operator"
    assert list(tools["shell"]["properties"]) == ["command", "timeout_s"]
    assert all("type" in one for tool in tools.values() for one in tool["properties"].values())


async def test_each_call_sees_what_those_before_it_did(bench):
    results = await bench.use(
        call("write_file", path="f", content="a\n"),
        call("edit_file", path="f", old_text="a", new_text="b"),
        shell("echo c >> f"),
        call("read_file", path="f"),
    )

    assert results[-1].output == "b\nc\n"


async def test_neighbouring_commands_run_at_once_and_answer_in_order(bench, model):
    await bench.use(
        shell("until [ -e second ]; do sleep 0.02; done; echo 1", timeout_s=30),
        shell("touch second; echo 2"),
    )

    assert model.sent("tool") == ["1\n", "2\n"]


async def test_a_call_that_waits_holds_back_only_those_after_it(bench, model):
    bench.approval = "ask"
    look = {"pattern": "made"}
    model.script(
        Reply(call("search", **look), shell("echo made > f"), call("search", **look)),
        Reply("Done."),
    )

    assert (await bench.say()).kind == "paused"
    await bench.allow()

    assert model.sent("tool") == ["No matches.", "(no output)", "f:1: made"]
    assert len(bench.events("tool_started")) == 3


async def test_a_question_pauses_the_run_and_its_reply_is_the_result(bench, model):
    model.script(Reply(call("ask_operator", question="Where?"), shell("echo b")), Reply("Done."))

    assert (await bench.say()).kind == "paused"
    (question,) = bench.asked
    assert (question.text, bench.events("tool_started")) == ("Where?", [])

    settle(bench, question.call, "There.")
    await bench.resume()
    assert model.sent("tool") == ["There.", "b\n"]


async def test_calls_after_delegations_wait_for_the_children(bench, model):
    bench.targets = (Target(id="b", name="B"),)
    children = [call("delegate", target="b", task=task) for task in "12"]
    model.script(Reply(*children, shell("echo after")), Reply("Done."))

    assert (await bench.say()).kind == "paused"
    assert (await bench.resume()).kind == "paused"
    started = bench.events("tool_started")
    assert [start.child for start in started] == ["child", "child"]

    for start in started:
        settle(bench, start.id, "done")
    await bench.resume()
    assert model.sent("tool") == ["done", "done", "after\n"]
