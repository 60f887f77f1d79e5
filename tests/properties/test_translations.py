"""Real frames, spoiled. An adapter may refuse one, but it never trips, nor harms the log."""

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.agents import Member
from agcon.model.base import encoded, storable
from agcon.model.errors import UsageError
from agcon.model.outside_json import read_json
from agcon.runtimes.adk import wire as adk_wire
from agcon.runtimes.openai_agents import run_state
from tests.elsewhere import test_readers as elsewhere
from tests.elsewhere.histories import Histories
from tests.runtimes.a2a import test_translation as a2a
from tests.runtimes.acp import test_translation as acp
from tests.runtimes.adk import test_translation as adk
from tests.runtimes.agenta import test_translation as agenta
from tests.runtimes.codex import test_translation as codex
from tests.runtimes.pi import test_translation as pi
from tests.support.fuzzing import examples, spoiled


def as_received(frames):
    return read_json(json.dumps(frames))


def require_fit_for_the_log(outputs):
    for event in outputs:
        if type(event).__name__ in ev.__all__:
            record = ev.Record(seq=1, conversation="c", at=1, agent="a", event=storable(event))
            assert ev.Record.model_validate_json(encoded(record)) == record


def through_acp(frames):
    return acp.Played(frames).outputs


def through_codex(frames):
    """Its transport passes on only what has a method."""
    notes = [frame for frame in frames if isinstance(frame["method"], str)]
    return codex.feed(codex.translation(CODEX[0]["params"]["threadId"]), notes)


def through_pi(frames):
    """Dialogs are left out, since it is agcon's own extension that writes them."""
    return pi.Played(frames).outputs


def through_adk(frames):
    return adk.Told(map(adk_wire.Event.model_validate, frames)).steps


def through_agenta(frames):
    heard, steps = agenta.hear(frames, save=lambda *_: "/saved")
    heard.ending()
    return steps


def through_a2a(frames):
    progress, texts = a2a.streamed({"stream": frames})
    return [progress.answer, progress.words, *texts.values()]


def a2a_streams(version):
    path = Path(a2a.__file__).with_name("captured") / f"{version}.json"
    return [scene["stream"] for scene in json.loads(path.read_text()).values() if "stream" in scene]


def adk_events(name):
    return [line["stored"] for line in adk.lines(name) if "stored" in line]


CODEX = codex.frames("turn")
ADAPTERS = {
    "acp": (through_acp, [acp.captured("codex_work"), acp.captured("opencode_work")]),
    "codex": (through_codex, [CODEX]),
    "pi": (through_pi, [[one for one in pi.captured("work") if "placeholder" not in one]]),
    "adk": (through_adk, [*map(adk_events, ["adk-parallel", "adk-transfer", "veadk-codex-gated"])]),
    "agenta": (through_agenta, [*map(agenta.captured, ["paused", "approved", "failed"])]),
    "a2a": (through_a2a, [*a2a_streams("1.0"), *a2a_streams("0.3")]),
}


@pytest.mark.parametrize("adapter", ADAPTERS)
@given(data=st.data())
def test_a_translation_gives_only_what_the_log_can_hold(adapter, data):
    translate, streams = ADAPTERS[adapter]
    stream = streams[data.draw(st.integers(0, len(streams) - 1))]
    frames = as_received(data.draw(spoiled(stream)))

    outputs = []
    with contextlib.suppress(ValueError):
        outputs = translate(frames)

    require_fit_for_the_log(outputs)


@pytest.mark.parametrize("program", ["codex", "pi"])
@examples(15)
@given(data=st.data())
async def test_another_tools_history_is_listed_and_read_whatever_it_holds(
    tmp_path_factory, program, data
):
    home = Histories(program, tmp_path_factory.mktemp(program))
    key = home.add("finished")
    first, *rest = home.lines(key)
    records = data.draw(spoiled([*map(json.loads, rest)]))
    home.rewrite(key, [first, *(f"{json.dumps(record)}\n" for record in records)])

    (listed,) = await elsewhere.archive(home).recent(None)
    news = await elsewhere.read(home, key)

    assert listed.key == key
    assert all(0 <= happening.at < 2**35 for happening in news.happenings)
    events = [happening.event for happening in news.happenings]
    require_fit_for_the_log([*events, ev.SeenElsewhere(sighting=news.sighting)])


RUN_STATE = json.loads(Path(__file__).with_name("run_state.json").read_text())
"""What the OpenAI Agents SDK saved at an approval, less the keys that agcon does not read."""


def through_run_state(state):
    members = [Member(id="shop/desk", name="Desk")]
    saved = run_state.read(json.dumps(state), "shop", members, Path("/state"))
    assert all(text.encode() for text in saved.files.values())
    return saved.events


def test_the_unspoiled_run_state_is_read():
    assert ev.ToolProposed in map(type, through_run_state(RUN_STATE))


@given(spoiled([RUN_STATE]))
def test_a_run_state_is_refused_in_words_or_gives_what_the_log_can_hold(states):
    with contextlib.suppress(UsageError):
        require_fit_for_the_log(through_run_state(states[0]))
