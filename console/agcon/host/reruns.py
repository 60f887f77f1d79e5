"""Asking first, on a runtime that does work again when a broken turn goes on."""

from agcon.host.journal import Live
from agcon.host.roster import Roster
from agcon.model.agents import Capabilities
from agcon.model.conversation import Conversation
from agcon.model.errors import ConflictError, NotFoundError

NAMED_CALLS = 5
_BROKEN = ("pending", "unknown", "failed", "cancelled")


def warning(state: Conversation, can: Capabilities) -> str | None:
    """What going on may run again, as a sentence. None if no call that was seen is at risk."""
    if can.reruns == "nothing" or state.execution is None:
        return None
    at_risk = (state.turn.finished if can.reruns == "turn" else {}) | state.turn.cut_short
    if not (names := list(at_risk.values())):
        return None
    more = " and earlier calls" if len(names) > NAMED_CALLS else ""
    return f"Going on may run again: {'; '.join(names[-NAMED_CALLS:])}{more}."


def require_agreed(live: Live, roster: Roster, *, force: bool) -> None:
    """Before a resume, by whichever command."""
    if force or live.state.phase not in _BROKEN:
        return
    risks = [_risk(live, roster)]
    if live.state.phase == "unknown":
        doubt = "may still be running, and resuming could do its work twice"
        risks.insert(0, f"Conversation {live.id} {doubt}.")
    if said := " ".join(filter(None, risks)):
        raise ConflictError(f"{said} Add --force to resume it all the same.")


def require_none_before_message(live: Live, roster: Roster) -> None:
    first = live.state.phase in _BROKEN and roster.of(live).can.reruns_before_message
    if first and (risk := _risk(live, roster)):
        raise ConflictError(
            f"Agent {live.state.agent} goes on with the broken turn before it reads a message. "
            f"{risk} To do so, use `agcon resume {live.id} --force --text TEXT`. Or hand off."
        )


def _risk(live: Live, roster: Roster) -> str | None:
    try:
        return warning(live.state, roster.of(live).can)
    except NotFoundError:
        return None  # Nothing runs until the operator has chosen another agent.
