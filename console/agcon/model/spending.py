"""Spend as it is reported: in rows, over time, and against caps."""

import datetime as dt
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Literal

from agcon.model.agents import Capabilities
from agcon.model.base import ConversationId, Frozen
from agcon.model.text import counted
from agcon.model.usage import CapName, CapUse, Money, Usage

Grouping = Literal["turn", "agent", "model", "conversation", "day"]

BURN_WINDOW_SECONDS = 600
_HOUR = 3600


class UsageRow(Frozen):
    key: str
    """An execution's id, an agent's, a model's name, a conversation's id, or a date."""
    label: str = ""
    """A turn's prompt, or a conversation's title."""
    conversation: ConversationId | None = None
    """For turns and conversations."""
    usage: Usage


class Point(Frozen):
    """All that had been spent by a moment."""

    at: float
    usd: Money
    tokens: int
    model_calls: int


class Burn(Frozen):
    """Spend for each hour in which anything works, measured over the latest ten minutes."""

    usd: Money | None
    tokens: float | None
    model_calls: float | None
    working_time: float
    """Over 3,600 where agents work side by side."""

    @classmethod
    def of(cls, usage: Usage, stretches: Iterable[tuple[float, float]]) -> "Burn | None":
        """From the calls and the stretches of work in one window. None if either is missing."""
        total = busy = reached = 0.0
        for start, end in sorted(stretches):
            total += end - start
            busy += max(end - max(start, reached), 0)
            reached = max(reached, end)
        if busy < 0.001 or (usage.model_calls == 0 and not usage.unmetered_calls):
            return None
        scale, cost = _HOUR / busy, usage.cost_usd
        return cls(
            usd=None if cost is None else min(round(cost * Decimal(scale), 6), Decimal(10**11)),
            tokens=None if usage.tokens is None else usage.tokens * scale,
            model_calls=None if usage.model_calls is None else usage.model_calls * scale,
            working_time=total * scale,
        )

    def seconds_to_spend(self, name: CapName, amount: Decimal) -> float | None:
        rate = getattr(self, name)
        return float(amount) / float(rate) * _HOUR if rate else None


class Gauge(CapUse):
    """A cap, as the operator needs to see it."""

    seconds_left: float | None
    """Of work at the present burn rate. None while there is no rate."""
    soft: str | None
    """Why spend may pass this cap by more than the calls in flight."""


class DaySpend(Frozen):
    day: dt.date
    time_zone: str
    ends_at: float
    usage: Usage
    caps: tuple[Gauge, ...]


def why_soft(name: CapName, usage: Usage, agents: Mapping[str, Capabilities]) -> str | None:
    """Why spend may pass a cap by more than the calls in flight. None if it cannot."""
    what = "cost" if name == "usd" else name.replace("_", " ")
    reasons = [
        f"{agent} is checked only between turns."
        if name in can.caps
        else f"{agent} does not report {what}, so its share is not counted."
        for agent, can in agents.items()
        if not (name in can.caps and can.gates_model_calls)
    ]
    if unknown := {"usd": usage.unpriced_calls, "tokens": usage.unmetered_calls}.get(name):
        reasons.append(f"It leaves out {counted(unknown, 'call')} of unknown {what}.")
    return " ".join(reasons) or None
