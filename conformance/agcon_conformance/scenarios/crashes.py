"""SIGKILL in mid-turn. Nothing goes on by itself, and nothing runs twice unasked."""

import contextlib

import psutil

from agcon.sdk import Decision
from agcon_conformance.steps import Gate
from agcon_conformance.trial import Trial
from agcon_conformance.waiting import is_alive

_OWNERLESS = ("pending", "unknown")


def runtime_killed(trial: Trial) -> None:
    """One call has finished and one is running. The operator says how the second ended."""
    trial.say(trial.effect("one"))
    trial.say(trial.endless_effect("two"))
    trial.say("Recovered.")
    trial.start("Do both steps.")
    trial.reach_endless_command()
    seen = not trial.can.hides_calls
    trial.until(lambda: len(trial.tools()) == 2 * seen, "both calls to be on record")

    _kill(trial, trial.subject.processes(trial.stage.host()))

    lost = trial.rest()
    assert lost.state in _OWNERLESS, lost.error
    assert [item.kind for item in lost.inbox] == ["unknown_outcome" if seen else "interrupted"]
    assert len(trial.model.requests) == 2
    _kill(trial, trial.endless_commands(), expected=False)
    with trial.stage.environment():
        trial.subject.revive()
    settled = Decision(action="done" if seen else "resume", text="I saw it finish")
    trial.go_on(lost.inbox[0], settled)
    trial.until(lambda: trial.endless_commands() or trial.show().at_rest, "it to go on")
    assert not trial.endless_commands(), "It ran the command again."
    trial.expect_answer("Recovered.")
    assert trial.effects == ["one", "two"]
    assert trial.heard("Do both steps.")
    assert trial.heard("I saw it finish")


def host_killed(trial: Trial) -> None:
    """A call has finished and the model is in mid-reply. Remote work may simply go on."""
    gate = Gate()
    trial.say(trial.effect("one"))
    trial.say("Reco", gate, "vered.")
    trial.say("Recovered.")
    trial.start("Do the step.")
    trial.reach(gate)
    if not trial.can.hides_calls:
        trial.until(lambda: trial.outcomes() == ["ok"], "the call's result to be on record")
    host = trial.stage.host()
    children = host.children()

    _kill(trial, [host])

    trial.until(lambda: not any(map(is_alive, children)), "the host's children to end with it")
    trial.stage.host()  # The next one is up before the model goes on.
    gate.set()
    found, starts_over = trial.rest(), trial.can.reruns
    if found.state == "completed":
        assert len(trial.model.requests) == 2, "It went on by itself, with a new request."
    else:
        assert found.state in _OWNERLESS, found.error
        assert [item.kind for item in found.inbox] == ["interrupted"]
        assert len(trial.model.requests) == 2
        trial.go_on(
            found.inbox[0], Decision(action="resume"), at_risk="one" if starts_over else None
        )
    trial.expect_answer("Recovered.")
    assert trial.effects == ["one"]
    trial.expect_outcomes("ok")
    assert trial.heard("Do the step.")
    if not starts_over:
        assert trial.heard("did-one"), "A model that has lost the result would run the call again."


def _kill(trial: Trial, processes: list[psutil.Process], *, expected: bool = True) -> None:
    assert processes or not expected, "The subject found no process of its runtime."
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    trial.until(lambda: not any(map(is_alive, processes)), "the killed processes to end")
