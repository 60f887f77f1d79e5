"""The actions that a key, the palette and a command in the composer all start, by name."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from agcon.model.errors import ConflictError
from agcon.model.summary import Summary
from agcon.ui import actions
from agcon.ui.actions.context import Situation
from agcon.ui.state.fleet import Fleet


class Act(NamedTuple):
    run: Callable[[Situation], Awaitable[object]]
    changes: bool = False
    """It does nothing but change things, so a read-only console refuses it at once."""
    steers: bool = False
    """It acts on the open conversation's work, so that has to be ours."""
    needs_host: bool = True
    """The one in front."""
    opens: bool = False
    """It returns True once it has opened or begun a conversation."""
    is_moot: Callable[[Summary], bool] = lambda _: False
    """It has nothing to do in a conversation that is in this state."""

    def is_barred(self, fleet: Fleet) -> bool:
        """Whether the operator may only watch what it would change."""
        if self.steers or (self.changes and self.needs_host):
            return fleet.desk.read_only
        return self.changes and fleet.seat.read_only

    def check(self, situation: Situation) -> None:
        """The host refuses too, but only after the operator has been through a dialog."""
        desk = situation.desk
        if self.is_barred(situation.fleet):
            desk.require_operating()
        if self.steers and desk.summary and desk.summary.followed:
            way = desk.keymap.told("elsewhere")
            raise ConflictError(f"This conversation is only followed. Adopt it first, with {way}.")


def _set_caps(situation: Situation) -> Awaitable[None]:
    item = situation.desk.aim.item
    return actions.caps.set_caps(situation, item if item and item.caps else None)


def _needs_no_resume(summary: Summary) -> bool:
    undecided = any(item.blocks and item.is_decision for item in summary.inbox)
    return undecided or summary.state in ("running", "completed")


def _has_ended(summary: Summary) -> bool:
    return summary.state in ("completed", "failed", "cancelled")


ACTS = {
    "resume": Act(lambda s: actions.turns.resume(s), steers=True, is_moot=_needs_no_resume),
    "stop": Act(lambda s: actions.turns.stop(s), steers=True, is_moot=_has_ended),
    "fork": Act(lambda s: actions.turns.fork(s, s.entry.id if s.entry else None), steers=True),
    "handoff": Act(lambda s: actions.handoffs.hand_off(s), steers=True),
    "budget": Act(_set_caps, steers=True),
    "undo": Act(lambda s: actions.repairs.undo(s), steers=True),
    "history": Act(lambda s: actions.repairs.browse_history(s)),
    "world": Act(lambda s: actions.repairs.show_world(s)),
    "abilities": Act(lambda s: actions.reach.describe_agent(s)),
    "grants": Act(lambda s: actions.reach.revoke_grant(s)),
    "rename": Act(lambda s: actions.keeping.rename(s, s.summary), changes=True),
    "export": Act(lambda s: actions.keeping.export(s, s.summary)),
    "archive": Act(lambda s: actions.several.archive(s, [s.summary]), changes=True),
    "delete": Act(lambda s: actions.several.delete(s, [s.summary]), changes=True),
    "prune": Act(lambda s: actions.keeping.prune(s), changes=True),
    "resume_all": Act(lambda s: actions.several.resume_pending(s), changes=True, needs_host=False),
    "new": Act(
        lambda s: actions.beginning.pick_agent(s), changes=True, needs_host=False, opens=True
    ),
    "demo": Act(
        lambda s: actions.beginning.start_demo(s.on(s.fleet.first)),
        changes=True,
        needs_host=False,
        opens=True,
    ),
    "elsewhere": Act(lambda s: actions.elsewhere.browse(s), opens=True),
    "tasks": Act(lambda s: actions.tasks.browse(s)),
    "hosts": Act(lambda s: actions.hosts.browse(s), needs_host=False, opens=True),
    "settings": Act(lambda s: actions.settings.browse(s), changes=True, needs_host=False),
    "away": Act(lambda s: actions.hosts.what_was_missed(s), needs_host=False, opens=True),
}
