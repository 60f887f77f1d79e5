"""A very long answer: kept once in the log, cut in lists, and whole for whoever asks for it."""

import hashlib
from sqlite3 import Connection

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.entries import TextEntry
from agcon.model.summary import Summary
from agcon.model.text import excerpt
from agcon.store import log

ANSWER_CHARACTERS = 40_000


class _Digest:
    """Of a text that comes in parts, without the space at its ends."""

    def __init__(self, text: str) -> None:
        self.hash = hashlib.sha256()
        self._space: str | None = None
        """What has come since the last word, if there has been one."""
        for start in range(0, len(text), ANSWER_CHARACTERS):
            self.add(text[start : start + ANSWER_CHARACTERS])

    def add(self, text: str) -> None:
        if text := text.lstrip() if self._space is None else self._space + text:
            words = text.rstrip()
            self.hash.update(words.encode(errors="surrogatepass"))
            self._space = text[len(words) :]


class LastText:
    """Knows a conversation's latest text again when an ending repeats it, and holds none of it."""

    def __init__(self) -> None:
        self._entry: EntryId | None = None
        self._digest = _Digest("")

    def as_stored(self, event: ev.Event) -> ev.Event:
        if isinstance(event, ev.TextStarted) and event.channel == "text":
            self._entry, self._digest = event.id, _Digest(event.text)
        elif isinstance(event, ev.TextAppended) and event.id == self._entry:
            self._digest.add(event.text)
        elif isinstance(event, ev.ExecutionEnded) and self._is_repeated_by(event.answer or ""):
            ends = excerpt(event.answer or "", ANSWER_CHARACTERS)
            return event.model_copy(update={"answer": ends, "answer_in": self._entry})
        return event

    def _is_repeated_by(self, answer: str) -> bool:
        half = ANSWER_CHARACTERS // 2
        # The space around it is read back from the two ends, so they have to hold all of that.
        if len(answer) <= ANSWER_CHARACTERS or answer[:half].isspace() or answer[-half:].isspace():
            return False
        return _Digest(answer).hash.digest() == self._digest.hash.digest()


def unabridged(db: Connection, summary: Summary) -> Summary:
    entry = summary.answer_in and log.entry(db, summary.id, summary.answer_in)
    if not (isinstance(entry, TextEntry) and (ends := summary.answer)):
        return summary
    before, after = ends.removesuffix(ends.lstrip()), ends.removeprefix(ends.rstrip())
    whole = f"{before}{entry.text.strip()}{after}"
    if excerpt(whole, ANSWER_CHARACTERS) != ends:  # A salvaged log may lack part of the text.
        return summary
    return summary.model_copy(update={"answer": whole})


def abridged(summary: Summary) -> Summary:
    """For lists, which are sent often and many at a time."""
    answer = summary.answer
    if answer and not summary.answer_in:
        answer = excerpt(answer, ANSWER_CHARACTERS)
    if answer is summary.answer and not summary.children:
        return summary
    children = tuple(map(abridged, summary.children))
    return summary.model_copy(update={"answer": answer, "children": children})
