"""Where the operator writes. Each conversation has its own draft."""

from dataclasses import dataclass

from textual.message import Message

from agcon.ui.state.desk import Target
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.editor import Editor
from agcon.ui.widgets.keys import bind


class Composer(Editor):
    BINDINGS = [bind("escape", "screen.pane('conversation')")]

    @dataclass
    class Sent(Message):
        target: Target
        text: str

    def __init__(self) -> None:
        super().__init__()
        self._target: Target | None = None
        self._drafts: dict[Target | None, str] = {}

    def address(self, target: Target | None, agent: str | None, hint: str, *, same: bool) -> None:
        """`same` says that the new target is what the former one has become."""
        if target != self._target:
            if not same and self._target is not None:
                self._drafts[self._target] = self.text
                self.load_text(self._drafts.pop(target, ""))
                self.move_cursor(self.document.end)
            self._target = target
        caption(self, title=f"Message {agent}" if agent else "Message")
        self.placeholder = hint

    def give_back(self, target: Target, text: str) -> None:
        """A message that could not be sent goes before whatever has been typed since."""
        if target == self._target:
            self.load_text("\n".join(filter(None, (text, self.text))))
            self.move_cursor(self.document.end)
        else:
            self._drafts[target] = "\n".join(filter(None, (text, self._drafts.get(target))))

    def mention(self, path: str) -> None:
        gap = " " if self.text[-1:].strip() else ""
        self.insert(f"{gap}@{path} ", self.document.end, maintain_selection_offset=False)

    def submit(self) -> None:
        if self.text.strip() and self._target is not None:
            self.post_message(self.Sent(self._target, self.text))
            self.load_text("")
