"""Whatever is wrong, the operator gets one line that names it, and no traceback."""

import socket

import pytest

from tests.support.model_server import Reply, shell

pytestmark = pytest.mark.shared_host


def refusal(agcon, *arguments, status=2):
    result = agcon.cli(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1), result
    assert agcon(*arguments, status=status)["error"].keys() == {"code", "message"}
    return result.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["frobnicate"], "frobnicate"),
        (["run"], "PROMPT"),
        (["run", "  "], "The message is empty"),
        (["lss"], "Did you mean 'ls'?"),
        (["list"], "Did you mean 'ls'?"),
        (["status"], "Did you mean 'host status'?"),
        (["host", "stpo"], "Did you mean 'stop'?"),
        (["run", "--agnet", "a", "go"], "no flag --agnet. Did you mean --agent?"),
        (["ls", "--arch=1"], "Did you mean --archived?"),
        (["run", "why", "not"], "needs quotes"),
        (["export", "x", "--format", "json"], "Did you mean 'jsonl'?"),
        (["show", "x", "--host", "all"], "Name one host"),
        (["digest", "--after", "1", "--host", "all"], "belongs to one host"),
        (["usage", "x", "--host", "all"], "belongs to one host"),
        (["handoff", "x", "b", "--note", "-", "--brief", "-"], "Only one of"),
        (["run", "go", "--agent", "aa"], "Did you mean 'a'?"),
        (["run", "go", "--workspace", "absent"], "absent is not a directory"),
        (["run", "go", "--workspace", "~nobody-at-all/x"], "Cannot find the workspace"),
        (["run", "go", "--timeout", "-1"], "--timeout"),
        (["run", "go", "--timeout", "nan"], "--timeout"),
        (["tail", "x", "--after", "9" * 30], "--after"),
        (["ls", "--host", "prod"], "no host 'prod'"),
        (["host"], "COMMAND"),
        (["host", "stop", "--drain", "--force"], "not allowed with"),
        (["resume"], "CONV"),
        (["resume", "--all", "--force"], "one conversation at a time"),
        (["export", "x", "--format", "pdf"], "pdf"),
        (["answer", "x", "alow"], "Did you mean 'allow'?"),
        (["answer", "x", "edit", "--arguments", "{"], "--arguments is not JSON"),
        (["answer", "x", "edit", "--arguments", "[1]"], "--arguments"),
        (["repair", "x", "trim", "--limit", "0"], "--limit"),
        ([], "needs a terminal"),
    ],
)
def test_bad_usage(agcon, arguments, words):
    assert words in refusal(agcon, *arguments)


@pytest.mark.parametrize(
    "command",
    [
        *["show X", "wait X", "tail X", "stop X", "fork X", "resume X", "export X", "history X"],
        *["world X", "send X hi", "handoff X a", "budget X --usd 1", "repair X compact"],
        *["answer X allow", "inspect X"],
    ],
)
def test_an_unknown_id(agcon, command):
    arguments = command.replace("X", "nope").split()

    assert "'nope'" in refusal(agcon, *arguments)
    assert agcon(*arguments, status=2)["error"]["code"] == "not_found"


def test_a_flag_that_an_action_would_ignore(agcon, model):
    model.script(Reply(shell("true")))
    item = agcon("run", "go", status=3)["inbox"][0]["id"]

    assert "takes no arguments" in refusal(agcon, "answer", item, "allow", "--arguments", "{}")
    assert "takes no text" in refusal(
        agcon, "answer", item, "edit", "--arguments", "{}", "--text", "x"
    )


def test_bad_settings_stop_new_work_but_not_looking_or_stopping(agcon, model):
    model.script(Reply(shell("true")))
    waiting = agcon("run", "go", status=3)
    agcon.configure(a={"aproval": "auto"})

    line = refusal(agcon, "run", "go")

    assert f"{agcon.home.settings}: agents.a.aproval: unknown key. Did you mean 'approval'?" in line
    assert "Did you mean 'approval'? The last good settings stay" in agcon.cli("agents").err
    assert "The last good settings stay" in agcon.cli("ls").err
    assert [check["check"] for check in agcon("doctor", status=1) if not check["ok"]] == [
        "settings"
    ]
    assert agcon("inbox") == waiting["inbox"]
    assert agcon("stop", waiting["id"])["state"] == "cancelled"


@pytest.mark.parametrize(
    ("keys", "missing"),
    [
        ({"api_key_env": "ABSENT_KEY"}, "ABSENT_KEY"),
        ({"runtime": "acp", "command": ["absent-program"]}, "absent-program"),
    ],
)
def test_a_missing_key_or_program_is_named_before_anything_starts(agcon, keys, missing):
    agcon.configure(a=keys, b={})
    before = agcon("ls")

    assert missing in refusal(agcon, "run", "go")

    assert agcon("ls") == before
    assert [(one["id"], one["ready"]) for one in agcon("agents")][:2] == [("a", False), ("b", True)]
    (failure,) = [check for check in agcon("doctor", status=1) if not check["ok"]]
    assert (failure["check"], missing in failure["detail"]) == ("agent a", True)


def test_an_unreachable_model_is_a_failure_that_names_its_address(agcon):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        agcon.configure(a={"base_url": url})

        result = agcon.cli("run", "go")

    assert (result.status, result.err) == (1, "")
    assert sum(url in line for line in result.out.splitlines()) == 1


def test_doctor_passes_when_all_is_well(agcon):
    result = agcon.cli("doctor")

    assert result.status == 0
    assert f"ok\tsettings\t{agcon.home.settings}" in result.out.splitlines()


def test_with_no_settings_and_no_keys_the_choices_are_listed(agcon):
    agcon.home.settings.unlink()

    assert "demo" in refusal(agcon, "run", "go")
