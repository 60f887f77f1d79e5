"""Caps. A conversation's caps cover its children, and the day's cover the whole host."""

import time
from typing import NamedTuple

from agcon.host.recording.journal import Live
from agcon.host.work import items
from agcon.model import events as ev
from agcon.model.inbox import Item
from agcon.model.summary import total_usage
from agcon.model.usage import CapName, CapUse, Usage

WARNING_PERCENT = 80


class Scope(NamedTuple):
    """A conversation with its children, or the host's day, and how its caps stand."""

    holder: Live | None
    """None for the day."""
    uses: tuple[CapUse, ...]

    @property
    def reached(self) -> tuple[CapUse, ...]:
        return tuple(use for use in self.uses if use.reached)


def usage_of(holder: Live, now: float) -> Usage:
    return total_usage(holder.state, holder.household.members, now)


def scopes(live: Live) -> list[Scope]:
    """All that cap a conversation, from its own outwards.

    Calls in flight count as made, so that work going on at once cannot overshoot.
    """
    found, now = [], time.time()
    for holder in live.lineage():
        if (caps := holder.state.caps).limits():
            turns = [one.state.execution for one in holder.descendants() if one.state.execution]
            in_flight = sum(not c.inferred for turn in turns for c in turn.model_calls.values())
            usage = _with_calls(usage_of(holder, now), in_flight)
            found.append(Scope(holder, caps.uses(usage, conversation=holder.id)))
    day = live.journal.today.now()
    if uses := day.caps.uses(_with_calls(day.usage, day.calls_in_flight), day=day.date):
        found.append(Scope(None, uses))
    return found


def exhausted(live: Live) -> list[Scope]:
    """The scopes whose caps forbid another model call."""
    return [scope for scope in scopes(live) if scope.reached]


def obstacle(live: Live) -> ev.ItemOpened | None:
    """An item about the nearest of them. One number cannot be the right cap for two scopes."""
    for scope in exhausted(live):
        day_ends_at = None if scope.holder else live.journal.today.now().ends_at
        return items.budget(live.state, scope.reached, day_ends_at)
    return None


def as_it_stands(live: Live, item: Item) -> list[CapUse]:
    """The caps of an item's scope now. There are none once its day is over."""
    wanted = {(use.conversation, use.day) for use in item.caps}
    uses = (use for scope in scopes(live) for use in scope.uses)
    return [use for use in uses if (use.conversation, use.day) in wanted]


def has_room(live: Live, item: Item) -> bool:
    """Whether it is a `budget` item whose cap is no longer in the way."""
    return item.kind == "budget" and not any(use.reached for use in as_it_stands(live, item))


def warn(live: Live, ended: ev.ModelCallEnded | None = None) -> None:
    """Note each cap that is nearly spent, or that cannot count the call that ended. Once each."""
    missing = _unreported(ended) if ended else set()
    for scope in scopes(live):
        holder = scope.holder or live.lineage()[-1]
        for use in scope.uses:
            whose = "today's cap" if use.day else "the cap"
            if use.cap and use.spent * 100 >= use.cap * WARNING_PERCENT:
                share = f"{use.spent * 100 // use.cap}% of {whose} is spent: {use.in_words()}."
                _note_once(holder, use, f"{use.name} {use.cap.normalize():f}", share)
            if use.name in missing:
                what = "cost" if use.name == "usd" else "tokens"
                text = (
                    f"A call by {live.state.agent} reported no {what}, so {whose} "
                    f"({use.in_words()}) cannot count it, and is soft."
                )
                _note_once(holder, use, f"{use.name} soft", text)


def _unreported(end: ev.ModelCallEnded) -> set[CapName]:
    figures: dict[CapName, object] = {"usd": end.cost, "tokens": end.tokens}
    return set() if end.error else {name for name, value in figures.items() if value is None}


def _note_once(holder: Live, use: CapUse, subject: str, text: str) -> None:
    if use.day:
        noted = (use.day, subject) in holder.journal.today.book.noted
    else:
        noted = subject in holder.state.caps_noted
    if not noted:
        holder.commit(
            ev.CapNoted(subject=subject, day=use.day), ev.Noted(text=text, level="warning")
        )


def _with_calls(usage: Usage, more: int) -> Usage:
    return usage.model_copy(update={"model_calls": (usage.model_calls or 0) + more})
