from decimal import Decimal

import pytest

from agcon.host.acting import forks
from agcon.model import events as ev
from agcon.model.spans import waterfall
from agcon.model.trace import Trace
from tests.trace.story import Story


def spans(story):
    return Trace.replay(story.log).spans


def shape(story):
    return [(depth, s.kind, s.status) for depth, s in waterfall(spans(story).values())]


def of_kind(story, kind):
    return [span for span in spans(story).values() if span.kind == kind]


@pytest.fixture
def story():
    story = Story()
    story.begin("Why did\nerrors jump?")
    return story


@pytest.mark.parametrize("owned", [True, False])
def test_the_wait_for_an_approval_is_not_part_of_the_tools_time(story, owned):
    tool = story.propose(owned=owned)
    item = story.ask(tool)
    story.pause()
    assert {span.status for span in spans(story).values()} == {"waiting"}

    story.settle(item, after=600)
    story.resume()
    story.add(ev.ToolStarted(id=tool))
    story.finish(tool, after=2)

    found = spans(story)
    assert (found[item].seconds(0), found[item].about) == (600, tool)
    assert (found[tool].seconds(0), found[tool].status) == (2, "ok")
    assert found[story.execution].title == "Why did errors jump?"


def test_a_call_that_a_runtime_holds_waits_and_then_runs(story):
    tool = story.propose(owned=False)
    assert spans(story)[tool].status == "running"
    item = story.ask(tool, held=True)
    assert {span.status for span in spans(story).values()} == {"waiting"}

    story.settle(item, after=60)
    assert spans(story)[story.execution].status == "running"
    story.finish(tool, after=3)

    assert spans(story)[tool].seconds(0) == 3


def test_a_denied_call_took_no_time_and_a_failed_one_says_why(story):
    denied, failed = story.propose(), story.propose()
    story.finish(denied, "denied", after=500)
    story.add(ev.ToolStarted(id=failed))
    story.finish(failed, "error", "\x1b[2Jno such file\n" + "x" * 9_000)

    found = spans(story)
    assert (found[denied].status, found[denied].seconds(0)) == ("denied", 0)
    assert found[failed].error.startswith("no such file x")
    assert len(found[failed].error) == 200


def test_what_a_dead_owner_left_open_ends_when_it_was_last_seen(story):
    tool = story.propose()
    story.add(ev.ToolStarted(id=tool))
    call = story.add(ev.ModelCallStarted(model="m"))
    seen = story.now

    story.lose(after=3_600)
    story.add(ev.ModelCallEnded(id=call, error="The host ended."))

    assert shape(story) == [
        (0, "execution", "lost"),
        (1, "agent", "lost"),
        (2, "tool", "lost"),
        (2, "model_call", "lost"),
        (2, "gap", "waiting"),
    ]
    assert {span.end for span in spans(story).values() if span.kind != "gap"} == {seen}


def test_a_resumed_execution_is_one_span_with_its_gap(story):
    story.call()
    seen = story.now
    story.lose(after=100)
    story.resume(after=20)
    story.call()
    story.end()

    (execution,), (gap,) = of_kind(story, "execution"), of_kind(story, "gap")
    assert (execution.status, execution.error, execution.end) == ("ok", None, story.now)
    (agent,) = of_kind(story, "agent")
    assert (gap.parent, gap.start, gap.seconds(0)) == (agent.id, seen, 120)


def test_resuming_after_a_failure_shows_a_gap_too(story):
    story.call()
    story.end("failed", error="HTTP 500")
    assert spans(story)[story.execution].error == "HTTP 500"

    story.resume(after=30)

    assert [gap.seconds(0) for gap in of_kind(story, "gap")] == [30]
    assert (spans(story)[story.execution].end, spans(story)[story.execution].error) == (None, None)


def test_a_wait_for_a_timer_is_a_span(story):
    story.pause(resume_at=story.now + 50)
    story.resume(after=50)

    assert [(wait.name, wait.seconds(0)) for wait in of_kind(story, "wait")] == [("timer", 50)]


def test_a_parent_runs_only_while_a_descendant_does(story):
    call, child = story.delegate("child")
    story.pause()
    _, grandchild = child.delegate("grandchild")
    child.pause()
    grandchild.add(ev.ModelCallStarted(model="m"))
    assert {span.status for span in spans(story).values()} == {"running"}
    assert spans(story)[child.execution].parent == call

    grandchild.lose(after=10)
    assert "running" not in {span.status for span in spans(story).values()}

    grandchild.resume()
    assert spans(story)[story.execution].status == "running"


def test_spend_adds_up_through_the_spans_above_a_call(story):
    story.call(tokens=100, cost="0.1")
    call, child = story.delegate("child")
    child.call(tokens=300, cost="0.2")
    unmetered = child.call(tokens=None, cost=None, inferred=True)

    found = spans(story)
    assert (found[call].tokens.input, found[call].cost) == (300, Decimal("0.2"))
    assert (found[story.execution].tokens.input, found[story.execution].cost) == (
        400,
        Decimal("0.3"),
    )
    assert (found[unmetered].tokens, found[unmetered].cost) == (None, None)
    assert found[unmetered].inferred


def test_a_handoff_ends_one_agents_span_and_begins_the_next(story):
    story.call()
    handoff = story.add(ev.HandedOff(source="a", target="b", fingerprint="f"))
    story.call()

    first, second = of_kind(story, "agent")
    assert (first.name, first.status, second.name, second.status) == ("a", "ok", "b", "running")
    assert first.end == spans(story)[handoff].start == second.start


def test_nothing_that_a_fork_inherits_looks_as_if_it_ran_there(story):
    story.call()
    story.add(ev.ToolStarted(id=story.propose()))
    story.add(ev.ModelCallStarted(model="m"))
    copied = {"conversation": "fork", "inherited": True}
    inherited = enumerate(forks.inheritance(story.log, None), 1)
    fork = Story("fork", log=[r.model_copy(update=copied | {"seq": n}) for n, r in inherited])

    assert all(span.inherited and span.end for span in spans(fork).values())
    assert spans(fork)[story.execution].status == "unknown"

    fork.begin()
    own = fork.call()
    assert not spans(fork)[own].inherited


@pytest.mark.parametrize("limit", [1, 3, 1_000])
def test_following_by_cursor_gives_what_one_reading_does(story, limit):
    story.call()
    call, child = story.delegate("child")
    story.pause()
    child.call()
    child.lose(after=5)
    child.resume()
    child.end()
    story.finish(call)
    story.resume()
    story.end()

    trace, cursor, seen = Trace(), 0, {}
    for record in story.log:
        trace.apply(record)
        trace.apply(record)
        more = True
        while more:
            changed, cursor, more = trace.since(cursor, limit)
            seen |= {span.id: span for span in changed}
        assert seen == trace.spans

    assert seen == spans(story)


def test_only_what_changed_is_read_again(story):
    for _ in range(50):
        story.call()
    cursor = len(story.log)
    tool = story.propose()

    trace = Trace.replay(story.log)

    assert [span.id for span in trace.since(cursor, 1_000).spans] == [tool]
    assert trace.since(trace.cursor, 1_000) == ([], trace.cursor, False)
