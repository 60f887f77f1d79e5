"""Each cap is set so that the first model call reaches it."""

from agcon.sdk import Caps, Decision
from agcon_conformance.trial import Trial


def call_cap(trial: Trial) -> None:
    _capped(trial, "model_calls", 1, raised=10)


def token_cap(trial: Trial) -> None:
    _capped(trial, "tokens", 500, raised=100_000)


def money_cap(trial: Trial) -> None:
    _capped(trial, "usd", 0.0001, raised=10)


def _capped(trial: Trial, cap: str, limit: float, raised: float) -> None:
    if cap not in trial.can.caps:
        trial.expect_refusal(cap, budget={cap: limit})
        return
    trial.configure(budget={cap: limit})
    trial.say(trial.effect("one"))
    if not trial.can.gates_model_calls:
        trial.say("First answer.")
    trial.say("Last answer.")

    trial.start("Spend.")

    if not trial.can.gates_model_calls:  # The cap is soft: it holds back the next turn.
        spent = trial.expect_answer("First answer.").usage
        trial.send("Spend more.")
        if cap == "usd" and spent.cost_usd is None:
            _expect_one_warning(trial)
            return
    item = trial.expect_item("budget")
    assert len(trial.model.requests) == (1 if trial.can.gates_model_calls else 2)
    trial.answer(item, Decision(action="raise", caps=Caps.model_validate({cap: raised})))
    trial.expect_answer("Last answer.")
    assert trial.effects == ["one"]


def _expect_one_warning(trial: Trial) -> None:
    """Whether there is a cost can depend on the program behind the adapter."""
    trial.expect_answer("Last answer.")
    warnings = trial.warnings()
    assert warnings, "The cap counts nothing, and the operator was not told."
    assert len(warnings) == len(set(warnings))
