"""Reading a paste from the terminal in one piece.

Textual takes a paste a character at a time, which is seconds for a large one. It also drops what
follows an escape character in it, or takes that for keys.
"""

from collections.abc import Iterable

from textual import events
from textual._xterm_parser import BRACKETED_PASTE_END as END
from textual._xterm_parser import BRACKETED_PASTE_START as START
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.message import Message


class PasteParser(XTermParser):
    """Textual's parser is given the two brackets, and nothing that lies between them."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._pasted: list[str] | None = None
        self._recent = ""
        """The end of the last read, since a bracket may come in parts."""

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            bracket = START if self._pasted is None else END
            before, found, data = (self._recent + data).partition(bracket)
            fresh = (before + found)[len(self._recent) :]
            self._recent = "" if found else before[1 - len(bracket) :]
            if self._pasted is None:
                yield from super().feed(fresh)
                self._pasted = [] if found else None
                continue
            self._pasted.append(fresh)
            if found:
                text, self._pasted = "".join(self._pasted).removesuffix(END), None
                yield from (one for one in super().feed(END) if not isinstance(one, events.Paste))
                yield events.Paste(text.replace("\0", ""))


def install() -> None:
    """The driver has no setting for its parser."""
    vars(linux_driver)["XTermParser"] = PasteParser
