"""A call that waits for the operator."""

import pytest

from agcon.sdk import AgconError, Decision, Item
from agcon_conformance.trial import Trial


def allow(trial: Trial) -> None:
    """An approval covers one call."""
    if _cannot_ask(trial):
        return
    trial.say(trial.effect("one"))
    trial.say(trial.effect("two"))
    trial.say("Both ran.")

    trial.answer(_asked(trial), Decision(action="allow"))

    second = trial.expect_item("approval")
    assert trial.effects == ["one"]
    trial.answer(second, Decision(action="allow"))
    trial.expect_answer("Both ran.")
    assert (trial.effects, trial.outcomes()) == (["one", "two"], ["ok", "ok"])


def deny(trial: Trial) -> None:
    """Nothing runs, and the model hears the reason."""
    if _cannot_ask(trial):
        return
    trial.say(trial.effect("one"))
    trial.say("Leaving it.")
    trial.say("Leaving it.")  # The reason may have to wait for a prompt of its own.

    trial.answer(_asked(trial), Decision(action="deny", text="Deploys are frozen"))

    trial.expect_answer("Leaving it.")
    assert (trial.effects, trial.outcomes()) == ([], ["denied"])
    assert trial.heard("Deploys are frozen")


def edit(trial: Trial) -> None:
    """The operator's arguments run. Without `edits_arguments`, neither theirs nor the model's."""
    if _cannot_ask(trial):
        assert not trial.can.edits_arguments
        return
    trial.say(trial.effect("one"))
    trial.say("It ran.")
    item = _asked(trial)
    arguments = {
        name: value.replace("echo one", "echo other") if isinstance(value, str) else value
        for name, value in (item.arguments or {}).items()
    }
    edited = Decision(action="edit", arguments=arguments)

    if trial.can.edits_arguments:
        trial.answer(item, edited)
        trial.expect_answer("It ran.")
        assert trial.effects == ["other"]
    else:
        assert "edit" not in item.actions
        with pytest.raises(AgconError):
            trial.answer(item, edited)
        assert (trial.expect_item("approval").id, trial.effects) == (item.id, [])


def _cannot_ask(trial: Trial) -> bool:
    if trial.can.hides_calls:
        trial.expect_refusal("approval", approval="ask")
        assert trial.can.notice, "The operator has to be told that its tools run unseen."
    return trial.can.hides_calls


def _asked(trial: Trial) -> Item:
    trial.configure(approval="ask")
    trial.start("Run it.")
    item = trial.expect_item("approval")
    assert "echo one" in str(item.arguments), "The operator has to see what will run."
    assert trial.effects == []
    return item
