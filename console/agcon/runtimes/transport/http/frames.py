"""Cutting a reply into frames, as its bytes arrive."""

import re
from collections.abc import Iterator

FRAME_BYTES = 64 * 2**20
_LINE_END = re.compile(rb"\r\n|\r|\n")
_LINE_TYPES = ("ndjson", "jsonl", "jsonlines")


class OversizeError(Exception):
    def __init__(self) -> None:
        super().__init__(f"over {FRAME_BYTES // 2**20} MB")


class Frames:
    """Server-sent events, lines of JSON, or else one frame of everything, by the content's type."""

    def __init__(self, content_type: str) -> None:
        self._events = content_type == "text/event-stream"
        self.streamed = self._events or content_type.endswith(_LINE_TYPES)
        self._pending = bytearray()
        self._data: list[str] = []
        self._size = 0
        self._after_return = False

    def feed(self, chunk: bytes) -> Iterator[str]:
        """The frames that it completes. Raises `OversizeError`."""
        if self.streamed and chunk:
            chunk = chunk.removeprefix(b"\n") if self._after_return else chunk
            self._after_return = chunk.endswith(b"\r")
        *ended, rest = _LINE_END.split(chunk) if self.streamed else [chunk]
        for piece in ended:
            self._add(piece)
            if frame := self._take(self._line()):
                yield frame
        self._add(rest)

    def rest(self) -> str:
        """What the reply ended in, with nothing to close it."""
        return self._take(self._line()) or self._take("")

    def _add(self, piece: bytes) -> None:
        self._pending += piece
        if len(self._pending) + self._size > FRAME_BYTES:
            raise OversizeError

    def _line(self) -> str:
        line, self._pending = self._pending.decode("utf-8-sig", "replace"), bytearray()
        return line

    def _take(self, line: str) -> str:
        if self._events:
            if line.startswith("data:"):
                self._data.append(line[5:].removeprefix(" "))
                self._size += len(line)
            if line.strip():
                return ""
            line, self._data, self._size = "\n".join(self._data), [], 0
        return line.strip()
