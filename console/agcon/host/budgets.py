"""Caps. A conversation's caps cover its children, so each call is checked up the whole line."""

from typing import NamedTuple

from agcon.host.journal import Live
from agcon.model.summary import total_usage
from agcon.model.usage import Caps, Usage, spent_of_cap


class Reached(NamedTuple):
    holder: Live
    words: str


def exhausted(live: Live, raised: Caps | None = None) -> list[Reached]:
    """Each conversation whose caps forbid another model call, from `live` up to the root.

    With `raised`, as things would stand if every holder took those caps.
    """
    found = []
    for holder in live.lineage():
        usage, caps = _committed(holder), holder.state.caps
        if raised and caps.reached(usage):
            caps = caps.overridden_by(raised)
        if names := caps.reached(usage):
            words = (spent_of_cap(usage, name, caps.limits()[name]) for name in names)
            found.append(Reached(holder, " and ".join(words)))
    return found


def in_words(reached: list[Reached]) -> str:
    return " and ".join(dict.fromkeys(one.words for one in reached))


def _committed(holder: Live) -> Usage:
    """With the calls in flight counted, so that children running at once cannot overshoot."""
    usage = total_usage(holder.state, holder.household.members)
    executions = [member.state.execution for member in holder.descendants()]
    in_flight = sum(
        not call.inferred for one in executions if one for call in one.model_calls.values()
    )
    return usage.model_copy(update={"model_calls": (usage.model_calls or 0) + in_flight})
