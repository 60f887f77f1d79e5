"""`captured/` holds what pi 1.10.0 wrote, less its system prompt and repeated history."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from agcon.model import events as ev
from agcon.model.outside_json import read_json
from agcon.model.usage import Tokens
from agcon.runtimes.interface import Completed
from agcon.runtimes.pi import endings, wire
from agcon.runtimes.pi.calls import Call
from agcon.runtimes.pi.connection import parse_event
from agcon.runtimes.pi.translation import Translation
from agcon.runtimes.progress import Text


def captured(name):
    path = Path(__file__).with_name("captured") / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


class Played:
    """Frames put through a translation, with every call allowed."""

    def __init__(self, frames, *, stopping=False):
        self.translation = it = Translation("/project", lambda data, kind: f"/saved/{len(data)}")
        it.stopping, self.outputs, self.names = stopping, [], {}
        for frame in frames:
            if frame.get("method") == "input":
                request = wire.AnyRequest.model_validate(read_json(frame["placeholder"])).root
                if isinstance(request, wire.MayRun):
                    call = it.asked(request)
                    self.outputs.append(ev.ToolProposed(id=call.id, call=call.describe()))
                    self.outputs += it.cleared(call)
            elif event := parse_event(frame):
                self.outputs += it.event(event)
        self.names = {event.id: event.call.name for event in self.of(ev.ToolProposed)}
        self.results = {self.names[event.id]: event.result for event in self.of(ev.ToolEnded)}
        self.ending = endings.ending_of(it.reply, follows_results=True)

    def of(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]

    def blocks(self):
        blocks = {}
        for block, channel, text in self.of(Text):
            blocks[block, channel] = blocks.get((block, channel), "") + text
        return [(channel, text) for (_, channel), text in blocks.items()]


def up_to(frames, kind, nth=0):
    return frames[: [at for at, frame in enumerate(frames) if frame["type"] == kind][nth]]


@pytest.mark.parametrize("streamed", [True, False])
def test_text_shows_once_and_only_the_last_reply_is_the_answer(streamed):
    played = Played(f for f in captured("work") if streamed or f["type"] != "message_update")
    said = [("reasoning", "Hm."), ("text", "Looking first."), ("text", "All done.")]
    assert (played.blocks(), played.ending) == (said, Completed(answer="All done."))


def test_a_preamble_is_not_the_answer_wherever_the_turn_ends():
    assert Played(up_to(captured("work"), "turn_start", 1)).ending == Completed(answer=None)
    assert Played(captured("refused")).ending.message == "HTTP 400: The model is unwell"


def test_results_carry_output_images_and_diffs():
    results = Played(captured("work")).results
    assert (results["bash"].outcome, results["nonesuch"].outcome) == ("error", "error")
    assert results["bash"].output.split() == ["hello", "Command", "exited", "with", "code", "2"]
    assert "Saved image/png as /saved/70" in results["read"].output
    assert results["edit"].diffs[0].patch.endswith("@@\n one\n-two\n+2\n")
    diffs = [(d.path, d.added, d.removed) for name in results for d in results[name].diffs]
    assert sorted(diffs) == [("new.txt", 1, 0), ("notes.txt", 1, 1)]


def test_each_call_that_runs_starts_once_and_a_command_with_its_process():
    played = Played(captured("work"))
    starts = [(played.names[e.id], bool(e.process)) for e in played.of(ev.ToolStarted)]
    assert sorted(starts) == [("bash", True), ("edit", False), ("read", False), ("write", False)]
    assert [e.call.name for e in played.of(ev.ToolProposed) if e.call.read_only] == ["read"]


def test_a_call_has_not_run_while_pi_still_asks_about_the_next():
    frames = captured("work")
    second = [f for f in frames if f["type"] == "tool_execution_start"][1]
    played = Played([*up_to(frames, "tool_execution_start", 1), second])
    assert not played.of(ev.ToolStarted)
    (ended,) = played.translation.not_run("Why.")
    assert (played.names[ended.id], ended.result.output) == ("bash", "Not run. Why.")
    running = Played(up_to(frames, "tool_execution_end"))
    assert list(running.translation.not_run("Why.")) == []


def test_a_stopped_command_keeps_its_output():
    played = Played(captured("stopped"), stopping=True)
    assert played.of(ev.ToolProgressed)[-1].tail == "so far\n"
    assert (played.results["bash"].outcome, played.results["bash"].output[:6]) == (
        "cancelled",
        "so far",
    )


def test_usage_includes_cached_tokens_and_zeros_mean_unknown():
    events = map(parse_event, captured("refused"))
    ended = [e.message for e in events if isinstance(e, wire.MessageEnded)]
    paid, refused = (message.usage for message in ended if message.role == "assistant")
    assert (paid.tokens, paid.dollars) == (
        Tokens(input=1000, cached=400, output=20),
        Decimal("0.00084"),
    )
    assert (refused.tokens, refused.dollars) == (None, None)


@pytest.mark.parametrize(
    ("text", "cause", "wait"),
    [
        ('429 {"error":{"message":"Try again in 20s"}}', "rate_limited", 20),
        ("You have hit your usage limit.", "rate_limited", None),
        ("OpenAI API error (400): prompt is too long", "context_full", None),
        ("400 messages.2: tool_use ids were found without results", "refused_history", None),
        ("Connection error.", "failed", None),
    ],
)
def test_pis_own_words_tell_what_kind_of_stuck_it_is(text, cause, wait):
    failed = endings.refusal(text)
    assert (failed.cause, failed.retry_after) == (cause, wait)


@pytest.mark.parametrize(
    ("reason", "content", "words"),
    [
        ("length", "Half an ans", "cut off"),
        ("aborted", "Half an ans", "aborted"),
        ("stop", [{"type": "thinking", "thinking": "Hm."}], "after its reasoning"),
        ("stop", " ", "empty"),
    ],
)
def test_an_unfinished_reply_is_a_failure(reason, content, words):
    reply = wire.Message(role="assistant", stopReason=reason, content=content)
    assert words in endings.ending_of(reply, follows_results=False).message


@pytest.mark.parametrize(
    ("path", "inside"),
    [
        *((path, True) for path in (".", "missing.txt", "漢字", "out/../missing.txt")),
        *((path, False) for path in ("..", "/etc", "out/x", "~/x", "@/etc", "file:///etc")),
        *((path, False) for path in ("a\u00a0b", "it's", "\0")),
    ],
)
def test_only_plain_reads_in_the_workspace_go_unasked(tmp_path, path, inside):
    (workspace := tmp_path / "work").mkdir()
    (workspace / "out").symlink_to(tmp_path)
    (workspace / "漢字").touch()
    assert (
        Call("1", "read", {"path": path}, None, builtin=True).reads_inside(str(workspace)) is inside
    )
    assert not Call("1", "read", {"path": path}, None).reads_inside(str(workspace))
