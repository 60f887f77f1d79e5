"""Finding text in a file of any size, a bounded stretch at a time."""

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
        self._lowers = caseless and text.isascii() and file.format.unit == 1
        forms = (_pattern(text, one, caseless=caseless and not self._lowers) for one in encodings)
        self._pattern = re.compile(b"|".join(dict.fromkeys(forms)))

    def occurrences(self, data: bytes) -> Iterator[tuple[int, int]]:
        data, at = data.lower() if self._lowers else data, 0
        while found := self._pattern.search(data, at):
            yield found.span()
            at = found.start() + 1


def _pattern(text: str, encoding: str, *, caseless: bool) -> bytes:
    parts = []
    for letter in text:
        cases = {letter, letter.upper()} if caseless and len(letter.upper()) == 1 else {letter}
        forms = sorted(
            re.escape(data) for case in cases if (data := case.encode(encoding, "ignore"))
        )
        parts.append(forms[0] if len(forms) == 1 else b"(?:%s)" % (b"|".join(forms) or b"(?!)"))
    return b"".join(parts)
