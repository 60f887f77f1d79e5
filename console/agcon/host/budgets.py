"""Caps. A conversation's caps cover its children, so each call is checked up the whole line."""

from agcon.host.journal import Live
from agcon.model.summary import total_usage
from agcon.model.usage import Caps, Usage, spent_of_cap


def exhausted(live: Live, raised: Caps | None = None) -> dict[str, Live]:
    """Each cap that forbids another model call, in words, with the conversation that holds it.

    With `raised`, as things would stand if every holder took those caps.
    """
    found = {}
    for holder in live.lineage():
        usage, caps = _committed(holder), holder.state.caps
        if raised and caps.reached(usage):
            caps = caps.overridden_by(raised)
        for name in caps.reached(usage):
            found[spent_of_cap(usage, name, caps.limits()[name])] = holder
    return found


def _committed(holder: Live) -> Usage:
    """With the calls in flight counted, so that children running at once cannot overshoot."""
    usage = total_usage(holder.state, holder.household.members)
    executions = [member.state.execution for member in holder.descendants()]
    in_flight = sum(
        not call.inferred for one in executions if one for call in one.model_calls.values()
    )
    return usage.model_copy(update={"model_calls": (usage.model_calls or 0) + in_flight})
