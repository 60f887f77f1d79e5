"""What work costs, and the caps on it. What is not known is None, never zero."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer

from agcon.model.base import Frozen
from agcon.model.text import counted, dollars

CapName = Literal["usd", "tokens", "model_calls"]
CAP_NAMES: tuple[CapName, ...] = ("usd", "tokens", "model_calls")


def _without_dollar_sign(value: object) -> object:
    return value.strip().removeprefix("$") if isinstance(value, str) else value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


Money = Annotated[
    Decimal,
    BeforeValidator(_without_dollar_sign),
    Field(ge=0, lt=10**12),
    PlainSerializer(float, when_used="json"),
]
"""US dollars: exact inside, a plain number in JSON. `5`, `"5"` and `"$5"` are all read."""

Count = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=0)]


class Tokens(Frozen):
    """One call's tokens. `input` includes both kinds of cached, `output` includes reasoning."""

    input: int = 0
    cached: int = 0
    cache_written: int = 0
    output: int = 0
    reasoning: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: count + getattr(other, name) for name, count in self})


class Usage(Frozen):
    """Totals as scripts see them: the sum of what is known, and None when nothing is."""

    model_calls: int | None = 0
    unmetered_calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    reasoning_tokens: int | None = 0
    cost_usd: Money | None = Decimal(0)


class Tally(Frozen):
    """A sum of calls, which remembers how many of them each figure covers."""

    calls: int = 0
    inferred: int = 0
    """Calls that stand for a whole turn of a runtime that hides its real ones."""
    metered: int = 0
    priced: int = 0
    tokens: Tokens = Field(default_factory=Tokens)
    cost: Decimal = Decimal(0)

    @classmethod
    def of_call(cls, tokens: Tokens | None, cost: Decimal | None, *, inferred: bool) -> Self:
        return cls(
            calls=1,
            inferred=int(inferred),
            metered=int(tokens is not None),
            priced=int(cost is not None),
            tokens=tokens or Tokens(),
            cost=cost or Decimal(0),
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in self})

    def usage(self) -> Usage:
        if not self.calls:
            return Usage()
        return Usage(
            model_calls=self.calls - self.inferred or None,
            unmetered_calls=self.calls - self.metered,
            unpriced_calls=self.calls - self.priced,
            input_tokens=self.tokens.input if self.metered else None,
            cached_tokens=self.tokens.cached if self.metered else None,
            output_tokens=self.tokens.output if self.metered else None,
            reasoning_tokens=self.tokens.reasoning if self.metered else None,
            cost_usd=self.cost if self.priced else None,
        )


class Caps(Frozen):
    model_config = ConfigDict(extra="forbid")

    usd: Money | None = None
    tokens: Count | None = None
    model_calls: Count | None = None

    def limits(self) -> dict[CapName, Decimal | int]:
        """The caps that are set."""
        return {name: cap for name in CAP_NAMES if (cap := getattr(self, name)) is not None}

    def overridden_by(self, other: "Caps") -> "Caps":
        return Caps.model_validate(self.limits() | other.limits())

    def tightened_by(self, other: "Caps") -> "Caps":
        mine = self.limits()
        theirs = {name: min(cap, mine.get(name, cap)) for name, cap in other.limits().items()}
        return Caps.model_validate(mine | theirs)

    def reached(self, usage: Usage) -> list[CapName]:
        return [name for name, cap in self.limits().items() if spent(usage, name) >= cap]


def spent(usage: Usage, name: CapName) -> Decimal | int:
    """What is known to have been spent against one cap."""
    match name:
        case "usd":
            return usage.cost_usd or Decimal(0)
        case "tokens":
            return (usage.input_tokens or 0) + (usage.output_tokens or 0)
        case "model_calls":
            return usage.model_calls or 0


def spent_of_cap(usage: Usage, name: CapName, cap: Decimal | int) -> str:
    """For example "$0.31 of $2.00" or "12 of 50 model calls"."""
    if name == "usd":
        return f"{dollars(usage.cost_usd)} of {dollars(Decimal(cap))}"
    return f"{spent(usage, name):,} of {cap:,} {name.replace('_', ' ')}"


def usage_in_words(usage: Usage) -> str:
    """One line that says what is known, and how much is not."""
    parts = [] if usage.model_calls is None else [counted(usage.model_calls, "model call")]
    if usage.input_tokens is not None:
        parts.append(counted(int(spent(usage, "tokens")), "token"))
    parts.append("cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd))
    if usage.unmetered_calls:
        parts.append(f"{usage.unmetered_calls} unmetered")
    return ", ".join(parts)
