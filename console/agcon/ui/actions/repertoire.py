"""The actions that a key, the palette and a command in the composer all start, by name."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from agcon.model.errors import ConflictError
from agcon.ui.actions import (
    beginning,
    caps,
    elsewhere,
    handoffs,
    hosts,
    keeping,
    reach,
    repairs,
    settings,
    several,
    tasks,
    turns,
)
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
            raise ConflictError("This conversation is only followed. Adopt it first, with A and a.")


def _set_caps(situation: Situation) -> Awaitable[None]:
    item = situation.desk.aim.item
    return caps.set_caps(situation, item if item and item.caps else None)


ACTS = {
    "resume": Act(turns.resume, steers=True),
    "stop": Act(turns.stop, steers=True),
    "fork": Act(lambda s: turns.fork(s, s.entry.id if s.entry else None), steers=True),
    "handoff": Act(handoffs.hand_off, steers=True),
    "budget": Act(_set_caps, steers=True),
    "undo": Act(repairs.undo, steers=True),
    "history": Act(repairs.browse_history),
    "world": Act(repairs.show_world),
    "abilities": Act(reach.describe_agent),
    "grants": Act(reach.revoke_grant),
    "rename": Act(lambda s: keeping.rename(s, s.summary), changes=True),
    "export": Act(lambda s: keeping.export(s, s.summary)),
    "archive": Act(lambda s: several.archive(s, [s.summary]), changes=True),
    "delete": Act(lambda s: several.delete(s, [s.summary]), changes=True),
    "prune": Act(keeping.prune, changes=True),
    "resume_all": Act(several.resume_pending, changes=True, needs_host=False),
    "new": Act(beginning.pick_agent, changes=True, needs_host=False, opens=True),
    "demo": Act(
        lambda s: beginning.start_demo(s.on(s.fleet.first)),
        changes=True,
        needs_host=False,
        opens=True,
    ),
    "elsewhere": Act(elsewhere.browse, opens=True),
    "tasks": Act(tasks.browse),
    "hosts": Act(hosts.browse, needs_host=False, opens=True),
    "settings": Act(settings.browse, changes=True, needs_host=False),
    "away": Act(hosts.what_was_missed, needs_host=False, opens=True),
}
