"""Setting a conversation's caps, and raising one that was reached."""

from decimal import Decimal

from pydantic import ValidationError

from agcon.model.errors import UsageError
from agcon.model.inbox import Decision, Item
from agcon.model.summary import Summary
from agcon.model.usage import CapName, Caps, exact_time, usage_in_words
from agcon.protocol import commands as c
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.form import Form
from agcon.ui.paint.pieces import BLANK, plain

_FIELDS: dict[CapName, tuple[str, str]] = {
    "usd": ("Dollars", "an amount such as 2.50"),
    "tokens": ("Tokens", "a whole number"),
    "model_calls": ("Model calls", "a whole number"),
    "working_time": ("Working time", "a time such as 30m or 1h30m"),
}


async def set_caps(context: Context, item: Item | None = None) -> None:
    """For a budget item, each cap that was reached is offered at twice what has been spent."""
    summary = context.summary
    reached = item.caps if item else ()
    own = all(use.conversation == summary.id for use in reached)
    before = {name: _typed(name, cap) for name, cap in summary.budget.limits().items() if own}
    offered = before | {use.name: _typed(use.name, max(use.spent, use.cap) * 2) for use in reached}

    async def apply(typed: dict[str, str]) -> Summary:
        values = {name: typed[label].strip() for name, (label, _) in _FIELDS.items()}
        if any(before.get(name) and not value for name, value in values.items()):
            raise UsageError("A cap cannot be removed. Give it a high figure instead.")
        caps = _caps({n: value for n, value in values.items() if value != before.get(n, "")})
        if item:
            return await context.settle(item, Decision(action="raise", caps=caps))
        return await context.desk.change(c.SetBudget(conversation=summary.id, caps=caps))

    spent = item.title if item else f"Spent so far: {usage_in_words(summary.usage)}"
    about = [*plain(spent), *plain("Give new caps, not increments.", "muted"), BLANK]
    fields = {label: offered.get(name, "") for name, (label, _) in _FIELDS.items()}
    title = "Today's caps" if any(use.scope == "day" for use in reached) else "Caps"
    first = _FIELDS[reached[0].name][0] if reached else None
    await context.ask(Form(title, about, fields, "raise" if item else "set", apply, first))


def _typed(name: CapName, amount: Decimal | int) -> str:
    if name == "working_time":
        return exact_time(int(amount))
    return f"{Decimal(amount).normalize():f}"


def _caps(values: dict[CapName, str]) -> Caps:
    if not values:
        raise UsageError("No cap has changed.")
    try:
        return Caps.model_validate(values)
    except ValidationError as error:
        label, form = next(_FIELDS[n] for n in values if n == error.errors()[0]["loc"][0])
        raise UsageError(f"{label} takes {form}.") from None
