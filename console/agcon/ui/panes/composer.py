"""Where the operator writes. Each conversation has its own draft."""

from collections.abc import Iterable
from typing import Protocol

from textual.binding import Binding

from agcon.model.agents import AgentInfo
from agcon.model.errors import AgconError
from agcon.model.text import inert
from agcon.protocol.files import FoundFiles
from agcon.ui.actions.editing import edit_text
from agcon.ui.paint.pieces import Hint
from agcon.ui.state.keymap import Keymap
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.writing import menu
from agcon.ui.writing.completion import Completion
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.notebook import Notebook
from agcon.ui.writing.pad import Pad


class Addressee(Protocol):
    """Its methods are called as the key is read, so the next key finds their effect."""

    def take(self, draft: Draft) -> bool:
        """Send it, or carry it out. False if it is refused on sight."""

    def take_back(self) -> None: ...

    def agents(self) -> Iterable[AgentInfo]: ...

    async def files(self, text: str) -> FoundFiles: ...


def _key(keys: str, action: str, name: str, label: str) -> Binding:
    return bind(keys, action, label, name=f"composer.{name}")


class Composer(Pad):
    BINDINGS = [
        _key("up", "step(-1)", "earlier", "the line above, then an earlier message"),
        _key("down", "step(1)", "later", "the line below, then a later message"),
        _key("ctrl+r", "search_history", "search_history", "search earlier messages"),
        _key("tab", "complete", "complete", "complete a /command or an @file"),
        _key("ctrl+x,f4", "edit_outside", "editor", "write in $VISUAL or $EDITOR"),
        _key("ctrl+l", "unfold", "unfold_paste", "unfold a large paste"),
        _key("alt+up", "take_back", "take_back", "take the last queued message back"),
        _key("escape", "leave", "leave", "close the menu, or leave"),
    ]

    def __init__(self, notebook: Notebook, addressee: Addressee) -> None:
        self.key: str | None = None
        """Of the draft that it shows."""
        self.keymap: Keymap | None = None
        self.has_queued = False
        self._notebook, self._addressee = notebook, addressee
        self._recalled: str | None = None
        """The earlier message that is on show, unedited. Meanwhile the draft is in the notebook."""
        self._heading = self._advice = ""
        self._searching = False
        """Whether the text is a search of the history."""
        self._loading = True
        super().__init__()
        self.completion = Completion(self, addressee.agents, addressee.files, self.action_complete)
        self._loading = False

    def address(self, key: str | None, agent: str | None, hint: str, *, same: bool) -> None:
        """`same` says that the new key is of what the former one has become."""
        if key != self.key:
            before, self.key = self.key, key
            if key and (same or before is None):  # It may have been typed before the host answered.
                carried = self._notebook.draft(before) if before else self.draft
                self._notebook.put(key, self._notebook.draft(key).then(carried))
                if before:
                    self._notebook.put(before, Draft())
            if not same:
                self.reload()
        elif self.read_only and self.text:
            self.reload()
        self._heading = f"Message {agent}" if agent else "Message"
        self._advice = hint
        self._label()

    @property
    def hints(self) -> list[Hint]:
        if (keymap := self.keymap) is None:
            return []

        def hint(name: str, label: str) -> Hint:
            return keymap.shown(f"composer.{name}"), label

        if self.read_only:
            return [hint("leave", "leave")]
        if self._searching:
            return [("enter", "take"), ("↑ ↓", "choose"), hint("leave", "cancel")]
        if self.completion.choice:
            return [hint("complete", "complete"), ("↑ ↓", "choose"), hint("leave", "close")]
        keys = [("enter", "send"), ("^j", "new line"), hint("leave", "leave")]
        keys += [hint("take_back", "take back")] * self.has_queued
        keys += [hint("unfold_paste", "unfold the paste")] * bool(self.draft.used().pastes)
        keys += [(keymap.shown("next_item"), "inbox"), ("/", "commands"), ("@", "files")]
        return [*keys, hint("search_history", "history"), hint("editor", "editor")]

    def reload(self) -> None:
        """Show the draft that the notebook has."""
        self._recalled, self._searching = None, False
        self._show(self._notebook.draft(self.key) if self.key else Draft())

    def catch_up(self) -> None:
        """The notebook has been read from disk."""
        shows_draft = not (self._recalled or self._searching)
        if self.key and shows_draft and self._notebook.draft(self.key) != self.draft.used():
            self.reload()

    def give_back(self, key: str, draft: Draft) -> None:
        """A message that was not sent goes before whatever has been typed since."""
        self._notebook.put(key, draft.then(self._notebook.draft(key)))
        if key == self.key:
            self.reload()

    def mention(self, path: str) -> None:
        if not self.read_only:
            gap = " " if self.text[-1:].strip() else ""
            text = f"{gap}{inert(menu.mention(path))} "
            self.insert(text, self.document.end, maintain_selection_offset=False)

    def submit(self) -> None:
        if self._searching or self.completion.would_change:
            self.action_complete()
        elif self.text.strip() and not self.read_only:
            draft = self.draft.used()
            if not self._addressee.take(draft):
                self.completion.dismiss()
                return
            if self.key and not draft.text.startswith(" "):
                self._notebook.remember(self.key, draft.message)
            if self.key and not self._recalled:
                self._notebook.clear_sent(self.key)
            self.reload()

    def update_suggestion(self) -> None:
        """Textual calls this on every change of the text, before the next key is read."""
        if self._loading:
            return
        if self.key and not self._searching:
            if self._recalled:  # The draft that it takes the place of is not lost.
                self._notebook.remember(self.key, self._notebook.draft(self.key).message)
                self._recalled = None
            self._notebook.put(self.key, self.draft)
        self._offer()

    def watch_selection(self) -> None:
        if not self._loading:
            self._offer()

    def on_blur(self) -> None:
        if self.screen.focused not in (None, self):
            self.completion.dismiss()
            if self._searching:
                self.reload()

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Tab is the screen's, except in a completion. Letters never are, even when read-only."""
        if key == "tab":
            return self._searching or self.completion.is_open
        return character is not None and character.isprintable()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("step", "search_history", "complete", "edit_outside", "take_back", "unfold"):
            return not self.read_only and (action != "complete" or self.check_consume_key("tab"))
        return True

    def action_step(self, step: int) -> None:
        at_end = self.cursor_location == self.document.end
        if self._searching or self.completion.choice:
            self.completion.menu.turn(step)
        elif self._recalled and at_end:
            self._recall(step)
        elif step > 0:
            self.action_cursor_down()
        elif self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(step)
        else:
            self.action_cursor_up()

    def action_search_history(self) -> None:
        if self._searching:
            self.completion.menu.turn(1)
        elif self.key:
            self._recalled, self._searching = None, True
            self._show(Draft())

    def action_complete(self) -> None:
        if not self._searching:
            self.completion.accept()
        elif choice := self.completion.choice:
            self._recalled, self._searching = choice.text, False
            self._show(Draft.of(choice.text))

    def action_take_back(self) -> None:
        self._addressee.take_back()

    def action_edit_outside(self) -> None:
        if self.key and not self._searching:
            self.update_suggestion()
            self.run_worker(self._edit_outside(self.key, self.draft.used()))

    async def action_leave(self) -> None:
        if self._searching:
            self.reload()
        elif self.completion.menu.display:
            self.completion.dismiss()
        else:
            await self.run_action("screen.pane('conversation')")

    def _recall(self, step: int) -> None:
        history = self._notebook.history
        here = history.index(self._recalled) if self._recalled and self._recalled in history else -1
        if (there := here - step) < 0:
            self.reload()
        elif there < len(history):
            self._recalled = history[there]
            self._show(Draft.of(history[there]))

    def _show(self, draft: Draft) -> None:
        self._loading = True
        self.load(draft)
        self._loading = False
        self._label()
        if self._searching:
            self._offer()
        else:
            self.completion.dismiss()

    def _offer(self) -> None:
        if self._searching:
            self.completion.list_history(self.text, self._notebook.history)
        elif not self._recalled:
            self.completion.follow()

    def _label(self) -> None:
        caption(self, title=self._heading, subtitle="history search" if self._searching else "")
        self.placeholder = "Type to search earlier messages" if self._searching else self._advice

    async def _edit_outside(self, key: str, draft: Draft) -> None:
        try:
            text, status = await edit_text(self.app, draft.message)
        except AgconError as error:
            self.notify(f"{error} The draft is unchanged.", severity="error")
            return
        edited = Draft.of(inert(text), like=draft)
        if status and text == draft.message:
            self.notify(f"The editor ended with status {status}. The draft is unchanged.")
            return
        if status:  # Nobody can say which of the two is wanted, so both are here.
            self.notify(
                f"The editor ended with status {status}, but saved this. ctrl+z undoes it.",
                severity="warning",
            )
        if status or not text.strip():
            self._notebook.remember(key, draft.message)
        if key == self.key:
            self.rewrite(edited)
        else:
            self._notebook.put(key, edited)
