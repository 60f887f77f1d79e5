"""Turns that nobody interferes with."""

import pytest

from agcon.sdk import ConflictError, Decision, Repair, Tokens, commands
from agcon_conformance.trial import Trial


def plain_answer(trial: Trial) -> None:
    trial.say("All is ", "well.")

    trial.start("How is the queue?")

    trial.expect_answer("All is well.")
    assert trial.texts() == ["All is well."]
    assert (len(trial.model.requests), trial.heard("How is the queue?")) == (1, 1)


def preamble_then_answer(trial: Trial) -> None:
    trial.say("Looking first.", trial.effect("one"))
    trial.say("Found it.")

    trial.start("Look.")

    trial.expect_answer("Found it.")
    assert trial.texts() == ["Looking first.", "Found it."]
    assert trial.effects == ["one"]
    trial.expect_outcomes("ok")
    assert all(tool.result and "did-one" in tool.result.output for tool in trial.tools())
    assert trial.heard("did-one")


def tool_only_turn(trial: Trial) -> None:
    """The model says nothing after its call. What it said before is not the answer."""
    trial.say("Looking first.", trial.effect("one"))
    trial.say()

    done = trial.run("Look.")

    assert (done.state, done.error, done.inbox) == ("completed", None, ())
    assert not done.answer
    assert (trial.texts(), trial.effects) == (["Looking first."], ["one"])


def usage_over_two_turns(trial: Trial) -> None:
    """Each figure is exact. Only one that the runtime takes no cap on may be unknown."""
    trial.say(trial.effect("one"), tokens=Tokens(input=1000, cached=400, output=20))
    trial.say("First answer.", tokens=Tokens(input=1100, cached=1000, output=7))
    trial.say("Second answer.", tokens=Tokens(input=1300, cached=0, output=50))
    trial.start("First question.")
    trial.expect_answer("First answer.")

    trial.send("Second question.")

    usage = trial.expect_answer("Second answer.").usage
    assert (trial.heard("First question."), trial.heard("First answer.")) == (1, 1)
    tokens = (usage.input_tokens, usage.cached_tokens, usage.output_tokens)
    if "tokens" in trial.can.caps or usage.input_tokens is not None:
        assert tokens == (3400, 1400, 77)
    if "model_calls" in trial.can.caps or usage.model_calls is not None:
        assert usage.model_calls == 3
    assert usage.cost_usd != 0, "A cost that is not known is None."


def repaired_history(trial: Trial) -> None:
    """With `reads_history` the model hears the repair. Otherwise the repair is refused."""
    trial.say("It is the cache.")
    trial.say("Agreed.")
    trial.start("What is slow?")
    trial.expect_answer("It is the cache.")
    edit = Repair(kind="edit", entry=trial.blocks()[0].id, text="It is the index.")
    repair = commands.RepairHistory(conversation=trial.id, repair=edit)

    if trial.can.reads_history:
        trial.stage.call(repair)
    else:
        with pytest.raises(ConflictError, match="its own history"):
            trial.stage.call(repair)

    trial.send("Are you sure?")
    trial.expect_answer("Agreed.")
    heard = (trial.heard("It is the cache."), trial.heard("It is the index."))
    assert heard == ((0, 1) if trial.can.reads_history else (1, 0))


def refused_request(trial: Trial) -> None:
    """A 400 is a failure in the provider's words, and resuming repeats nothing."""
    trial.say(trial.effect("one"))
    trial.model.script(trial.subject.refusal("The model is unwell"))
    trial.say("Better now.")

    trial.start("Try it once.")

    item = trial.expect_item("failed", state="failed")
    failed = trial.show()
    assert "The model is unwell" in (failed.error or "")
    assert failed.answer is None
    trial.go_on(item, Decision(action="resume"), at_risk="one" if trial.can.reruns else None)
    trial.expect_answer("Better now.")
    assert trial.effects == ["one"]
    assert trial.heard("Try it once.")
