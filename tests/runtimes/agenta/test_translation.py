"""The files in captured/ are the real service's replies, with the stub runner behind it."""

import json
from decimal import Decimal

import pytest

from agcon.model import events as ev
from agcon.model.usage import Tokens
from agcon.runtimes.agenta import wire
from agcon.runtimes.agenta.translation import Said, Translation
from agcon.runtimes.interface import Completed, Failed, Paused
from tests.runtimes.agenta.stubs import CAPTURED

LS = {"command": "echo 91%"}


def captured(name):
    lines = (CAPTURED / f"{name}.sse").read_text().splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line]


def frame(event, **data):
    return {"type": event, "data": data}


def asking(call, name, arguments, token="t2"):
    gated = {"toolCallId": call, "resolvedName": name, "rawInput": arguments}
    return frame("interaction_request", id=token, kind="user_approval", payload={"toolCall": gated})


def hear(frames, answered=(), save=None):
    heard = Translation("second" if answered else "first", answered, save)
    return heard, [step for one in frames for step in heard.take(wire.event_of(one))]


def answer(approved):
    (gate,) = hear(captured("paused"))[0].calls.gates.values()
    return gate.model_copy(update={"approved": approved})


def of(kind, steps):
    return [step for step in steps if isinstance(step, kind)]


def test_a_paused_turn_leaves_one_call_that_is_known_not_to_have_run():
    heard, steps = hear(captured("paused"))

    assert of(Said, steps) == [
        Said(1, "reasoning", "Check the disk."),
        Said(2, "text", "Looking "),
        Said(2, "text", "first."),
    ]
    (proposed,), (gate,) = of(ev.ToolProposed, steps), heard.calls.gates.values()
    assert of(ev.ToolRevised, steps)[-1] == ev.ToolRevised(id=proposed.id, call=gate.call)
    assert (gate.call.arguments, gate.call.title, gate.call.owned) == (LS, "echo 91%", True)
    assert heard.ending() == Paused()
    assert heard.tokens == Tokens(input=1000, cached=400, output=20)
    assert heard.cost == Decimal("0.002")


def test_an_approved_call_that_comes_back_under_a_new_id_is_the_same_entry():
    gate = answer(True)

    heard, steps = hear(captured("approved"), [gate])

    (ended,) = of(ev.ToolEnded, steps)
    assert (of(ev.ToolProposed, steps), ended.id, ended.result.output) == ([], gate.entry, "91%\n")
    assert heard.ending() == Completed(answer="It is nearly full.")


def test_a_harness_that_was_kept_waiting_sends_only_the_result():
    gate = answer(True)

    _, steps = hear([frame("tool_result", id="c1", data={"free": 9})], [gate])

    assert [(step.id, step.result.output) for step in steps] == [(gate.entry, '{"free": 9}')]


@pytest.mark.parametrize(("name", "arguments"), [("bash", {"command": "rm x"}), ("other", LS)])
def test_another_call_is_never_shown_as_the_approved_one(name, arguments):
    gate = answer(True)
    frames = [
        frame("tool_call", id="c9", name=name, input=arguments),
        frame("tool_result", id="c9"),
    ]

    _, (proposed, ended) = hear(frames, [gate])

    assert (proposed.call.name, proposed.call.arguments) == (name, arguments)
    assert ended.id == proposed.id != gate.entry


def test_being_asked_again_about_an_answered_call_fails_instead_of_looping():
    gate = answer(True)

    heard, (ended, proposed) = hear([asking("c7", "bash", LS)], [gate])

    assert (ended.id, ended.result.outcome) == (gate.entry, "cancelled")
    assert list(heard.calls.gates) == [proposed.id]
    assert "asks again" in heard.ending().message


def test_an_approval_shows_the_name_and_arguments_of_the_gate_whatever_comes_later():
    early = frame("tool_call", id="c1", name="Terminal", input={"command": "ls"})

    heard, steps = hear([early, asking("c1", "Bash", LS), early])

    (gate,) = heard.calls.gates.values()
    assert (steps[-1].call.name, steps[-1].call.arguments) == ("Bash", LS)
    assert gate.announced == "Terminal"


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"output": "no", "isError": True}, "error"),
        ({"output": "no", "isError": True, "denied": True}, "denied"),
        ({"output": "DEFERRED_NOT_EXECUTED: paused", "isError": True}, "cancelled"),
        ({"output": "APPROVED_EXECUTION_RESULT_UNKNOWN: unseen", "isError": True}, "unknown"),
        ({"output": "DEFERRED_NOT_EXECUTED: in a file that was read"}, "ok"),
    ],
)
def test_results(result, outcome):
    _, steps = hear(
        [frame("tool_call", id="c", name="read"), frame("tool_result", id="c", **result)]
    )

    assert steps[-1].result.outcome == outcome


def test_calls_that_share_an_id_or_have_none_stay_apart():
    pairs = [[frame("tool_call", id=one), frame("tool_result", id=one)] for one in ("c", "c", None)]

    _, steps = hear([one for pair in pairs for one in pair])

    proposed = [step.id for step in of(ev.ToolProposed, steps)]
    assert (len(set(proposed)), [step.id for step in of(ev.ToolEnded, steps)]) == (3, proposed)


def test_a_failure_keeps_the_runners_words_and_their_meaning():
    assert hear(captured("failed"))[0].ending() == Failed(
        message="Agenta's run failed: The prompt is too long", cause="context_full"
    )


@pytest.mark.parametrize("reason", ["paused", "cancelled", "max_tokens", "refusal", "new_reason"])
def test_the_last_stop_reason_counts_and_only_a_normal_one_is_an_answer(reason):
    dones = [frame("done", stopReason=one) for one in ("end_turn", reason, None)]

    assert hear([frame("message", text="Half"), *dones])[0].ending().kind == "failed"


def test_usage_is_a_running_total_and_zeros_are_unknown():
    nothing = frame("usage", input=0, output=0, total=5000, cost=0)
    totals = [frame("usage", input=count, output=1) for count in (100, 250)]

    assert (hear([nothing])[0].tokens, hear([nothing])[0].cost) == (None, None)
    assert hear([*totals, nothing])[0].tokens == Tokens(input=250, output=1)


def test_an_inline_file_is_saved_and_a_link_is_only_shown():
    inline = frame("file", url="data:image/png;base64,aGk=", mediaType="image/png")
    link = frame("file", url="https://example.invalid/a.pdf", mediaType="application/pdf")

    _, notes = hear([inline, link], save=lambda data, kind: f"/kept/{data.decode()}")

    assert [note.text for note in notes] == [
        "Saved image/png as /kept/hi",
        "The agent sent a file (application/pdf): https://example.invalid/a.pdf",
    ]


@pytest.mark.parametrize(
    "bad", [[], {}, {"type": "done"}, frame("message_delta", delta=[]), frame("usage", input=-1)]
)
def test_a_malformed_frame_is_refused_and_an_unknown_kind_is_passed_over(bad):
    with pytest.raises(ValueError, match=r"no event|validation"):
        wire.event_of(bad)
    assert hear([frame("turn", turnId="t"), {"type": "news"}])[1] == []
