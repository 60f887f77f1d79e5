"""Finding text in a file of any size, a bounded stretch at a time."""

import heapq
import re
import time
from collections.abc import Iterator

from agcon.host.workspace.windows import Text
from agcon.model.errors import UsageError
from agcon.protocol.files import Match, Search, SearchResult

BLOCK_BYTES = 512 * 1024
REQUEST_SECONDS = 0.25


def search(file: Text, query: Search) -> SearchResult:
    if file.format.encoding is None:
        raise UsageError(f"The file is not text: it holds {file.format.description}.")
    needle = _Needle(query.text, file)
    at, deadline = min(query.start, file.size), time.monotonic() + REQUEST_SECONDS
    while True:
        start, end = (max(at - BLOCK_BYTES, 0), at) if query.backward else (at, at + BLOCK_BYTES)
        best = None
        for first, last in needle.occurrences(file.read(start, end + needle.most_bytes)):
            if start + first >= end:
                break
            if (start + first) % file.format.unit == 0:
                best = (start + first, start + last)
                if not query.backward:
                    break
        if best:
            return SearchResult(match=Match(start=best[0], end=best[1]), resume=None)
        at = start if query.backward else end
        if not 0 < at < file.size:
            return SearchResult(match=None, resume=None)
        if time.monotonic() > deadline:
            return SearchResult(match=None, resume=at)


class _Needle:
    def __init__(self, text: str, file: Text) -> None:
        self.most_bytes = 4 * len(text)
        caseless = text == text.lower()
        encodings = ["utf-8", "latin-1"] if file.is_undecided else [file.format.encoding or "utf-8"]
        # Lowering the bytes is many times faster than an expression with a choice at each letter.
        self._lowers = caseless and file.format.unit == 1
        cases = [
            {letter, letter.upper()}
            if caseless and len(letter.upper()) == 1 and not (self._lowers and letter.isascii())
            else {letter}
            for letter in text
        ]
        forms = (b"".join(_either(letters, one) for letters in cases) for one in encodings)
        self._patterns = [re.compile(form) for form in dict.fromkeys(forms)]

    def occurrences(self, data: bytes) -> Iterator[tuple[int, int]]:
        data = data.lower() if self._lowers else data
        return heapq.merge(*(_spans(pattern, data) for pattern in self._patterns))


def _spans(pattern: re.Pattern[bytes], data: bytes) -> Iterator[tuple[int, int]]:
    at = 0
    while found := pattern.search(data, at):
        yield found.span()
        at = found.start() + 1


def _either(letters: set[str], encoding: str) -> bytes:
    forms = [re.escape(data) for letter in letters if (data := letter.encode(encoding, "ignore"))]
    return forms[0] if len(forms) == 1 else b"(?:%s)" % (b"|".join(sorted(forms)) or b"(?!)")
