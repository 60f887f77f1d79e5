"""`captured/` holds what codex-acp 0.16.0 and opencode 1.19.5 sent, with paths shortened."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from agcon.model import events as ev
from agcon.model.grants import Grant
from agcon.model.usage import Tokens
from agcon.runtimes.acp import failures, spend, wire
from agcon.runtimes.acp.translation import Translation
from agcon.runtimes.attachments import saver
from agcon.runtimes.progress import Text
from agcon.runtimes.transport.jsonrpc import RpcError
from tests.runtimes.acp.scripting import OPTIONS, ask, end, say, start, update


def captured(name):
    path = Path(__file__).with_name("captured") / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


class Played:
    """Frames, or steps of a script, put through a translation."""

    def __init__(self, frames, *, allow=True, stopping=False, save=None):
        self.files = []
        self.translation = it = Translation("call", "/project", save or self._save)
        it.stopping = stopping
        self.outputs, self.asked = [], []
        for frame in frames:
            match frame:
                case {"params": {"update": news}} | {"update": news}:
                    self.outputs += it.update(news)
                case {"method": "session/request_permission", "params": params} | {"ask": params}:
                    call, outputs = it.asked(wire.PermissionRequest.model_validate(params))
                    self.asked.append(call.describe())
                    self.outputs += outputs + (it.allowed(call) if allow else [])
                    if not allow:
                        it.refused(call)
                case {"result": result}:
                    self.tokens = it.tokens(wire.PromptReply.model_validate(result))

    def _save(self, data, media_type):
        self.files.append(data)
        return f"/saved/{media_type}"

    def of(self, kind):
        return [output for output in self.outputs if isinstance(output, kind)]

    def blocks(self):
        blocks = {}
        for block, channel, text in self.of(Text):
            blocks[block, channel] = blocks.get((block, channel), "") + text
        return [(channel, text) for (_, channel), text in blocks.items()]

    def calls(self):
        return list({e.id: e.call for e in self.of(ev.ToolProposed | ev.ToolRevised)}.values())

    def results(self):
        return [event.result for event in self.of(ev.ToolEnded)]


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_thoughts_preamble_and_answer_are_told_apart(agent):
    played = Played(captured(f"{agent}_work"))

    assert played.blocks() == [
        ("reasoning", "Think first."),
        ("text", "Looking now."),
        ("text", "All done."),
    ]
    assert played.translation.answer == "All done."
    assert not played.of(ev.Noted)


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_each_call_is_proposed_once_and_ends_once(agent):
    played = Played(captured(f"{agent}_work"))

    proposed = [event.id for event in played.of(ev.ToolProposed)]
    assert proposed == [event.id for event in played.of(ev.ToolEnded)]
    assert len({call.provider_id for call in played.calls()}) == len(proposed) >= 4


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_a_command_is_asked_about_as_one_line_with_nothing_that_varies(agent):
    first, edit, last = Played(captured(f"{agent}_work")).asked

    assert (first.name, first.title) == ("shell", "echo hello; sleep 1; echo there; touch made")
    assert first.arguments == {"command": first.title}
    assert last.arguments == {"command": "touch x; echo oops; exit 3"}
    assert (edit.name, edit.title, edit.arguments["path"]) == ("edit", "note.txt", "note.txt")


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_results_hold_output_diffs_and_failures(agent):
    played = Played(captured(f"{agent}_work"))

    (diff,) = [diff for result in played.results() for diff in result.diffs]
    assert (diff.path, diff.added, diff.removed) == ("note.txt", 1, 1)
    assert diff.patch.endswith("@@ -1,3 +1,3 @@\n one\n-old\n+new\n three\n")
    failed = played.results()[-1]
    assert (failed.outcome, failed.output) == ("error", "oops\n[exit status 3]")
    assert any(event.tail.endswith("there\n") for event in played.of(ev.ToolProgressed))
    reads = [call for call in played.calls() if call.read_only]
    assert (reads[0].name, reads[0].title) == ("read", "note.txt")


def test_a_plan_keeps_its_steps_and_their_state():
    (plan,) = Played(captured("codex_work")).of(ev.PlanUpdated)

    steps = [(step.text, step.status) for step in plan.steps]
    assert steps == [("Run it", "in_progress"), ("Edit it", "pending")]


def test_an_image_in_a_result_is_saved_and_named():
    played = Played(captured("opencode_work"))

    assert [data[:4] for data in played.files] == [b"\x89PNG"]
    outputs = [result.output for result in played.results()]
    assert "Image read successfully\nSaved image/png as /saved/image/png" in outputs


def test_a_resource_is_saved_in_our_folder_whatever_it_is_called(tmp_path):
    resource = {"uri": "file:///../../report.txt", "text": "Totals"}
    frames = [
        update("agent_message_chunk", content={"type": "resource", "resource": resource}),
        update("agent_message_chunk", content={"type": "image", "data": "a"}),
        update("agent_message_chunk", content={"type": "resource_link", "uri": "file:///a"}),
    ]

    saved, broken, link = Played(frames, save=saver(tmp_path / "out")).of(ev.Noted)

    (path,) = (tmp_path / "out").iterdir()
    assert (path.suffix, path.read_text()) == (".txt", "Totals")
    assert saved.text.endswith(str(path))
    assert "could not be saved" in broken.text
    assert link.text == "Link: file:///a"


def test_context_fill_is_not_counted_as_spend():
    played = Played(captured("codex_work"))

    assert played.of(ev.ContextMeasured)[-1].fill.model_dump() == {"used": 1020, "size": 258400}
    assert (played.tokens, played.translation.total_cost) == (None, None)


def test_tokens_of_only_the_last_call_are_not_passed_off_as_the_turns():
    many, one = Played(captured("opencode_work")), Played(captured("opencode_plain"))

    assert (many.tokens, many.translation.total_cost) == (None, Decimal("0.00448"))
    assert one.tokens == Tokens(input=1000, cached=400, output=20)
    assert Played(captured("opencode_cancel")).tokens is None


@pytest.mark.parametrize("given", [1000, 200])
def test_cached_tokens_count_the_same_inside_or_beside_the_input(given):
    figures = {"inputTokens": given, "cachedReadTokens": 800, "outputTokens": 5}
    usage = wire.TokenUsage.model_validate(figures | {"totalTokens": 1005})

    tokens = spend.tokens_of(usage, used_tools=True, context=600)

    assert tokens == Tokens(input=1000, cached=800, output=5)


def test_a_cost_in_another_currency_is_unknown():
    euros = update("usage_update", used=1, size=2, cost={"amount": 3, "currency": "EUR"})

    assert Played([euros]).translation.total_cost is None


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_a_denied_call_gets_no_second_result(agent):
    played = Played(captured(f"{agent}_denied"), allow=False)

    assert len(played.of(ev.ToolProposed)) == 1
    assert not played.of(ev.ToolEnded | ev.ToolStarted | ev.Noted)


def test_a_denied_call_that_the_agent_ran_anyway_is_reported():
    (warning,) = Played([ask("1", "deploy"), end("1")], allow=False).of(ev.Noted)

    assert warning.text.endswith("was not allowed: shell deploy")


def test_a_command_aborted_by_a_stop_is_not_a_success():
    (result,) = Played(captured("opencode_cancel"), stopping=True).results()

    assert result.outcome == "cancelled"


def test_a_reused_id_is_a_new_call_and_late_news_is_none():
    played = Played([start("1", "a"), end("1"), end("1"), ask("1", "b"), end("1"), end("2")])

    assert [call.title for call in played.calls()] == ["a", "b"]
    assert len(played.results()) == 2


def test_always_does_not_spread_between_calls_that_come_without_input():
    def request(call, **fields):
        return {"ask": {"toolCall": {"toolCallId": call, **fields}, "options": OPTIONS}}

    def write(call, text):
        content = [{"type": "diff", "path": "/project/f", "newText": text}]
        return request(call, kind="edit", title="Write f", content=content)

    calls = Played(
        [
            *(request(title, kind="execute", title=title) for title in ("ls", "rm -r data")),
            *(write(text, text) for text in ("a", "b")),
            *(request(call) for call in ("1", "2")),
        ]
    ).asked

    for call in calls:
        grant = Grant(tool=call.name, arguments=call.arguments)
        assert [other for other in calls if grant.covers(other.name, other.arguments)] == [call]


def test_a_new_message_id_opens_a_new_block_and_the_last_is_the_answer():
    steps = [say("One."), say("Two.")]
    steps[1]["update"]["messageId"] = "2"

    played = Played(steps)

    assert played.blocks() == [("text", "One."), ("text", "Two.")]
    assert played.translation.answer == "Two."
    assert Played([say("Trying."), start("1", "ls"), end("1")]).translation.answer is None


def test_malformed_updates_are_reported_once_and_unknown_ones_never():
    broken = [{"update": None}, update("plan", entries=3), update("tool_call")]

    played = Played([update("from_the_future"), say("A"), *broken, say("B")])

    assert [note.level for note in played.of(ev.Noted)] == ["warning"]
    assert played.translation.answer == "AB"


@pytest.mark.parametrize(
    ("name", "cause", "words"),
    [
        ("codex_refused", "failed", "a failed: The model is unwell."),
        ("opencode_refused", "failed", "a failed: The model is unwell."),
        ("codex_limited", "rate_limited", "429 Too Many Requests"),
        ("codex_full", "context_full", "ran out of room"),
        ("codex_signed_out", "failed", "a is not signed in"),
    ],
)
def test_an_error_is_one_line_in_the_providers_words(name, cause, words):
    error = captured(name)[-1]["error"]
    greeting = wire.Greeting.model_validate(captured("codex_initialize")[-1]["result"])

    failed = failures.of_error("a", RpcError(**error), greeting, "noise")

    assert failed.cause == cause
    assert words in failed.message
    assert "\n" not in failed.message
    assert ("openai-api-key" in failed.message) == (name == "codex_signed_out")


@pytest.mark.parametrize(("agent", "model"), [("codex", "gpt-5.5"), ("opencode", "scripted/m")])
def test_the_handshake_tells_the_model_and_how_to_restore(agent, model):
    greeting = wire.Greeting.model_validate(captured(f"{agent}_initialize")[-1]["result"])
    session = wire.NewSession.model_validate(captured(f"{agent}_session_new")[-1]["result"])

    assert greeting.ways_to_restore == ["session/resume", "session/load"]
    assert session.model == model
