"""Reading a stretch of a file of any size."""

import codecs
import os
import re
import time
from pathlib import Path
from typing import BinaryIO

from agcon.host.workspace import encodings
from agcon.host.workspace.root import in_words, open_regular, version_of
from agcon.model.masking import COLOUR_REACH
from agcon.protocol.files import FileWindow
from agcon.protocol.results import Window
from agcon.runtimes.secrets import known as known_secrets

WINDOW_BYTES = 128 * 1024
LINE_BYTES = 16 * 1024
"""How far an edge of a window moves to meet the end of a line."""
NUMBERED_BYTES = 8 * 2**20
WRITING_SECONDS = 5
"""For this long after a write, half a character at the end is taken to be on its way."""

_FOLLOWING = bytes(range(0x80, 0xC0))
"""In UTF-8, the bytes of a character after its first."""


def read_window(path: Path, start: int) -> Window:
    """For the host's own files, such as a tool's output."""
    with in_words("read", path.name), open_regular(os.fspath(path)) as file:
        window = Text(file).window(path.name, start)
    return Window(**window.model_dump(include=set(Window.model_fields)))


class Text:
    def __init__(self, file: BinaryIO, known: encodings.Format | None = None) -> None:
        self._file = file
        self._status = os.fstat(file.fileno())
        self.size = self._status.st_size
        head = self.read(0, encodings.SAMPLE_BYTES)
        self.format = known or encodings.sniff(head)
        self.is_undecided = not known and self.format == encodings.UTF8 and head.isascii()
        """It may yet turn out to be Latin-1."""
        self._newline = "\n".encode(self.format.encoding or "ascii")

    def read(self, start: int, end: int) -> bytes:
        """With stars in place of secrets, also of one that an edge cuts through."""
        end, mask = min(end, self.size), known_secrets.mask()
        reach = mask.raw.longest + COLOUR_REACH if mask else 0
        first = max(start - reach, 0)
        data = os.pread(self._file.fileno(), max(end + reach - first, 0), first)
        return mask.blanked(data)[start - first : max(end - first, 0)]

    def window(
        self,
        path: str,
        start: int,
        end: int | None = None,
        length: int = WINDOW_BYTES,
        *,
        align: bool = False,
    ) -> FileWindow:
        forward, from_end = end is None, start < 0 or end is not None
        if end is None:
            start = max(self.size + start, 0) if start < 0 else min(start, self.size)
            end = min(start + length, self.size)
        else:
            end = min(end, self.size)
            start = max(end - length, 0)
        text, limit = "", self.size
        if self.is_undecided:
            self.format = encodings.narrow(self.read(start, end + 3).lstrip(_FOLLOWING))
        if encoding := self.format.encoding:
            limit, reach = self._whole_characters(), min(LINE_BYTES, length // 2)
            start, end = (min(self._character_start(edge), limit) for edge in (start, end))
            if from_end and start:
                start = next(iter(self._line_starts(start, min(start + reach, end - 1))), start)
            elif align:
                start = max(self._line_starts(start - LINE_BYTES, start), default=start)
            if forward and end < limit:
                end = max(self._line_starts(max(end - reach, start + 1), end), default=end)
            text = self.read(max(start, self.format.mark_bytes), end).decode(encoding, "replace")
        return FileWindow(
            path=path,
            text=text,
            start=start,
            end=end,
            size=self.size,
            binary=encoding is None,
            encoding=encoding,
            description=self.format.description,
            more=end < limit,
            line=self._line_number(start),
            version=version_of(self._status),
        )

    def _character_start(self, at: int) -> int:
        """Of the character that the byte at `at` belongs to."""
        if at >= self.size:
            return at
        at -= at % self.format.unit
        if self.format.encoding == "utf-8":
            around = self.read(max(at - 3, 0), at + 1)
            lead = around.rstrip(_FOLLOWING)
            return at - (len(around) - len(lead)) if lead and lead[-1] >= 0xC0 else at
        if self.format.unit == 2 and at and len(pair := self.read(at, at + 2)) == 2:
            is_second_half = pair[self.format.encoding == "utf-16-le"] & 0xFC == 0xDC
            return at - 2 * is_second_half
        return at

    def _whole_characters(self) -> int:
        """The size, less any character that is still being written."""
        if not self.size or abs(time.time() - self._status.st_mtime) > WRITING_SECONDS:
            return self.size
        start = self._character_start(max(self.size - 4, 0))
        decoder = codecs.getincrementaldecoder(self.format.encoding or "ascii")("replace")
        decoder.decode(self.read(start, self.size))
        return self.size - len(decoder.getstate()[0])

    def _line_starts(self, first: int, last: int) -> list[int]:
        """Where lines start, from `first` to `last`."""
        unit = self.format.unit
        base = max(first - unit, 0)
        found = re.finditer(b"(?=%s)" % re.escape(self._newline), self.read(base, last))
        starts = [at + unit for one in found if (at := base + one.start()) % unit == 0]
        return [0, *starts] if first <= 0 else starts

    def _line_number(self, at: int) -> int | None:
        if self.format.encoding is None or at > NUMBERED_BYTES:
            return None
        if self.format.unit == 1:
            return self.read(0, at).count(b"\n") + 1
        return self.read(0, at).decode(self.format.encoding, "replace").count("\n") + 1
