"""Joining the messages of an agent that streams by sending each token as a status. No I/O.

A2A has no mark for that, and a task's history keeps no states. So it goes by the texts alone,
which makes a snapshot read as the stream did.
"""

from collections import Counter
from dataclasses import dataclass

from agcon.model.base import EntryId

UNSPACED_CHARACTERS = 4
"""The longest token, in a script that has no spaces to tell a token by."""


@dataclass
class Remark:
    block: EntryId
    text: str
    pieces: int = 1

    def goes_on_with(self, piece: str) -> bool:
        if piece.startswith(" ") or self.text.endswith(" "):
            return True
        if len(piece.split()) > 1:
            return False
        unspaced = len(piece) <= UNSPACED_CHARACTERS and not piece.isascii()
        return self.pieces > 1 or unspaced or not piece[:1].isalnum()


class Remarks:
    def __init__(self) -> None:
        self.last: Remark | None = None
        """The one that the next piece may belong to."""
        self._placed: dict[tuple[EntryId, str, int], Remark] = {}
        self._met = Counter[tuple[EntryId, str]]()
        self._latest: tuple[EntryId, str] | None = None

    def rewind(self) -> None:
        """A snapshot follows, which tells it all from the start."""
        self._met.clear()
        self._latest = None

    def close(self) -> None:
        self.last = None

    def take(self, message: EntryId, text: str) -> Remark:
        """Some agents give all their tokens one id, so an id alone does not make a repeat."""
        key, before = (message, text), self._latest
        shares_id = before is not None and before[0] == message
        if not self._met[key] or (shares_id and before != key):
            self._met[key] += 1
        self._latest, place = key, (*key, self._met[key])
        if place not in self._placed:
            self._placed[place] = self._add(message, text, shares_id=shares_id)
        self.last = self._placed[place]
        return self.last

    def retells(self, text: str) -> bool:
        """Whether it is what has just come in pieces, or the start of that."""
        last = self.last
        return last is not None and last.pieces > 1 and last.text.strip().startswith(text.strip())

    def _add(self, message: EntryId, text: str, *, shares_id: bool) -> Remark:
        if (last := self.last) is None or not text:
            return Remark(message, text)
        if (shares_id or last.pieces > 1) and text.strip().startswith(last.text.strip()):
            last.text = max(last.text, text, key=len)  # All of it so far, and not one more piece.
        elif shares_id or last.goes_on_with(text):
            last.text += text
        else:
            return Remark(message, text)
        last.pieces += 1
        return last
