"""The end of a trace, read without the rest, is what the whole trace ends with."""

import contextlib

import pytest

from agcon.home import Home
from agcon.host.recording.journal import Journal
from agcon.host.recording.today import Today
from agcon.host.tracing.traces import Traces
from agcon.model.trace import Trace
from agcon.protocol.traces import ReadTrace
from agcon.store import ledger, log, schema
from tests.trace.story import Story


def work(story, turns, rounds):
    for _ in range(turns):
        story.begin()
        for _ in range(rounds):
            story.call()
            story.finish(story.propose(owned=False))
        story.end()
    return story


@pytest.fixture
async def stored(tmp_path):
    """Gives a way to read the trace of a story."""
    database = Home.under(tmp_path).database
    journal, traces = Journal(database, print, Today()), Traces(database, None)

    async def store(story):
        with contextlib.closing(schema.connect(database)) as db:
            ledger.refresh(db)
            log.append(db, log.Batch(story.log))
        await journal.open()
        live = await journal.load(story.id)
        return lambda **asked: traces.answer(live, ReadTrace(conversation=story.id, **asked))

    yield store
    await journal.close()
    await traces.reader.close()


@pytest.mark.parametrize(("turns", "rounds"), [(100, 3), (1, 300)])
async def test_the_newest_are_exact_and_few_are_held(stored, turns, rounds):
    story = work(Story(), turns, rounds)
    read, whole = await stored(story), Trace.replay(story.log)

    page = await read(newest=10)
    assert (list(page.spans), page.earlier) == (whole.newest(0, 10)[0], True)
    assert page.total < 30
    (turn,) = (span for span in page.spans if span.name == f"turn {turns}")
    assert turn.tokens.input == 100 * rounds

    later = await read(newest=10, after=page.cursor)
    assert (later.spans, later.earlier) == ((), False)
    assert len((await read(newest=100)).spans) >= 100
    assert {span.id: span for span in (await read()).spans} == whole.spans


async def test_a_short_trace_leaves_nothing_out(stored):
    story = work(Story(), 2, 2)
    page = await (await stored(story))(newest=300)
    assert {span.id: span for span in page.spans} == Trace.replay(story.log).spans
    assert not page.earlier


async def test_a_child_of_a_skipped_turn_still_hangs_under_its_call(stored):
    story = Story()
    story.begin()
    call, child = story.delegate("child")
    child.end()
    story.finish(call)
    story.end()
    work(story, 20, 2)
    work(child, 1, 1)

    page = await (await stored(story))(newest=5)
    assert next(span for span in page.spans if span.id == child.execution).parent == call
