import contextlib
import datetime as dt
from decimal import Decimal

import pytest
from pydantic import ValidationError

from agcon.host.agents.prices import believable
from agcon.model import events as ev
from agcon.model.agents import Capabilities
from agcon.model.conversation import Conversation
from agcon.model.days import Calendar
from agcon.model.spending import Burn, why_soft
from agcon.model.usage import Caps, Tokens, Usage
from agcon.store import ledger, log, schema, snapshots, sums
from agcon.store.reports import Report
from tests.trace.story import Story

BERLIN = Calendar("Europe/Berlin")


def worked(story):
    return Conversation.replay(story.records).clock.seconds(story.now)


@pytest.fixture
def story():
    story = Story()
    story.begin()
    return story


@pytest.fixture
def stored(tmp_path):
    """Puts a story's log into a database, and builds the ledger from it."""
    with contextlib.closing(schema.connect(tmp_path / "log.sqlite")) as db:

        def store(story):
            ledger.refresh(db)
            log.append(db, log.Batch(records=story.log))
            db.execute("DELETE FROM meta")
            snapshots.refresh(db)
            ledger.refresh(db)
            return db

        yield store


def rows(db, by, scope=None, calendar=BERLIN):
    report = Report(db, scope or sums.Scope(), by, calendar)
    report.add_up(0)
    return {row.key: row.usage for row in report.rows(None)}


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        (90, 90),
        ("90", 90),
        ("45s", 45),
        ("30m", 1_800),
        ("1h 30m", 5_400),
        ("1.5H", 5_400),
        (0.2, 1),
    ],
)
def test_a_time_is_read_in_any_usual_form(given, seconds):
    assert Caps(working_time=given).working_time == seconds


@pytest.mark.parametrize(
    "given", ["", "soon", "-5m", "1.2.3h", "h", "9" * 30, True, -1, float("inf")]
)
def test_what_is_no_time_is_refused(given):
    with pytest.raises(ValidationError):
        Caps(working_time=given)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2024-03-31", 23),
        ("Europe/Berlin", "2024-10-27", 25),
        ("America/Havana", "2024-03-10", 23),  # Its midnight does not exist.
        ("America/Havana", "2024-11-03", 25),  # Its midnight comes twice.
        ("Australia/Lord_Howe", "2024-10-06", 23.5),
    ],
)
def test_a_day_is_as_long_as_its_clocks_make_it(zone, day, hours):
    calendar, date = Calendar(zone), dt.date.fromisoformat(day)
    start, end = calendar.start_of(date), calendar.end_of(date)

    assert end - start == hours * 3_600
    assert [seconds for _, seconds in calendar.split(start - 5, end + 7)] == [5, end - start, 7]
    assert calendar.day_of(start - 1) < calendar.day_of(start) == calendar.day_of(end - 1) == date


def test_a_question_that_a_runtime_holds_is_no_working_time(story):
    story.add(ev.ModelCallStarted(model="m", inferred=True), after=9)
    story.settle(story.ask(held=True), after=600)

    assert worked(story) == 10


def test_a_tool_that_runs_beside_an_open_approval_or_a_stall_is_working_time(story):
    running, gated = story.propose(), story.propose()
    story.add(ev.ToolStarted(id=running))
    story.ask(gated)
    story.ask(kind="stalled", held=True)
    story.finish(running, after=95)
    story.add(ev.ExecutionPaused(id=story.execution), after=5_000)

    assert worked(story) == 100


def test_a_parent_does_not_work_while_it_waits_for_its_child(story):
    _, child = story.delegate("child")
    child.call(seconds=100)

    assert (worked(story), worked(child)) == (2, 100)


def test_money_adds_up_exactly_and_a_repeated_end_counts_once(story, stored):
    for _ in range(1_000):
        call = story.call(cost="0.1")
    story.add(ev.ModelCallEnded(id=call, cost=Decimal(5)))
    story.end()

    assert str(rows(stored(story), "agent")["a"].cost_usd) == "100.0"


def test_a_negative_report_lowers_no_total():
    end = believable(ev.ModelCallEnded(id="call", tokens=Tokens(input=-1), cost=Decimal(-5)))

    assert (end.tokens, end.cost) == (None, None)


def test_working_time_is_shared_out_by_model_and_by_day(stored):
    story = Story(at=BERLIN.start_of(dt.date(2024, 10, 27)) - 101)
    story.begin()
    story.call("small", seconds=40)
    story.call("large", seconds=26 * 3_600)
    story.call("small", seconds=10)
    story.end()
    db = stored(story)

    assert {key: one.working_s for key, one in rows(db, "model").items()} == {
        "small": 50,
        "large": 26 * 3_600,
    }
    assert {key: (one.model_calls, one.working_s) for key, one in rows(db, "day").items()} == {
        "2024-10-26": (2, 100),
        "2024-10-27": (0, 25 * 3_600),
        "2024-10-28": (1, 3_550),
    }


def test_a_host_that_starts_knows_its_day_in_any_zone(stored):
    day = dt.date(2024, 6, 2)
    story = Story(at=BERLIN.start_of(day) - 61)
    story.begin()
    story.call(cost="1", seconds=120)
    story.call(cost="2", seconds=30)
    story.add(ev.DayBudgetRaised(day=day, caps=Caps(usd=9)), after=0)
    story.add(ev.ModelCallStarted(model="m"), after=0)

    book = sums.day_book(stored(story), 0)

    def today(calendar):
        date = calendar.day_of(story.now)
        usage = book.usage(calendar.start_of(date), calendar.end_of(date), story.now)
        return usage.cost_usd, usage.working_s

    assert (today(BERLIN), today(Calendar("UTC"))) == ((2, 90), (3, 150))
    assert (book.calls_in_flight(BERLIN.start_of(day)), book.raised[day].usd) == (1, 9)


def test_a_childs_spend_goes_to_the_turn_that_delegated_it(story, stored):
    first = story.execution
    story.call(tokens=100)
    call, child = story.delegate("child")
    child.call(tokens=300)
    child.end()
    story.finish(call)
    story.end()
    second = story.begin()
    story.call(tokens=50)
    story.end()
    db = stored(story)

    def tokens(by, *members):
        found = rows(db, by, sums.Scope(members or None))
        return {key: usage.input_tokens for key, usage in found.items()}

    assert tokens("turn") == tokens("turn", "root", "child") == {first: 400, second: 50}
    assert tokens("turn", "child") == {child.execution: 300}
    assert tokens("conversation") == {"root": 450}
    assert tokens("conversation", "root", "child") == {"root": 150, "child": 300}


def test_the_series_is_bounded_and_the_burn_rate_is_the_latest(story, stored):
    for _ in range(500):
        story.call(cost="0.01", seconds=10)
    for _ in range(100):
        story.call(cost="1", seconds=7)
    story.end()
    db = stored(story)

    series = sums.series(db, sums.Scope(["root"]), 1_000, points=20)
    burn = sums.burn(db, sums.Scope(["root"]), story.now + 86_400)

    assert len(series) == 20
    assert [point.usd for point in series] == sorted(point.usd for point in series)
    assert (series[-1].at, series[-1].usd, series[-1].model_calls) == (story.now, 105, 600)
    assert float(burn.usd) == pytest.approx(3_600 / 7, rel=0.01)


def test_agents_side_by_side_burn_working_time_faster_than_the_clock():
    burn = Burn.of(Usage(model_calls=2, cost_usd=None), [(0, 60), (0, 60), (500, 560)])

    assert burn.seconds_to_spend("working_time", Decimal(300)) == 200
    assert burn.seconds_to_spend("model_calls", Decimal(1)) == 60
    assert burn.seconds_to_spend("usd", Decimal(1)) is None


def test_a_cap_is_soft_where_a_runtime_reports_late_or_never():
    exact = Capabilities(gates_model_calls=True, caps={"usd", "tokens"})
    agents = {"ours": exact, "theirs": Capabilities(caps={"tokens"})}

    assert why_soft("usd", Usage(), {"ours": exact}) is None
    assert why_soft("usd", Usage(), agents).startswith("theirs does not report cost")
    for name in ("tokens", "working_time"):
        assert why_soft(name, Usage(), agents) == "theirs is checked only between turns."
