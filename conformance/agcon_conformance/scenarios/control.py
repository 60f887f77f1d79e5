"""The operator steps into a running turn."""

from collections.abc import Callable

import pytest

from agcon.sdk import ConflictError, commands
from agcon_conformance.steps import Gate
from agcon_conformance.trial import Trial


def steer_or_queue(trial: Trial) -> None:
    """With `steers` a message joins the running turn. Otherwise it starts the next one."""
    gate, release = Gate(), trial.workspace / "release"
    wait = f"until [ -e '{release}' ]; do sleep 0.05; done"
    trial.say("Starting.", gate, trial.subject.shell(f"{trial.command('one')}; {wait}"))
    if not trial.can.steers:
        trial.say("First answer.")
    trial.say("Staging it is.")
    trial.start("Deploy.")
    trial.reach(gate)

    trial.send("Use staging")

    try:
        if not trial.can.steers:
            assert [message.text for message in trial.show().queued] == ["Use staging"]
        gate.set()
        trial.until(lambda: trial.effects or trial.show().at_rest, "the command to start")
    finally:
        release.touch()
    done = trial.expect_answer("Staging it is.")
    assert (trial.heard("Use staging"), done.queued, trial.effects) == (1, (), ["one"])
    assert len(trial.model.requests) == (2 if trial.can.steers else 3)


def stop_a_command(trial: Trial) -> None:
    trial.say(trial.endless_effect("one"))
    trial.start("Wait for ever.")
    trial.reach_endless_command()
    if not trial.can.hides_calls:
        trial.until(trial.tools, "the call to show")  # Some runtimes tell of it after it has begun.

    trial.stop()

    _expect_cancelled(trial)
    assert trial.outcomes() in ([[]] if trial.can.hides_calls else [["cancelled"], ["unknown"]])
    if trial.can.only_hangs_up:
        _expect_to_work_on(trial, trial.end_endless_commands)
        return
    trial.until(lambda: not trial.endless_commands(), "the command to end")
    _expect_to_go_on(trial)
    assert trial.effects == ["one"]


def stop_a_stream(trial: Trial) -> None:
    """Stop does not wait for the model, and the rest of its reply has no effect."""
    gate = Gate()
    trial.say("Half a thought", gate, trial.effect("late"))
    trial.start("Think.")
    trial.reach(gate)

    trial.stop()

    _expect_cancelled(trial)
    if trial.can.only_hangs_up:
        _expect_to_work_on(trial, gate.set)
        return
    gate.set()
    _expect_to_go_on(trial)
    assert trial.effects == []


def _expect_cancelled(trial: Trial) -> None:
    stopped = trial.rest()
    assert (stopped.state, stopped.answer, stopped.inbox) == ("cancelled", None, ())
    assert len(trial.model.requests) == 1


def _expect_to_work_on(trial: Trial, release: Callable[[], object]) -> None:
    """The operator is warned, and nothing that the server does later reaches the conversation."""
    assert any("only hung up" in warning for warning in trial.warnings())
    trial.say("Unheard.")
    release()
    trial.until(lambda: len(trial.model.requests) == 2, "the server to work on")
    assert (trial.show().state, "Unheard." in trial.texts()) == ("cancelled", False)


def _expect_to_go_on(trial: Trial) -> None:
    trial.say("Still here.")
    if trial.can.reruns_before_message:
        _expect_to_be_asked_first(trial)
        return
    trial.send("Are you there?")
    trial.expect_answer("Still here.")
    assert trial.heard("Are you there?") == 1


def _expect_to_be_asked_first(trial: Trial) -> None:
    """The broken turn goes on first, and takes a reply of its own."""
    trial.say("Still here.")
    if trial.effects and not trial.can.hides_calls:
        with pytest.raises(ConflictError, match="echo one"):
            trial.send("Are you there?")
    trial.stage.call(commands.Resume(conversation=trial.id, note="Are you there?", force=True))
    trial.expect_answer("Still here.")
    assert trial.heard("Are you there?") == 1
