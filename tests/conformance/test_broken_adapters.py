"""Every scenario fails on an adapter with the matching fault, and for the right reason."""

import traceback
from contextlib import closing

import pytest

from agcon.sdk import commands
from agcon_conformance.scenarios import SCENARIOS
from agcon_conformance.stage import Stage
from agcon_conformance.trial import Trial
from agcon_conformance.waiting import is_alive, until
from tests.conformance.plugins import Installed

# The fault, and the line of the scenario that has to catch it.
FAULTS = {
    "plain_answer": ("AnswersWithTheLastChunk", "assert done.answer == answer"),
    "preamble_then_answer": ("AnswersWithAllItSaid", "assert done.answer == answer"),
    "tool_only_turn": ("FallsBackOnThePreamble", "assert not done.answer"),
    "usage_over_two_turns": ("ReportsRunningTotals", "assert tokens =="),
    "repaired_history": ("KeepsItsOwnHistory", "assert heard =="),
    "refused_request": ("TakesAFailureForAnAnswer", 'expect_item("failed"'),
    "allow": ("AsksOnlyOnce", "second = trial.expect_item"),
    "deny": ("RunsADeniedCall", '([], ["denied"])'),
    "edit": ("ClaimsToEdit", 'trial.effects == ["other"]'),
    "steer_or_queue": ("ClaimsToSteer", 'expect_answer("Staging it is.")'),
    "stop_a_command": ("LeavesTheCommandRunning", '"the command to end"'),
    "stop_a_stream": ("RetriesWhenStopped", "len(trial.model.requests) == 1"),
    "call_cap": ("AsksForOneModelCall", 'expect_item("budget")'),
    "token_cap": ("ReportsNoTokensAsZero", 'expect_item("budget")'),
    "money_cap": ("ReportsThatItIsFree", 'expect_item("budget")'),
    "handoff_in": ("IgnoresOtherAgents", "assert trial.heard(words)"),
    "handoff_out": ("KeepsOutputToItself", "assert trial.heard(words, peer)"),
    "proposed_handoff": ("ClaimsToProposeHandoffs", 'expect_item("handoff")'),
    "runtime_killed": ("StartsWithoutRecording", '== ["unknown_outcome"'),
    "host_killed": ("ForgetsResultsOnResume", 'trial.heard("did-one")'),
}
# A declared lack is tested too, so that declaring one is no way round a scenario.
MORE_FAULTS = [
    ("preamble_then_answer", "ClaimsToHideCalls", 'expect_outcomes("ok")'),
    ("allow", "ClaimsToHideCalls", "assert trial.can.notice"),
    ("runtime_killed", "RerunsASettledCall", "assert not trial.endless_commands()"),
]
BY_NAME = {scenario.__name__: scenario for scenario in SCENARIOS}


class BrokenSubject(Installed):
    def agent(self):
        return super().agent() | {"runtime": "broken"}

    def entry_points(self):
        return {"broken": "broken_adapters:Broken"}


class Faulty(Trial):
    fault = "Fault"

    def configure(self, approval="auto", **keys):
        super().configure(approval, **{"fault": self.fault} | keys)

    def until(self, condition, what):
        """The only wait that a fault here makes endless."""
        if what == "the command to end":
            until(condition, what, seconds=0.5)
        super().until(condition, what)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("stage"), BrokenSubject)) as stage:
        yield stage


@pytest.mark.parametrize(
    ("scenario", "fault", "check"), [*((one, *FAULTS[one]) for one in BY_NAME), *MORE_FAULTS]
)
def test_the_scenario_catches_its_fault(stage, scenario, fault, check, monkeypatch):
    monkeypatch.setattr(Faulty, "fault", fault)

    with closing(Faulty(stage)) as trial, pytest.raises(AssertionError) as failure:
        BY_NAME[scenario](trial)

    assert check in "".join(traceback.format_tb(failure.tb)), failure.value


def test_a_runtime_that_declares_reruns_is_resumed_only_by_force(stage, monkeypatch):
    monkeypatch.setattr(Faulty, "fault", "WarnsOfReruns")

    with closing(Faulty(stage)) as trial:
        BY_NAME["refused_request"](trial)
        assert trial.effects == ["one"]


def test_what_only_degrades_warns_once_in_each_conversation(stage):
    with closing(Faulty(stage)) as trial:
        trial.configure(fault="NotesTwice", caution="It ignores effort.")
        for answer in ("One.", "Two.", "Three."):
            trial.say(answer)
        trial.run("First.")
        host = stage.host()
        stage.call(commands.Shutdown(mode="force"))
        until(lambda: not is_alive(host), "the host to exit")

        trial.send("Second.")

        trial.expect_answer("Two.")
        assert trial.warnings() == ["It ignores effort.", "Slow."]
        trial.run("Another conversation.")
        assert trial.warnings() == ["It ignores effort.", "Slow."]
