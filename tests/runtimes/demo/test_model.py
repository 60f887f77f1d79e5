import asyncio

import pytest
from pydantic_ai import messages as m
from pydantic_ai.direct import model_request, model_request_stream

from agcon.model.errors import SettingsError
from agcon.runtimes.demo.model import ScriptedModel
from agcon.runtimes.demo.notebook import Reply, Step
from agcon.runtimes.demo.pace import pace_of

REPLY = Reply(
    "Two words\n\n| a | b |\n| - | - |\n\n```toml\n  x = 1\n```",
    [Step.ZONE.call("read_file", path="p")],
    reasoning="Let me think.",
)


def scripted(pace):
    async def choose():
        return REPLY

    return ScriptedModel(choose, pace)


def asking(text):
    return [m.ModelRequest([m.UserPromptPart(text)])]


async def test_a_reply_streams_by_words_and_by_whole_table_rows():
    async with model_request_stream(scripted(0), asking("go")) as stream:
        deltas = [event.delta async for event in stream if isinstance(event, m.PartDeltaEvent)]

    pieces = [delta.content_delta for delta in deltas if isinstance(delta, m.TextPartDelta)]
    assert pieces[:2] == ["words\n\n", "| a | b |\n"]
    thinking, text, call = stream.get().parts
    assert (thinking.content, text.content) == (REPLY.reasoning, REPLY.text)
    assert (call.tool_name, call.args) == ("read_file", {"path": "p"})


async def test_the_token_estimate_follows_the_size_of_the_request():
    short, long = [await model_request(scripted(0), asking("x" * n)) for n in (400, 4_400)]

    assert long.usage.input_tokens - short.usage.input_tokens == 1_000
    assert long.usage.output_tokens > long.usage.output_reasoning_tokens > 0


async def test_the_pace_scales_every_delay(monkeypatch):
    waited = []

    async def note(seconds):
        waited.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", note)
    totals = []
    for pace in (0, 1, 2):
        waited.clear()
        await model_request(scripted(pace), asking("go"))
        totals.append(sum(waited))

    assert totals[0] == 0 < totals[1] == pytest.approx(totals[2] / 2)


@pytest.mark.parametrize("given", ["fast", "-1", "nan", "1e9"])
def test_a_bad_pace_is_refused_by_name(given):
    with pytest.raises(SettingsError, match="AGCON_DEMO_PACE"):
        pace_of({"AGCON_DEMO_PACE": given})
