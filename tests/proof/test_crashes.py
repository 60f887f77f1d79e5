"""A sample of the crash harness, and proof that each of its checks can fail."""

import asyncio
import itertools
import random
from dataclasses import replace
from decimal import Decimal

import pytest

from agcon.model import events as ev
from proof.crashes import jobs
from proof.crashes.__main__ import main
from proof.crashes.aims import BOUNDARIES, RECOVERY, SIDES, Aim, aims
from proof.crashes.audit import audit
from proof.crashes.ledger import ALLOWED, CAP, FREE, RAN, WAIVED
from proof.crashes.nursery import nursery
from proof.crashes.report import Report
from proof.crashes.rounds import Round, Terms

SAMPLE = [
    Aim("host", "before", "tool_started"),
    Aim("host", "after", "tool_started"),
    Aim("worker", "after", "tool_started"),
    Aim("host", "before", "tool_ended"),
    Aim("host", "before", "item_settled"),
    Aim("host", "after", "item_settled"),
    Aim("host", "after", "message_queued"),
    Aim("host", "before", "handed_off"),
    Aim("host", "after", "handed_off"),
    Aim("host", "before", "model_call_ended"),
    Aim("worker", "after", "model_call_started"),
    Aim("host", "before", RECOVERY),
    Aim("console", "before", "conversation_created"),
]


@pytest.fixture(scope="module")
def play(tmp_path_factory):
    with nursery() as forks:
        yield lambda planned, terms: asyncio.run(
            Round(forks, tmp_path_factory.mktemp("round"), terms).play(planned)
        )


@pytest.fixture(scope="module")
def sample(play):
    return play(SAMPLE, Terms("sample"))


def test_no_promise_is_broken_by_kills_at_the_boundaries_that_matter_most(sample):
    assert sample.faults == []
    assert [kill.aim for kill in sample.kills] == SAMPLE


def test_the_report_counts_where_kills_landed_and_on_what(sample):
    report = Report()
    report.add(sample)
    assert "| tool_started | 1 / 1 | 0 / 1 | 0 / 0 |" in str(report)
    assert "| host | 10 | 0 |" in str(report)
    assert report.work["Effects"] > 0
    assert report.work["Model calls shown as unknown"] >= 2
    assert report.work["Handoffs"] > 0


def test_the_command_plays_a_seeded_sample(capsys):
    status = main(["--kills", "10", "--seed", "1"])
    printed = capsys.readouterr().out
    assert status == 0, printed
    assert "| all | 10 |" in printed


@pytest.mark.parametrize("journal", [True, False])
def test_with_the_journal_off_an_effect_is_repeated(play, journal):
    """With this seed, the first job begins with one command, which the operator allows."""
    terms = Terms("33", conversations=1, journal=journal)
    faults = play([Aim("host", "after", "tool_ended")], terms).faults
    if journal:
        assert faults == []
    else:
        assert ("once", "j1/0.0 happened 2 times.") in faults


def test_a_thousand_kills_meet_both_sides_of_every_boundary_several_times():
    planned = list(itertools.islice(aims(random.Random(1)), 1_000))
    for victim, side, event in itertools.product(("host", "worker"), SIDES, BOUNDARIES):
        assert planned.count(Aim(victim, side, event)) >= 5


def test_the_path_of_the_ledger_is_not_taken_for_an_effect():
    command = 'echo "ran j5.2.1/1.0edited" >> /tmp/agcon-crashes-j71nysqe/ledger'
    assert jobs.EFFECT.findall(command) == ["j5.2.1/1.0edited"]


def without_events(kind):
    return lambda e: {"records": [r for r in e.records if not isinstance(r.event, kind)]}


def without_lines(*words):
    return lambda e: {"ledger": [line for line in e.ledger if line.word not in words]}


def with_requests(**changes):
    return lambda e: {"requests": [replace(request, **changes) for request in e.requests]}


def with_total(**changes):
    return lambda e: {"total": e.total.model_copy(update=changes)}


def with_state(state):
    return lambda e: {"summaries": [s.model_copy(update={"state": state}) for s in e.summaries]}


@pytest.mark.parametrize(
    ("doctor", "promise", "words"),
    [
        (lambda e: {"ledger": e.ledger + e.lines(RAN) * 3}, "once", "times"),
        (without_events(ev.ToolStarted), "once", "its start is not in the log"),
        (without_lines(ALLOWED, FREE), "approval", "before anyone allowed it"),
        (lambda e: {"ledger": e.lines(RAN) + e.lines(ALLOWED)}, "approval", "before anyone"),
        (without_events(ev.MessageQueued), "messages", "Stored: 0. Heard: 1."),
        (with_requests(heard=""), "messages", "Stored: 1. Heard: 0."),
        (without_events(ev.ItemSettled), "decisions", "is stored 0 times"),
        (lambda e: {"said": e.said * 2}, "decisions", "came back"),
        (without_lines(RAN, WAIVED), "decisions", "never happened"),
        (lambda _: {"owners_killed": 0}, "owners", "lost its owner"),
        (with_state("running"), "owners", "still running"),
        (without_events(ev.HandedOff), "handoffs", "not those of the switches"),
        (with_requests(agent=jobs.LEAD, holder=jobs.AIDE), "handoffs", "gives it to aide"),
        (with_requests(served=False), "spend", "the server sent less often"),
        (without_events(ev.ModelCallEnded), "spend", "was used, and not charged"),
        (without_events(ev.ModelCallEnded), "spend", "shows 0 as unknown"),
        (without_events(ev.ExecutionLost), "spend", "more calls of unknown cost"),
        (with_total(unmetered_calls=0), "spend", "unmetered_calls of 0"),
        (with_total(cost_usd=Decimal(0)), "spend", "cost_usd of 0"),
        (without_lines(CAP), "caps", "under a cap of 3"),
        (with_state("failed"), "progress", "is failed"),
        (lambda _: {"host_log": "Traceback"}, "progress", "The host logged"),
    ],
)
def test_evidence_of_a_broken_promise_is_noticed(sample, doctor, promise, words):
    faults = audit(replace(sample.evidence, **doctor(sample.evidence)))
    assert any(fault.promise == promise and words in fault.text for fault in faults), faults
