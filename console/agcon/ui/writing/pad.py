"""An editor for a draft, in which the label of a folded paste is one indivisible thing."""

from textual import events
from textual.widgets.text_area import Edit, EditResult, Location

from agcon.ui.dialogs.reader import Reader
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import plain
from agcon.ui.widgets.editor import Editor, pasted
from agcon.ui.writing.draft import Draft, is_huge

MOST_PASTED_BYTES = 16 * 2**20
"""Half of the largest request, since JSON may double a text."""
UNFOLD_CHARACTERS = 200_000


class Pad(Editor):
    def __init__(self) -> None:
        self._pastes: dict[str, str] = {}
        super().__init__()

    @property
    def draft(self) -> Draft:
        return Draft(self.text, dict(self._pastes))

    def load(self, draft: Draft) -> None:
        self._pastes = dict(draft.pastes)
        self.load_text(draft.text)
        self.move_cursor(self.document.end)

    def rewrite(self, draft: Draft) -> None:
        """As `load`, but it can be undone."""
        self._pastes |= draft.pastes
        self.history.checkpoint()
        self.replace(draft.text, (0, 0), self.document.end, maintain_selection_offset=False)

    def edit(self, edit: Edit) -> EditResult:
        """A label that lost a letter would be sent in place of its paste."""
        start, end = edit.top, edit.bottom
        if around := self._label_around(start):
            start = around[1] if start == end else around[0]
        if around := self._label_around(end):
            end = around[1]
        if (start, end) != (edit.top, edit.bottom):
            edit = Edit(edit.text, start, end, maintain_selection_offset=False)
        return super().edit(edit)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        if self.read_only:
            return
        text = pasted(event.text)
        if is_huge(text):
            kept = self.draft.used().pastes
            if (
                size := sum(len(one.encode()) for one in (text, *kept.values()))
            ) > MOST_PASTED_BYTES:
                self.notify(
                    f"Not pasted: {figures.size(size)} is too much for one message. "
                    "Put it in a file, and name that with @.",
                    severity="error",
                )
                return
            label = self.draft.label_for(text)
            if len(self._pastes) > len(kept):  # Undoing would bring back a label with no paste.
                self.history.clear()
            self._pastes, text = {**kept, label: text}, label
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def action_unfold(self) -> None:
        """The paste at the cursor or before it, or else the first."""
        draft = self.draft
        labels = [
            ((row, one.start()), (row, one.end()), one[0])
            for row, text in enumerate(self.document.lines)
            for one in draft.labels_in(text)
        ]
        if not labels:
            return
        before = [one for one in labels if one[0] <= self.cursor_location]
        start, end, label = before[-1] if before else labels[0]
        if len(paste := self._pastes[label]) <= UNFOLD_CHARACTERS:
            self.replace(paste, start, end, maintain_selection_offset=False)
        else:
            self.app.push_screen(Reader(f"{label} is too large to edit here", plain(paste)))

    def _label_around(self, place: Location) -> tuple[Location, Location] | None:
        row, column = place
        if self._pastes and row < self.document.line_count:
            for one in Draft("", self._pastes).labels_in(self.document[row]):
                if one.start() < column < one.end():
                    return (row, one.start()), (row, one.end())
        return None
