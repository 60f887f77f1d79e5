"""Keeping the menu in step with the word at an editor's cursor."""

from collections.abc import Awaitable, Callable, Iterable

from textual.widgets import TextArea

from agcon.model.agents import AgentInfo
from agcon.model.errors import AgconError
from agcon.model.text import inert
from agcon.protocol.files import FoundFiles
from agcon.ui.writing import menu
from agcon.ui.writing.commands import BY_NAME
from agcon.ui.writing.menu import Gap, Menu, Option


class Completion:
    def __init__(
        self,
        editor: TextArea,
        agents: Callable[[], Iterable[AgentInfo]],
        files: Callable[[str], Awaitable[FoundFiles]],
        on_click: Callable[[], None],
    ) -> None:
        self.menu = Menu(on_click)
        self._editor, self._agents, self._files = editor, agents, files
        self._gap: Gap | None = None
        self._answered: Gap | None = None
        """What the menu's options are for. Files lag behind the typing."""
        self._dismissed = self._asking = self._accept_on_arrival = False

    @property
    def is_open(self) -> bool:
        return self._gap is not None and not self._dismissed

    @property
    def choice(self) -> Option | None:
        return self.menu.current if self.menu.display else None

    @property
    def would_change(self) -> bool:
        """Whether Enter completes. It sends what is complete already, or has no menu on show."""
        gap, choice = self._gap, self.choice
        if (
            gap is None
            or choice is None
            or (gap.kind == "agent" and not (gap.typed or self.menu.cursor))
        ):
            return False
        row, column = self._editor.cursor_location
        return self._editor.document[row][gap.column : column] != choice.text

    def follow(self) -> None:
        if (gap := self._gap_at_cursor()) == self._gap:
            return
        self._gap, self._dismissed, self._accept_on_arrival = gap, False, False
        if gap is None:
            self._answer(gap, [])
        elif gap.kind == "command":
            self._answer(gap, menu.commands(gap.typed))
        elif gap.kind == "agent":
            self._answer(gap, menu.agents(gap.typed, self._agents()))
        elif not self._asking:
            self._asking = True
            self._editor.run_worker(self._ask())

    def list_history(self, typed: str, history: Iterable[str]) -> None:
        if (gap := Gap("history", typed)) != self._gap:
            self._gap = gap
            self._answer(gap, menu.earlier(typed, history), "No earlier message has this.")

    def dismiss(self) -> None:
        """Until the word changes."""
        self._gap, self._dismissed = self._gap_at_cursor(), True
        self._answer(None, [])

    def accept(self) -> None:
        if (gap := self._gap) != self._answered:
            self._accept_on_arrival = True
        elif gap and (choice := self.choice):
            command = BY_NAME[choice.text[1:]] if gap.kind == "command" else None
            goes_on = gap.kind == "file" or (command is not None and bool(command.argument))
            row, column = self._editor.cursor_location
            text = inert(choice.text) + " " * goes_on
            self._editor.replace(
                text, (row, gap.column), (row, column), maintain_selection_offset=False
            )
            if not goes_on:
                self.dismiss()

    def _gap_at_cursor(self) -> Gap | None:
        (row, column), document = self._editor.cursor_location, self._editor.document
        text = document[row] if row < document.line_count else ""
        if not self._editor.selection.is_empty or text[column : column + 1].strip():
            return None
        return menu.gap_at(text[:column], is_all=document.line_count == 1 and column == len(text))

    def _answer(self, gap: Gap | None, options: list[Option], otherwise: str = "") -> None:
        self._answered = gap
        if options or otherwise or self.menu.display:
            self.menu.offer(options, otherwise)

    async def _ask(self) -> None:
        """One request at a time, and then another if the word has changed meanwhile."""
        try:
            while self.is_open and (gap := self._gap) and gap.kind == "file":
                try:
                    found = await self._files(gap.typed)
                except AgconError as error:
                    found = FoundFiles(problem=str(error))
                if gap == self._gap and self.is_open:
                    self._answer(gap, menu.files(found.files), found.problem or "No file matches.")
                    if self._accept_on_arrival:
                        self.accept()
                    return
        finally:
            self._asking = False
