"""What each provider is sent of the past: reasoning, other providers' replies, repairs."""

import itertools
import json

import pytest

from tests.runtimes.builtin.wires import WIRES
from tests.runtimes.builtin.wires.wire import SIGNATURE, Thought
from tests.support.model_server import Call, call

THOUGHT = " Look first,\n\nthen act: 漢字 \u2028 é "


def look():
    return call("search", pattern="anything")


async def test_signed_reasoning_is_replayed_exactly_from_memory_and_from_the_log(
    bench, model, wire
):
    model.script(wire.reply(Thought(THOUGHT), look()), wire.reply("One."), wire.reply("Two."))

    await bench.say()
    await bench.say("again")

    assert wire.reasoning(model.requests[1]) == [(THOUGHT, SIGNATURE)]
    assert wire.reasoning(model.requests[2]) == [(THOUGHT, SIGNATURE)]


async def test_refused_reasoning_is_left_out_from_then_on_and_new_reasoning_is_not(
    bench, model, wire
):
    model.script(
        wire.reply(Thought("old"), look()),
        wire.refusal(400, wire.bad_reasoning),
        wire.reply(Thought("new"), look()),
        wire.reply("One."),
        wire.reply("Two."),
    )

    assert (await bench.say()).answer == "One."
    assert (await bench.say("again")).answer == "Two."

    sent = [[text for text, _ in wire.reasoning(request)] for request in model.requests]
    assert sent == [[], ["old"], [], ["new"], ["new"]]
    assert bench.shown("reasoning") == ["old", "new"]
    assert [bool(made.error) for made in bench.entries("model_call")] == [0, 1, 0, 0, 0]


async def test_refused_reasoning_is_retried_only_once(bench, model, wire):
    refusal = wire.refusal(400, wire.bad_reasoning)
    model.script(wire.reply(Thought("old"), look()), refusal, refusal)

    assert wire.bad_reasoning in (await bench.say()).message
    assert len(model.requests) == 3


async def test_a_server_that_takes_no_reasoning_stops_being_offered_it(bench, model):
    wire = WIRES["openai-compatible"]
    replies = [*(wire.reply(Thought("hm"), look()) for _ in range(5)), wire.reply("Done.")]

    def serve(request):
        if wire.reasoning(request):
            return wire.refusal(400, wire.bad_reasoning)
        return replies.pop(0)(request)

    model.script(*[serve] * 12)

    assert (await bench.say()).answer == "Done."
    assert len(model.requests) == 6 + 2


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(WIRES, 2)))
async def test_history_crosses_providers_without_its_reasoning(bench, model, first, second):
    source = WIRES[first].connect(bench)
    odd_id = "functions.shell:0" if first in ("ollama", "openai-compatible") else "call_plain"
    made = Call("shell", {"command": "echo found"}, odd_id)
    model.script(source.reply(Thought("private"), made), source.reply("It is found."))
    await bench.say()
    target = WIRES[second].connect(bench)
    model.script(target.reply("Taking over."))

    assert (await bench.say("carry on")).answer == "Taking over."

    sent = json.dumps(model.requests[-1])
    assert target.results(model.requests[-1]) == ["found\n"]
    assert "It is found." in sent
    assert "private" not in sent
    assert SIGNATURE[:8] not in sent


async def test_a_history_with_holes_from_repairs_is_still_accepted(bench, model, wire):
    model.script(wire.reply(Thought("hm"), look(), look()), wire.reply("One."), wire.reply("Two."))
    await bench.say()
    bench.repair("drop", entry=bench.entries("message")[0].id)
    bench.repair("drop", entry=bench.entries("tool")[0].id)
    bench.repair("edit", entry=bench.entries("text")[-1].id, text=" \n")

    assert (await bench.say("again")).answer == "Two."
    assert wire.results(model.requests[-1]) == ["No matches."]


async def test_a_made_up_tool_name_does_not_poison_the_history(bench, model, wire):
    model.script(wire.reply(call("functions.shell", command="true")), wire.reply("Oops."))

    assert (await bench.say()).answer == "Oops."
    assert "There is no tool 'functions.shell'." in wire.results(model.requests[1])[0]
