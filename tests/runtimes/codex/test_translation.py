"""The pure parts, on frames and a rollout file captured from Codex 0.167.0."""

import json
from collections import Counter
from pathlib import Path

import pytest

from agcon.model import events as ev
from agcon.model.usage import Tokens
from agcon.runtimes.codex import calls, failures, wire
from agcon.runtimes.codex.ledger import Ledger
from agcon.runtimes.codex.open_calls import OpenCalls
from agcon.runtimes.codex.rollout import Rollout
from agcon.runtimes.codex.translation import Heard, Translation
from agcon.runtimes.progress import Text

CAPTURED = Path(__file__).with_name("captured")


def frames(name):
    return [json.loads(line) for line in (CAPTURED / f"{name}.jsonl").read_text().splitlines()]


def translation(thread, totals=None, shared=False):
    open_calls = OpenCalls(thread, "/ws", lambda data, kind: "/saved", asks=False)
    return Translation(thread, open_calls, Ledger("m", totals or {}, {}), shared=shared)


def translate(captured, **options):
    seen = translation(captured[0]["params"]["threadId"], **options)
    return seen, feed(seen, captured)


def feed(seen, captured):
    return [out for one in captured for out in seen.notification(one["method"], one["params"])]


def of(kind, outputs):
    return [output for output in outputs if isinstance(output, kind)]


def spend(outputs):
    return [end.tokens and end.tokens.input for end in of(ev.ModelCallEnded, outputs)]


def usage(total, last):
    return wire.Usage(total=wire.Counts(input_tokens=total), last=wire.Counts(input_tokens=last))


def test_a_turn_is_its_texts_calls_and_answer():
    seen, outputs = translate(frames("turn"))

    texts = of(Text, outputs)
    assert [text.text for text in texts] == ["Hmm.", "Looking ", "first.", "All ", "done."]
    assert (len({text.block for text in texts}), texts[0].channel) == (3, "reasoning")
    assert (seen.answer, seen.working, of(Heard, outputs)) == ("All done.", {}, [Heard("m1")])
    command = of(ev.ToolProposed, outputs)[0].call
    assert command.arguments == {"command": """echo "it's $((1+1))"; exit 3"""}
    failed = of(ev.ToolEnded, outputs)[0].result
    assert (failed.outcome, failed.output) == ("error", "it's 2\n[exit status 3]")
    assert spend(outputs) == [1000] * 4


def test_a_patch_that_deletes_adds_and_moves_has_a_diff_for_each_and_no_one_path():
    _, outputs = translate(frames("turn"))

    arguments = of(ev.ToolProposed, outputs)[1].call.arguments
    assert arguments["paths"] == ["gone.txt", "new.txt", "old.txt", "moved.txt"]
    diffs = of(ev.ToolEnded, outputs)[1].result.diffs
    counts = [(diff.path, diff.added, diff.removed) for diff in diffs]
    assert counts == [("gone.txt", 0, 1), ("new.txt", 1, 0), ("moved.txt", 1, 1)]
    assert diffs[2].patch == "--- old.txt\n+++ moved.txt\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"


def test_a_message_that_calls_itself_commentary_is_no_answer():
    captured = frames("turn")
    for frame in captured:
        frame["params"].get("item", {})["phase"] = "commentary"

    assert translate(captured)[0].answer is None


@pytest.mark.parametrize("known", [True, False], ids=["counted before", "adopted"])
def test_a_replayed_total_and_a_compactions_size_are_not_spend(known):
    captured = frames("resume_and_compact")
    replay = wire.Notification.model_validate(captured[0]["params"])
    totals = {replay.thread_id: replay.token_usage.total.tokens} if known else {}

    _, outputs = translate(captured, totals=totals)

    assert spend(outputs) == [1000]
    assert [note.text for note in of(ev.Noted, outputs)] == ["Codex compacted its history."]


def test_totals_of_100_100_and_250_and_a_fork_that_spends_50_make_300():
    original = Ledger("m", {"t": Tokens()}, {})
    steps = [(100, 100), (100, 100), (250, 150)]
    outputs = [e for step in steps for e in original.counted("t", usage(*step), replayed=False)]
    fork = Ledger("m", {"f": original.totals["t"]}, {})

    assert spend(outputs + fork.counted("f", usage(300, 50), replayed=False)) == [100, 150, 50]


def test_a_total_that_was_reverted_elsewhere_is_counted_from_where_it_fell():
    ledger = Ledger("m", {"t": Tokens(input=900)}, {})

    assert ledger.counted("t", usage(100, 100), replayed=True) == []
    assert spend(ledger.counted("t", usage(170, 70), replayed=False)) == [70]


def test_a_model_that_reports_no_usage_is_unmetered_and_not_free():
    captured = [frame for frame in frames("turn") if "tokenUsage" not in frame["method"]]

    assert spend(translate(captured)[1]) == [None]


def test_a_sub_agent_is_counted_and_shown_but_does_not_answer_or_end_the_turn():
    captured = frames("sub_agent")
    seen, outputs = translate(captured[:-1], shared=True)

    assert (list(seen.working), len(seen.family)) == ([seen.thread], 2)
    assert (seen.answer, spend(outputs)) == ("It counted 3.", [1000] * 5)
    (child,) = seen.family - {seen.thread}
    titles = [proposed.call.title for proposed in of(ev.ToolProposed, outputs)]
    assert f"[sub-agent {child[-4:]}] echo 3" in titles


def test_on_a_shared_server_other_peoples_threads_are_left_alone():
    seen = translation("ours", shared=True)

    assert (feed(seen, frames("sub_agent")), seen.family, seen.working) == ([], {"ours"}, {})


def test_catching_up_adds_only_what_is_not_on_record():
    turn = wire.Turn.model_validate_json((CAPTURED / "turn.json").read_text())
    seen = translation("t", shared=True)
    seen.calls.recall(["call_1"], [])

    outputs = seen.catch_up("t", turn, Counter(["Hmm.", "Looking first."]))

    assert [text.text for text in of(Text, outputs)] == ["All done."]
    assert [proposed.call.name for proposed in of(ev.ToolProposed, outputs)] == ["apply_patch"]
    assert (seen.answer, seen.ending.status, seen.working) == ("All done.", "completed", {})


def test_a_malformed_frame_is_a_warning_and_an_unknown_one_is_nothing():
    seen = translation("t")

    (warning,) = seen.notification("item/started", {"threadId": "t", "item": {"id": 7}})

    assert (warning.level, warning.once) == ("warning", True)
    assert seen.notification("item/started", {"item": {"type": "newer", "id": "1"}})[1:] == []
    assert seen.notification("something/newer", None) == []


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("/bin/zsh -lc 'ls -l'", "ls -l"),
        ("/bin/bash -c ls", "ls"),
        ("./bash -c ls", "./bash -c ls"),
        ("/bin/bash -c ls extra", "/bin/bash -c ls extra"),
        ("echo 'unclosed", "echo 'unclosed"),
    ],
)
def test_only_the_systems_shell_is_taken_off_a_command(line, shown):
    assert calls.command(line, "/other", "/ws").arguments == {"command": shown, "cwd": "/other"}


def rollout(data, turns):
    opened = {
        "thread": {"id": "t", "status": {"type": "idle"}},
        "model": "m",
        "modelProvider": "p",
        "approvalPolicy": "never",
        "sandbox": {"type": "workspaceWrite", "networkAccess": False},
    }
    fold = Rollout(wire.Opened.model_validate(opened), None)
    return fold, list(fold.feed(data, turns))


def test_the_rollout_gives_the_merged_world_and_the_command_that_had_no_item():
    data = (CAPTURED / "rollout.jsonl").read_bytes()
    damaged = b'{"type":"world_state","payload":{"sta\n' + data

    fold, commands = rollout(damaged, {frames("turn")[0]["params"]["turn"]["id"]})

    place = fold.world.environments["local"]
    assert (place.directory, place.shell, place.status) == ("/ws/sub", "bash", "ready")
    assert (fold.world.network, fold.world.files) == ("closed", "workspace")
    assert commands[-1].command == "touch ../beyond"
    assert commands[-1].result.output.endswith("Read-only file system\n[exit status 1]")
    assert [one.total.input_tokens for one in fold.usage] == [1000, 2000, 3000, 4000]
    assert rollout(data, set())[1] == []


def test_a_command_that_a_stop_cut_short_is_found_with_or_without_a_result():
    payloads = [
        {"type": "task_started", "turn_id": "u"},
        {
            "type": "function_call",
            "name": "exec_command",
            "call_id": "1",
            "arguments": '{"cmd": "a"}',
        },
        {
            "type": "function_call",
            "name": "exec_command",
            "call_id": "2",
            "arguments": '{"cmd": "b"}',
        },
        {"type": "function_call_output", "call_id": "1", "output": "aborted by user after 0.1s"},
    ]
    lines = (json.dumps({"type": "event_msg", "payload": one}) for one in payloads)

    fold, found = rollout("\n".join(lines).encode(), {"u"})

    found += fold.cut_short()
    assert [(one.command, one.result.outcome) for one in found] == [
        ("a", "cancelled"),
        ("b", "cancelled"),
    ]


@pytest.mark.parametrize(
    ("message", "info", "cause", "words"),
    [
        ('{"error": {"message": "bad thing", "code": null}}', "other", "failed", ": bad thing"),
        ("You’ve hit your usage limit.", "usageLimitExceeded", "rate_limited", "usage limit"),
        ("Quota exceeded. Check your plan.", "usageLimitExceeded", "failed", "Quota exceeded"),
        ("last status: 429", {"tooMany": {"httpStatusCode": 429}}, "rate_limited", "429"),
        ("401 Unauthorized", {"failed": {"httpStatusCode": 401}}, "failed", "`codex login`"),
        ("Codex ran out of room.", "contextWindowExceeded", "context_full", "compact it first"),
    ],
)
def test_without_the_relay_the_cause_is_read_from_codexs_error(message, info, cause, words):
    error = wire.TurnError(message=message, codex_error_info=info)

    failed = failures.of_turn("c", wire.Turn(id="1", status="failed", error=error), None)

    assert (failed.cause, words in failed.message) == (cause, True)
