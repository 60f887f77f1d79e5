"""Where a search of the transcript is typed, and what it says while it is in force."""

from textual.app import ComposeResult
from textual.containers import Horizontal

from agcon.ui.paint.pieces import Piece, hints, line
from agcon.ui.state.keymap import Keymap
from agcon.ui.transcript.view import Transcript
from agcon.ui.widgets.canvas import Label
from agcon.ui.widgets.editor import Field
from agcon.ui.widgets.keys import bind

MOST_CHARACTERS = 1_000


class SearchBar(Horizontal):
    BINDINGS = [bind("enter", "find"), bind("escape", "cancel")]

    def __init__(self, transcript: Transcript) -> None:
        super().__init__()
        self.display = False
        self._transcript = transcript
        self._field = Field(placeholder="Search this conversation. Enter finds, Esc cancels")

    def compose(self) -> ComposeResult:
        yield from (Label(line(("/", "key"))), self._field)

    def open(self) -> None:
        self.display, self._field.value = True, ""
        self.screen.set_focus(self._field, scroll_visible=False)

    def action_find(self) -> None:
        self.action_cancel()
        self._transcript.find(self._field.value[:MOST_CHARACTERS])

    def action_cancel(self) -> None:
        self.screen.set_focus(self._transcript, scroll_visible=False)
        self._close()

    def on_input_changed(self) -> None:
        if self.display:
            self._transcript.preview(self._field.value[:MOST_CHARACTERS])

    def on_descendant_blur(self) -> None:
        """It stays while the terminal itself has lost the focus."""
        if self.screen.focused not in (None, self._field):
            self._close()

    def _close(self) -> None:
        self.display = False
        self._transcript.preview("")


def search_keys(keymap: Keymap) -> list[str]:
    names = ("transcript.next_match", "transcript.previous_match")
    return [key for name in names for key in keymap.keys_of(keymap.usual[name])]


def search_rows(transcript: Transcript, keymap: Keymap) -> list[Piece]:
    if (search := transcript.search) is None:
        return []
    labels = {"next_match": "↓", "previous_match": "↑", "end": "ends"}
    keys = hints((keymap.shown(f"transcript.{name}"), label) for name, label in labels.items())
    note = (f"{search.note}  ", "muted" if search.match else "warning")
    return [line((" search ", "chosen"), (f" {search.text}", "bold"), right=(note, *keys))]
