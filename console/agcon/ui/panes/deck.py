"""The panes side by side, or as tabs where they do not fit."""

from typing import Literal

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from agcon.model.entries import ToolEntry
from agcon.ui.panes.bars import Tabs
from agcon.ui.panes.budget import BudgetPane
from agcon.ui.panes.conversation import ConversationPane
from agcon.ui.panes.lists import Conversations, Inbox
from agcon.ui.panes.trace import TracePane
from agcon.ui.panes.workspace import WorkspacePane
from agcon.ui.state.fleet import Fleet
from agcon.ui.state.opened import Selection
from agcon.ui.transcript.view import Transcript

Pane = Literal["lists", "conversation", "workspace", "trace", "budget"]

ALL_PANES_COLUMNS = 120
LISTS_COLUMNS = 80

_TABS = {
    "conversation": "1 Conversation",
    "workspace": "2 Workspace",
    "trace": "3 Trace",
    "budget": "4 Budget",
}


class Deck(Horizontal):
    """Hands the desk's state down to each pane, and links what is chosen in one to the rest."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__()
        self._fleet = fleet
        self.inbox, self.conversations = Inbox(fleet), Conversations(fleet)
        self.talk = ConversationPane(fleet.seat.home)
        self.workspace, self.trace, self.budget = WorkspacePane(), TracePane(), BudgetPane()
        self.active: Pane = "conversation"
        self.zoomed = False
        self._lists = Vertical(self.inbox, self.conversations, id="lists")
        self._side = Vertical(self.workspace, self.trace, self.budget, id="side")
        self._tabs = Tabs(_TABS)
        self._main = Vertical(self._tabs, Horizontal(self.talk, self._side), id="main")
        self._selection: Selection | None = None

    def compose(self) -> ComposeResult:
        yield from (self._lists, self._main)

    @property
    def item_keys_act(self) -> bool:
        """Whether letters answer the item on the card: it is in view, and no pane wants them."""
        focused = self.screen.focused
        in_place = focused in (self.inbox, self.conversations, self.talk.transcript)
        in_place &= not self.talk.transcript.is_searching
        return in_place and self.talk.display and self._main.display

    def go_to(self, pane: Pane, widget: Widget | None = None) -> None:
        """Show a pane and focus it before the next key is read."""
        self.active = pane
        self.lay_out()
        self.talk.address(self._fleet.desk)
        self.screen.set_focus(widget or self._focus_targets()[pane], scroll_visible=False)

    def lay_out(self) -> None:
        columns, active = self.app.size.width, self.active
        alone = self.zoomed or columns < ALL_PANES_COLUMNS
        has_lists = not self.zoomed and columns >= LISTS_COLUMNS
        front = "conversation" if active == "lists" else active
        self._lists.display = has_lists or active == "lists"
        self._main.display = has_lists or active != "lists"
        self._tabs.display = alone
        self._tabs.show(front)
        self.talk.display = not alone or front == "conversation"
        self._side.display = not alone or front != "conversation"
        for pane in ("workspace", "trace", "budget"):
            self._focus_targets()[pane].display = not alone or front == pane
        self.set_class(alone, "-alone")
        self.set_class(not has_lists, "-no-lists")

    def show(self) -> None:
        desk, opened = self._fleet.desk, self._fleet.desk.opened
        self.inbox.show_needs()
        self.conversations.show_conversations()
        self.talk.show(desk, item_keys_act=self.item_keys_act)
        self.workspace.show_files(opened.browsing if opened else None)
        if opened and self.active == "trace":
            opened.want_whole_trace()
        self.trace.show_trace(
            opened.trace.value if opened else None,
            (opened.trace.problem or "") if opened else "Each call shows here, with its time.",
            desk.link.stale_since if desk.link.problem else None,
        )
        self.budget.show_spend(opened)
        if opened and (selection := opened.selection.value) is not self._selection:
            self._selection = selection
            if selection:
                self._link(selection)

    def on_mount(self) -> None:
        self.lay_out()  # Or the first layout would be of every pane, and thrown away.

    def on_resize(self) -> None:
        self.lay_out()

    def on_descendant_focus(self) -> None:
        """Tab and the mouse move the focus too."""
        if focused := self.screen.focused:
            self.active = self.pane_of(focused)
            self.lay_out()

    def pane_of(self, widget: Widget) -> Pane:
        within = self._focus_targets()
        within |= {"lists": self._lists, "conversation": self.talk}
        return next(p for p, whole in within.items() if whole in widget.ancestors_with_self)

    def on_tabs_clicked(self, message: Tabs.Clicked) -> None:
        self.go_to(next(pane for pane in self._focus_targets() if pane == message.pane))

    def on_transcript_pointed(self, message: Transcript.Pointed) -> None:
        self._select(
            Selection("conversation", message.entry.id), isinstance(message.entry, ToolEntry)
        )

    def on_trace_pane_pointed(self, message: TracePane.Pointed) -> None:
        self._select(Selection("trace", message.span.id), True)

    def on_workspace_pane_pointed(self, message: WorkspacePane.Pointed) -> None:
        self._select(Selection("workspace", paths=(message.path,)), True)

    def _select(self, chosen: Selection, has_span: bool) -> None:
        if opened := self._fleet.desk.opened:
            opened.select(chosen)
            if has_span and chosen.entry not in opened.outline.spans:
                opened.want_whole_trace()

    def _link(self, selection: Selection) -> None:
        assert self._fleet.desk.opened
        opened = self._fleet.desk.opened
        if selection.chosen_in != "workspace":
            self.workspace.link(selection.paths)
        if (span := opened.outline.spans.get(selection.entry) if selection.entry else None) is None:
            return
        if selection.chosen_in != "trace":
            self.trace.link(span.id)
        # A child's call stands in this transcript as the `delegate` call that led to it.
        here = (one for one in opened.outline.lineage(span) if one.conversation == opened.id)
        own = next(here, None)
        if selection.chosen_in != "conversation" and own and own.kind in ("tool", "handoff"):
            self.talk.transcript.point_at(own.id, own.position)

    def _focus_targets(self) -> dict[Pane, Widget]:
        return {
            "lists": self.conversations,
            "conversation": self.talk.transcript,
            "workspace": self.workspace,
            "trace": self.trace,
            "budget": self.budget,
        }
