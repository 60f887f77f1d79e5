"""The operator steps into a running turn."""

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
    gate.set()
    _expect_to_go_on(trial)
    assert trial.effects == []


def _expect_cancelled(trial: Trial) -> None:
    stopped = trial.rest()
    assert (stopped.state, stopped.answer, stopped.inbox) == ("cancelled", None, ())
    assert len(trial.model.requests) == 1


def _expect_to_go_on(trial: Trial) -> None:
    trial.say("Still here.")
    trial.send("Are you there?")
    trial.expect_answer("Still here.")
    assert trial.heard("Are you there?") == 1
