"""What work costs, and the caps on it. What is not known is None, never zero."""

import datetime as dt
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer

from agcon.model.base import ConversationId, Frozen
from agcon.model.text import counted, dollars

CapName = Literal["usd", "tokens", "model_calls", "working_time"]
CAP_NAMES: tuple[CapName, ...] = ("usd", "tokens", "model_calls", "working_time")
WARNING_SHARE = Decimal("0.8")
"""Of a cap. From there on, the operator is warned."""

_TIME = re.compile(r"(?:([\d.]+)d)?(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def _as_an_amount(value: object) -> object:
    if not isinstance(value, str):
        return value
    figure = value.strip().removeprefix("$").lstrip()
    if "," not in figure:
        return figure
    # To much of the world, a bare 1,500 is one and a half.
    if _GROUPED.fullmatch(figure) and ("$" in value or "." in value):
        return figure.replace(",", "")
    raise ValueError("expected an amount such as 1500 or 1.5. A comma can be read two ways")


def _as_a_count(value: object) -> object:
    if isinstance(value, str) and _GROUPED.fullmatch(value.strip()):
        return value.replace(",", "")
    if isinstance(value, str) and "." in value:  # 500.000 would be read as 500.
        raise ValueError("expected a whole number, such as 500000")
    return _not_a_switch(value)


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _in_seconds(value: object) -> object:
    if isinstance(value, float) and 0 < value < math.inf:
        return math.ceil(value)
    if not isinstance(value, str):
        return _not_a_switch(value)
    found = _TIME.fullmatch(value.replace(" ", "").lower())
    if (
        not found
        or not any(found.groups())
        or any(part.count(".") > 1 for part in found.groups(""))
    ):
        raise ValueError("expected seconds, or a time such as 45s, 30m or 1h30m")
    parts = zip(found.groups(""), (86_400, 3_600, 60, 1), strict=True)
    return math.ceil(sum(Decimal(f"0{part}") * unit for part, unit in parts))


def _plain_number(value: Decimal) -> int | float:
    return int(value) if value == int(value) else float(value)


Money = Annotated[
    Decimal,
    BeforeValidator(_as_an_amount),
    Field(ge=0, lt=10**12),
    PlainSerializer(float, when_used="json"),
]
"""US dollars: exact inside, a plain number in JSON. `5`, `"5"` and `"$5"` are all read."""

NOT_A_SWITCH = BeforeValidator(_not_a_switch)
"""Without it, `true` would be read as 1."""

Count = Annotated[int, BeforeValidator(_as_a_count), Field(ge=0)]
TimeLimit = Annotated[int, BeforeValidator(_in_seconds), Field(ge=0, lt=10**9)]
"""Whole seconds. `90`, `"90s"`, `"30m"` and `"1h30m"` are all read."""

Amount = Annotated[Decimal, PlainSerializer(_plain_number, when_used="json")]
"""Dollars, tokens, calls or seconds."""


class Tokens(Frozen):
    """One call's tokens. `input` includes both kinds of cached, `output` includes reasoning."""

    input: int = 0
    cached: int = 0
    cache_written: int = 0
    output: int = 0
    reasoning: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            input=self.input + other.input,
            cached=self.cached + other.cached,
            cache_written=self.cache_written + other.cache_written,
            output=self.output + other.output,
            reasoning=self.reasoning + other.reasoning,
        )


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
    working_s: float | None = None
    """Summed over agents, without the time in which one waited or had no owner."""

    @property
    def fresh_tokens(self) -> int | None:
        """Input that was not read from a cache."""
        if self.input_tokens is None:
            return None
        return max(self.input_tokens - (self.cached_tokens or 0), 0)

    @property
    def tokens(self) -> int | None:
        return None if self.input_tokens is None else self.input_tokens + (self.output_tokens or 0)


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
        if not self.model_fields_set:  # The start of a sum.
            return other
        return Tally(**{name: value + getattr(other, name) for name, value in self})

    def usage(self, working_s: float | None = None) -> Usage:
        working_s = working_s and round(working_s, 3)
        if not self.calls:
            return Usage(working_s=working_s)
        return Usage(
            working_s=working_s,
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
    working_time: TimeLimit | None = None

    def limits(self) -> dict[CapName, Decimal | int]:
        """The caps that are set."""
        return {name: cap for name in CAP_NAMES if (cap := getattr(self, name)) is not None}

    def overridden_by(self, other: "Caps") -> "Caps":
        return Caps.model_validate(self.limits() | other.limits())

    def tightened_by(self, other: "Caps") -> "Caps":
        mine = self.limits()
        theirs = {name: min(cap, mine.get(name, cap)) for name, cap in other.limits().items()}
        return Caps.model_validate(mine | theirs)

    def loosened_by(self, other: "Caps") -> "Caps":
        """Only the caps that are set here, each at the higher of the two figures."""
        theirs = other.limits()
        higher = {name: max(cap, theirs.get(name, cap)) for name, cap in self.limits().items()}
        return Caps.model_validate(higher)

    def reached(self, usage: Usage) -> list[CapName]:
        return [name for name, cap in self.limits().items() if spent(usage, name) >= cap]

    def uses(
        self, usage: Usage, conversation: ConversationId | None = None, day: dt.date | None = None
    ) -> tuple["CapUse", ...]:
        return tuple(
            CapUse(
                scope="day" if day else "conversation",
                conversation=conversation,
                day=day,
                name=name,
                cap=Decimal(cap),
                spent=Decimal(spent(usage, name)),
            )
            for name, cap in self.limits().items()
        )


class CapUse(Frozen):
    """One cap, whose it is, and how much of it is known to be spent."""

    scope: Literal["conversation", "day"]
    conversation: ConversationId | None = None
    """The one that holds the cap, which may be an ancestor of the one that spends."""
    day: dt.date | None = None
    name: CapName
    cap: Amount
    spent: Amount

    @property
    def reached(self) -> bool:
        return self.spent >= self.cap

    def under(self, caps: Caps) -> Self:
        return self.model_copy(update={"cap": Decimal(caps.limits().get(self.name, self.cap))})

    def in_words(self) -> str:
        if self.name == "usd":
            return f"{dollars(self.spent)} of {dollars(self.cap)}"
        return _count_of_cap(self.name, int(self.spent), int(self.cap))


def uses_in_words(uses: Iterable[CapUse]) -> str:
    return " and ".join(use.in_words() for use in uses)


def spent(usage: Usage, name: CapName) -> Decimal | int:
    """What is known to have been spent against one cap."""
    match name:
        case "usd":
            return usage.cost_usd or Decimal(0)
        case "tokens":
            return (usage.input_tokens or 0) + (usage.output_tokens or 0)
        case "model_calls":
            return usage.model_calls or 0
        case "working_time":
            return int(usage.working_s or 0)


def spent_of_cap(usage: Usage, name: CapName, cap: Decimal | int) -> str:
    """For example "$0.31 of $2.00" or "12 of 50 model calls"."""
    if name == "usd":
        return f"{dollars(usage.cost_usd)} of {dollars(Decimal(cap))}"
    return _count_of_cap(name, int(spent(usage, name)), int(cap))


def _count_of_cap(name: CapName, count: int, cap: int) -> str:
    if name == "working_time":
        return f"{exact_time(count)} of {exact_time(cap)} working time"
    return f"{count:,} of {cap:,} {name.replace('_', ' ')}"


def exact_time(seconds: int) -> str:
    """For example "1h30m" or "2m5s", in the form that a cap on working time is given in."""
    parts = {"h": seconds // 3600, "m": seconds % 3600 // 60, "s": seconds % 60}
    return "".join(f"{count}{unit}" for unit, count in parts.items() if count) or "0s"


def usage_in_words(usage: Usage) -> str:
    """One line that says what is known, and how much is not."""
    parts = [] if usage.model_calls is None else [counted(usage.model_calls, "model call")]
    if usage.input_tokens is not None:
        parts.append(counted(int(spent(usage, "tokens")), "token"))
    parts.append("cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd))
    if usage.unmetered_calls:
        parts.append(f"{usage.unmetered_calls} unmetered")
    return ", ".join(parts)
