"""Where keys act. The help, the palette and `[keys]` all read this, so they cannot drift apart."""

from typing import NamedTuple

from textual.binding import Binding
from textual.dom import DOMNode

from agcon.ui.actions.choices import ANSWER_NAMES
from agcon.ui.framed import Framed
from agcon.ui.panes.budget import BudgetPane
from agcon.ui.panes.composer import Composer
from agcon.ui.panes.lists import Conversations
from agcon.ui.panes.trace import TracePane
from agcon.ui.panes.workspace import WorkspacePane
from agcon.ui.screen import MainScreen
from agcon.ui.state.keymap import Keymap
from agcon.ui.transcript.view import Transcript
from agcon.ui.watch.screen import WatchScreen
from agcon.ui.watch.table import Table
from agcon.ui.watch.tiles import TileScreen
from agcon.ui.widgets.keys import bind

DETACH = bind("ctrl+q", "quit", "detach: all work goes on", name="detach")


class Place(NamedTuple):
    title: str
    screen: type[Framed]
    owner: type[DOMNode]

    @property
    def labelled(self) -> list[Binding]:
        """Its own, without those that it inherits."""
        return [one for one in _declared(self.owner) if one.description]


PLACES = (
    Place("On the conversation", MainScreen, MainScreen),
    Place("Anywhere", Framed, Framed),
    Place("Composer", MainScreen, Composer),
    Place("Transcript", MainScreen, Transcript),
    Place("Workspace", MainScreen, WorkspacePane),
    Place("Trace", MainScreen, TracePane),
    Place("Budget", MainScreen, BudgetPane),
    Place("Watch view", WatchScreen, WatchScreen),
    Place("Watch view", WatchScreen, Table),
    Place("Tiles", TileScreen, TileScreen),
)


def usual_keymap() -> Keymap:
    main = [DETACH, *_in_force(MainScreen)]
    unanswering = [one for one in main if one.id not in ANSWER_NAMES.values()]
    return Keymap(
        [
            *([*main, *_in_force(pane)] for pane in (Conversations, Transcript)),
            *([*unanswering, *_in_force(pane)] for pane in (WorkspacePane, TracePane, BudgetPane)),
            [*(one for one in unanswering if "+" in one.key), *_in_force(Composer)],
            [DETACH, *_in_force(WatchScreen), *_in_force(Table)],
            [DETACH, *_in_force(TileScreen), *_in_force(Transcript)],
        ]
    )


def _declared(owner: type) -> list[Binding]:
    bindings = vars(owner).get("BINDINGS", ())
    return [one for one in bindings if isinstance(one, Binding) and one.priority]


def _in_force(owner: type) -> list[Binding]:
    """A class takes over the keys that it declares from those that it inherits."""
    found: list[Binding] = []
    for declared in map(_declared, owner.__mro__):
        taken = {key for one in found for key in one.key.split(",")}
        for binding in declared:
            if keys := [key for key in binding.key.split(",") if key not in taken]:
                found.append(binding.with_key(",".join(keys)))
    return found
