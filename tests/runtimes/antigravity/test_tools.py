"""The binary's tools under agcon's approvals and rules, and agcon's tools in the binary."""

import pytest

from tests.runtimes.antigravity.script import call, shell
from tests.runtimes.record import results
from tests.support.model_server import Reply

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[0]["tools"]}


def write(path, text):
    return call(
        "write_to_file", TargetFile=str(path), CodeContent=text, Overwrite=True, Description=""
    )


def test_writes_ask_with_a_diff_and_reads_ask_only_outside_the_workspace(agcon, use, model):
    use()
    file, outside = agcon.workspace / "a.txt", agcon.workspace.parent / "private.txt"
    outside.write_text("hidden")
    (agcon.workspace / "link").symlink_to(outside)
    where = {"TargetFile": str(file), "StartLine": 1, "EndLine": 2, "AllowMultiple": False}
    change = {"TargetContent": "b", "ReplacementContent": "c", "Instruction": "", "Description": ""}
    model.script(
        Reply(write(file, "a\nb\n")), Reply(call("replace_file_content", **where, **change))
    )
    for path in (file, agcon.workspace / "link"):
        model.script(Reply(call("view_file", AbsolutePath=str(path))))
    model.script(Reply("Over."))

    creating = agcon("run", "Go", status=3)
    assert (creating["inbox"][0]["diff"].splitlines()[-2:], file.exists()) == (["+a", "+b"], False)
    assert creating["inbox"][0]["title"] == "create_file a.txt"
    editing = agcon.answer(creating, "allow", status=3)
    assert editing["inbox"][0]["diff"].splitlines()[-2:] == ["-b", "+c"]
    reading = agcon.answer(editing, "allow", status=3)
    assert reading["inbox"][0]["arguments"] == {"path": str(agcon.workspace / "link")}
    done = agcon.answer(reading, "deny")

    diffs = [
        (d["path"], d["added"], d["removed"]) for r in results(agcon, done) for d in r["diffs"]
    ]
    assert (diffs, file.read_text()) == ([("a.txt", 2, 0), ("a.txt", 1, 1)], "a\nc\n")
    assert [result["outcome"] for result in results(agcon, done)] == ["ok", "ok", "ok", "denied"]
    assert "hidden" not in "".join(model.sent("tool"))


def test_rules_settle_each_call_of_a_batch_and_an_exit_status_is_an_error(agcon, use, model):
    allow = [{"tool": "run_command", "pattern": "ls *"}]
    use(rules={"allow": allow, "deny": [{"tool": "run_command", "pattern": "touch *"}]})
    made = agcon.workspace / "made"
    model.script(Reply(shell(f"touch {made}"), shell(f"ls {made}")), Reply("Over."))

    done = agcon("run", "Go")

    denied, failed = results(agcon, done)
    assert (denied["outcome"], failed["outcome"], made.exists()) == ("denied", "error", False)
    assert failed["output"].endswith("No such file or directory\n[exit status 2]")
    assert "A rule denies it" in model.sent("tool")[0]


def test_an_edit_is_told_to_the_model_and_one_that_removes_a_key_runs_nothing(agcon, use, model):
    use()
    made = agcon.workspace / "made"
    model.script(Reply(shell("echo one")), Reply(shell(f"touch {made}")), Reply("Over."))
    first = agcon("run", "Go", status=3)

    whole = '{"command": "echo two", "Cwd": "/", "WaitMsBeforeAsync": 5000}'
    second = agcon.answer(first, "edit", "--arguments", whole, status=3)
    done = agcon.answer(second, "edit", "--arguments", '{"Cwd": "/"}')

    assert "echo two" in model.sent("user")[1]
    assert [result["outcome"] for result in results(agcon, done)] == ["ok", "error"]
    assert not made.exists()


def test_a_command_that_goes_to_the_background_ends_within_the_turn(agcon, use, model):
    use(approval="auto")
    release = agcon.workspace / "release"
    waiting = shell(f"until [ -e {release} ]; do sleep 0.05; done; echo late", wait_ms=1)
    model.script(Reply(waiting), Reply("Waiting."), Reply("It is done."))
    started = agcon("run", "Go", "--detach")
    agcon.until(started["id"], lambda now: now["usage"]["model_calls"] == 2)

    release.touch()

    done = agcon("wait", started["id"])
    assert (done["answer"], results(agcon, done)[0]["output"]) == ("It is done.", "late\n")


def test_a_question_is_an_item_and_a_number_picks_its_option(agcon, use, model):
    use()
    question = {"question": "Which region?", "options": ["eu", "us"]}
    model.script(Reply(call("ask_question", questions=[question])), Reply("Over."))

    asked = agcon("run", "Go", status=3)
    agcon.answer(asked, "reply", "--text", "2")

    assert asked["inbox"][0]["detail"] == "Which region?\n1. eu\n2. us"
    assert model.sent("tool")[0].endswith("us")
    assert not offered(model) & {"search_web", "read_url_content", "invoke_subagent"}


def test_declared_tools_are_lent_and_own_ones_can_be_left_out(agcon, use, model):
    declared = '[tools.greet]\ndescription = "Greets."\ncommand = ["echo", "hello"]\n'
    use(declared, tools=["greet", "view_file"], approval="auto")
    model.script(Reply(call("greet")), Reply("Over."))

    done = agcon("run", "Go")

    assert offered(model) == {"greet", "view_file"}
    assert [result["outcome"] for result in results(agcon, done)] == ["ok"]
    assert "hello" in model.sent("tool")[0]


def test_the_answer_of_a_child_and_a_denied_handoff_come_back_as_messages(agcon, use, model):
    use(others={"other": {}}, handoffs=["other"])
    model.script(Reply(call("delegate", target="other", task="Count")), Reply("Seven."))
    model.script(Reply(call("handoff", target="other", note="Yours")), Reply("I will stay."))

    asked = agcon("run", "Go", status=3)
    done = agcon.answer(asked, "deny", "--text", "Not now")

    assert (done["answer"], done["usage"]["model_calls"]) == ("I will stay.", 4)
    _, child, denial = model.sent("user")
    assert "delegate call to other: Seven." in child
    assert "Not now" in denial
    assert "Seven" not in denial


def test_a_model_is_told_of_an_invalid_call_only_so_often(agcon, use, model):
    use()
    model.script(*(Reply(call("nonsense")) for _ in range(4)))

    failed = agcon("run", "Go", status=1)

    assert "unknown tool name" in failed["error"]
    assert (len(model.requests), "nonsense" in model.sent("user")[-1]) == (4, True)
