"""The pure parts, on frames and sessions captured from ADK 2.17.1 and VeADK 1.1.19."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.usage import Tokens
from agcon.model.values import ToolResult
from agcon.runtimes.adk import seeding, tree, wire
from agcon.runtimes.adk.answers import answers, what_resuming_does
from agcon.runtimes.adk.past import past_of
from agcon.runtimes.adk.results import result_of
from agcon.runtimes.adk.settings import AdkSettings
from agcon.runtimes.adk.story import NOT_RUN
from agcon.runtimes.adk.translation import Move, Translation, Words

CAPTURED = Path(__file__).with_name("captured")


def lines(name):
    return map(json.loads, (CAPTURED / f"{name}.jsonl").read_text().splitlines())


def streamed(name):
    frames = [line["frame"] for line in lines(name) if line.get("stream") == 0]
    return [wire.Event.model_validate(frame) for frame in frames if "error" not in frame]


def stored(name):
    return [wire.Event.model_validate(line["stored"]) for line in lines(name) if "stored" in line]


def event(*parts, author="a", **more):
    content = {"role": "model", "parts": parts}
    return wire.Event.model_validate({"id": "e", "author": author, "content": content} | more)


class Told:
    def __init__(self, events, **options):
        translation = Translation(**options)
        self.steps = [step for one in events for step in translation.tell(one)]
        self.story = translation.story

    def of(self, kind):
        return [step for step in self.steps if isinstance(step, kind)]

    def texts(self, channel="text"):
        blocks = {}
        for words in self.of(Words):
            if words.channel == channel:
                blocks[words.block] = blocks.get(words.block, "") + words.text
        return list(blocks.values())

    def outcomes(self):
        return [ended.result.outcome for ended in self.of(ev.ToolEnded)]


@pytest.mark.parametrize("source", [streamed, stored])
@pytest.mark.parametrize(("runtime", "calls"), [("adk", 2), ("codex", 1), ("piagent", 1)])
def test_a_turn_reads_the_same_from_the_stream_and_from_the_store(source, runtime, calls):
    told = Told(source(f"veadk-{runtime}"))

    assert told.texts() == ["Looking.", "Done."]
    assert (told.story.standing, told.story.answer) == ("finished", "Done.")
    assert [one.result for one in told.of(ev.ToolEnded)] == [
        ToolResult(outcome="ok", output="hi\n")
    ]
    assert [one.inferred for one in told.of(ev.ModelCallStarted)] == [runtime != "adk"] * calls
    spent = sum((one.tokens for one in told.of(ev.ModelCallEnded)), Tokens())
    assert spent == Tokens(input=2000, cached=800, output=40)


@pytest.mark.parametrize("runtime", ["adk", "codex", "piagent"])
def test_no_beginning_of_a_stream_passes_for_its_end(runtime):
    prompt, frames = stored(f"veadk-{runtime}")[0], streamed(f"veadk-{runtime}")

    assert {Told([prompt, *frames[:n]]).story.standing for n in range(len(frames))} == {"unknown"}


@pytest.mark.parametrize("source", [streamed, stored])
@pytest.mark.parametrize("runtime", ["codex", "piagent"])
def test_a_confirmation_waits_though_the_model_talks_on(source, runtime):
    events = source(f"veadk-{runtime}-gated")
    answer = next((n for n, e in enumerate(events) if e.author == "user" and e.responses), None)

    told = Told(events[:answer])

    assert (told.story.standing, told.outcomes(), told.texts()) == ("waiting", [], ["Waiting."])


def test_an_approved_call_with_no_result_is_not_run():
    assert Told(stored("veadk-codex-gated")).outcomes() == ["ok"]
    (ended,) = Told(stored("veadk-piagent-gated")).of(ev.ToolEnded)
    assert ended.result == ToolResult(outcome="cancelled", output=NOT_RUN)


def test_placeholders_and_the_protocols_own_calls_do_not_show():
    told = Told(stored("adk-parallel"))

    assert [one.call.name for one in told.of(ev.ToolProposed)] == ["shell", "shell", "save"]
    assert told.outcomes() == ["ok", "ok", "denied"]


def test_the_end_of_an_agent_that_transferred_is_not_the_end():
    events = stored("adk-transfer")
    after = next(n for n, one in enumerate(events) if one.actions.end_of_agent) + 1

    told = Told(events[:after])

    assert (told.story.standing, told.of(Move)[-1]) == ("unknown", Move("billing"))
    assert Told(events[: after + 1]).story.standing == "waiting"
    assert (Told(events).story.standing, Told(events).story.answer) == ("finished", None)


def test_a_transfer_on_piagent_leaves_an_unmetered_call():
    named = {"id": "c", "name": "transfer_to_agent"}
    moved = event({"functionResponse": named}, actions={"transferToAgent": "b"})

    told = Told([event({"functionCall": named}), moved])

    assert [one.tokens for one in told.of(ev.ModelCallEnded)] == [None]


def test_a_failure_stands_until_the_work_goes_on():
    story = Told(streamed("adk-refused")).story

    assert (story.standing, story.error) == ("failed", "BadRequestError: Error code: 400 - unwell")
    assert Told(stored("adk-refused")).story.standing == "finished"


def test_an_aborted_call_stays_open_and_is_named():
    events = stored("adk-aborted")
    abort = next(n for n, one in enumerate(events) if one.error_code)

    story = Told(events[: abort + 1]).story

    assert story.standing == "aborted"
    assert what_resuming_does(story.calls.values()).endswith("run again: shell sleep 20.")
    prompt = event({"text": "Next"}, author="user", invocationId="next")
    assert Told([*events[:abort], prompt, events[abort]]).story.standing == "unknown"


def test_a_call_that_a_resume_skips_has_an_unknown_outcome():
    events = [one for one in stored("veadk-adk") if not one.responses]

    assert (Told(events).outcomes(), Told(events).story.standing) == (["unknown"], "finished")


def test_thoughts_and_parallel_agents_keep_their_own_blocks():
    told = Told(
        [
            event({"text": "Hm", "thought": True}, partial=True),
            event({"text": "Left "}, partial=True),
            event({"text": "Right"}, author="b", partial=True),
            event({"text": "Hm", "thought": True}, {"text": "Left side"}, finishReason="STOP"),
            event({"text": "Right"}, author="b", finishReason="STOP"),
        ]
    )

    assert (told.texts("reasoning"), told.texts()) == (["Hm"], ["Left side", "Right"])
    assert [one.tokens for one in told.of(ev.ModelCallEnded)] == [None, None]


def test_a_running_calls_output_under_veadk_is_not_the_agents_text():
    codex = {"codex_event_type": "command_output", "item_id": "c"}
    plan = {"codex_event_type": "plan_update", "plan": [{"step": "Look", "status": "inProgress"}]}
    told = Told(
        [
            event({"functionCall": {"id": "c", "name": "bash"}}),
            event({"text": "a", "thought": False}, partial=True, customMetadata=codex),
            event({"text": "b", "thought": False}, partial=True, customMetadata=codex),
            event({"text": "[bash] abc", "thought": True}, partial=True),
            event(partial=True, customMetadata=plan),
        ]
    )

    assert [one.tail for one in told.of(ev.ToolProgressed)] == ["a", "ab", "abc"]
    assert told.of(Words) == []
    assert [step.status for step in told.of(ev.PlanUpdated)[0].steps] == ["in_progress"]


def test_a_final_text_that_a_callback_rewrote_shows_too():
    told = Told([event({"text": "Raw"}, partial=True), event({"text": "Clean"}, finishReason="S")])

    assert (told.texts(), told.story.answer) == (["Raw", "Clean"], "Clean")


@pytest.mark.parametrize(("total", "output"), [(110, 10), (112, 12)])
def test_thoughts_are_counted_once_wherever_the_provider_puts_them(total, output):
    usage = wire.Usage(
        prompt_token_count=100,
        candidates_token_count=10,
        thoughts_token_count=2,
        total_token_count=total,
    )

    assert usage.tokens == Tokens(input=100, output=output, reasoning=2)


def test_the_call_that_is_approved_is_the_one_that_the_request_names():
    made = {"id": "c", "name": "shell", "args": {"command": "ls"}}
    original = made | {"args": {"command": "rm x"}}
    request = {"id": "r", "name": wire.CONFIRMATION, "args": {"originalFunctionCall": original}}

    story = Told([event({"functionCall": made}), event({"functionCall": request})]).story

    assert [(call.name, call.waits) for call in story.calls.values()] == [("shell rm x", True)]


def test_a_sign_in_fails_without_showing_its_secret():
    request = {"id": "r", "name": wire.CREDENTIAL, "args": {"clientSecret": "hush"}}

    told = Told([event({"functionCall": request})])

    assert (told.story.standing, "hush" in repr(told.steps)) == ("failed", False)


def test_a_returned_file_is_saved():
    saved = []
    image = event({"inlineData": {"data": "aGk_Pz4-fg", "mimeType": "image/png"}})

    (note,) = Told([image], save=lambda *file: saved.append(file) or "/out/a.png").of(ev.Noted)

    assert (saved, "/out/a.png" in note.text) == ([(b"hi??>>~", "image/png")], True)


@pytest.mark.parametrize(
    ("response", "outcome", "output"),
    [
        ({"error": "No such host"}, "error", "No such host"),
        ({"output": "oops\n", "exit_code": 2}, "error", 'oops\n{"exit_code": 2}'),
        ({"content": [], "isError": True}, "error", '{"content": [], "isError": true}'),
        ({"error": None, "rows": 3}, "ok", '{"error": null, "rows": 3}'),
        ({"result": None}, "ok", ""),
    ],
)
def test_results(response, outcome, output):
    assert result_of(response) == ToolResult(outcome=outcome, output=output)


def test_only_words_that_the_model_would_miss_are_owed():
    calls = list(Told(stored("adk-parallel")[:4]).story.calls.values())
    words = ["The operator denied this.", "The operator denied this. Frozen"]
    denials = {
        call.entry: ToolResult(outcome="denied", output=text, by_operator=True)
        for call, text in zip(calls, words, strict=True)
    }

    parts, owed = answers(calls, (), denials)

    assert [part.function_response.response for part in parts] == [{"confirmed": False}] * 2
    assert owed == ['About your call shell {"command": "echo b"}: The operator denied this. Frozen']


def test_a_seed_leaves_out_what_was_rewound():
    undone = event({"text": "Oops"}, author="user", invocationId="second")
    rewind = wire.Event(id="r", author="user", actions={"rewindBeforeInvocationId": "second"})
    kept = stored("adk-refused")

    assert seeding.history_of([*kept, undone, rewind]) == seeding.history_of(kept) != []


def test_an_unreadable_event_costs_only_itself():
    events = [line["stored"] for line in lines("veadk-adk") if "stored" in line]
    events.insert(1, {"id": 7, "content": []})

    past = past_of(wire.Session.model_validate({"id": "s", "events": events}), None)

    told = [one.event for one in past.happenings]
    assert [one.level for one in told if isinstance(one, ev.Noted)] == ["warning"]
    assert (past.turn.ending, past.turn.answer) == ("completed", "Done.")


def test_a_workflow_at_the_root_offers_its_steps():
    agents = {"plan": {"sub_agents": ["check"]}, "check": {}, "act": {}}
    described = wire.Tree.model_validate({"rootAgentName": "flow", "agents": agents})

    assert {one.id: one.handoffs for one in tree.members(described, "x")} == {
        "x": ("x/plan", "x/act"),
        "x/plan": ("x/check", "x"),
        "x/check": ("x/plan",),
        "x/act": ("x",),
    }


@pytest.mark.parametrize("keys", [{"app": "a/b"}, {"user": ".."}, {"other_users": [" "]}])
def test_a_name_that_would_change_the_route_is_refused(keys):
    with pytest.raises(ValidationError, match="no slash"):
        AdkSettings.model_validate({"url": "http://127.0.0.1:8000", "app": "ops"} | keys)
