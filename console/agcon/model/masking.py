"""Replacing secret values in text, whole or as it streams.

It imports only the standard library, so that a process can load it in a few milliseconds.
"""

import functools
import json
import re
from collections.abc import Mapping

SHORTEST_LINE = 12
"""Of a value with several lines, each line this long is also masked on its own."""
SHORTEST_FRAGMENT = 4
"""At a cut edge, fewer characters of a value than this are left, being most likely chance."""
COLOUR_REACH = 1_024

# `grep --color` puts these in the middle of a value, and a viewer takes them out again.
_COLOUR = r"\x1b\[[0-9;]{0,32}[mK]"
_COLOURS = re.compile(_COLOUR)
_COLOURS_OR_A_START = re.compile(rf"{_COLOUR}|\x1b(?:\[[0-9;]{{0,32}})?\Z")


def marker(name: str) -> str:
    return f"[secret:{name}]"


class Mask:
    """Immutable. It is false if it has nothing to hide."""

    def __init__(self, names: Mapping[str, str], *, raw: bool = False) -> None:
        """`names` are by value. With `raw`, texts are bytes that were decoded as Latin-1."""
        self.names = dict(names)
        self._markers = {
            form.encode(errors="replace").decode("latin-1") if raw else form: marker(name)
            for value, name in names.items()
            for form in _forms(value)
        }
        # A value may be part of a marker, and masking twice must change nothing.
        ours = {*self._markers.values()}
        self._markers |= {one: one for one in ours if any(form in one for form in self._markers)}
        self._forms = sorted(self._markers, key=len, reverse=True)
        self.longest = len(self._forms[0]) if self._forms else 0

    def __bool__(self) -> bool:
        return bool(self._forms)

    @functools.cached_property
    def raw(self) -> "Mask":
        return Mask(self.names, raw=True)

    def found_in(self, text: str) -> str | None:
        """The marker of a value that the text holds."""
        return next((mark for _, _, mark in self.spans(text)), None)

    def text(self, text: str) -> str:
        return _replaced(text, self.spans(text))

    def data(self, data: bytes) -> bytes:
        return self.raw.text(data.decode("latin-1")).encode("latin-1") if self else data

    def blanked(self, data: bytes) -> bytes:
        """With a star for each byte of a value, so that every offset stays as it is."""
        if not self or not (spans := self.raw.spans(text := data.decode("latin-1"))):
            return data
        stars = [(start, end, re.sub(".", "*", text[start:end])) for start, end, _ in spans]
        return _replaced(text, stars).encode("latin-1")

    def excerpt(self, text: str) -> str:
        """For text that was cut out of more, and so may begin or end inside a value."""
        text = self.text(text)
        rests = (
            form[at:] for form in self._forms for at in _places(text[:SHORTEST_FRAGMENT], form)
        )
        start = max((len(rest) for rest in rests if text.startswith(rest)), default=0)
        end = self.unfinished(text)
        start = start if start >= SHORTEST_FRAGMENT else 0
        return text[start : end if len(text) - end >= SHORTEST_FRAGMENT else None]

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Where values lie, in order, and their markers. Values that overlap make one span."""
        plain = _COLOURS.sub("", text) if self._forms and "\x1b" in text else text
        found = [
            (start, end, self._markers[form])
            for form in self._forms
            if form in plain or (plain is not text and form in text)
            for start, end in _occurrences(form, text, coloured=plain is not text)
        ]
        spans: list[tuple[int, int, str]] = []
        for start, end, mark in sorted(found, key=lambda span: (span[0], -span[1])):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]), spans[-1][2])
            else:
                spans.append((start, end, mark))
        return [span for span in spans if text[span[0] : span[1]] != span[2]]

    def unfinished(self, text: str) -> int:
        """Where an end begins that more text could turn into a value. Without one, the length."""
        base = max(len(text) - self.longest - COLOUR_REACH, 0)
        if not self._forms or text.find("\x1b", base) < 0:
            return self._unfinished(text)
        plain = _COLOURS_OR_A_START.sub("", text[base:])
        if (at := self._unfinished(plain)) == len(plain):
            return self._unfinished(text)
        at += base
        for colour in _COLOURS_OR_A_START.finditer(text, base):
            at += len(colour[0]) if colour.start() <= at else 0
        return at

    def _unfinished(self, text: str) -> int:
        first = len(text)
        for form in self._forms:
            at = text.find(form[0], max(len(text) - len(form) + 1, 0), first)
            while at >= 0 and not form.startswith(text[at:]):
                at = text.find(form[0], at + 1, first)
            first = first if at < 0 else at
        return first


class MaskedStream:
    """Holds back only an end that could become a value."""

    def __init__(self) -> None:
        self._held = ""
        self._released = 0
        """How much of what is held has gone out all the same."""

    def feed(self, mask: Mask, text: str) -> str:
        if not mask:
            return text
        text = self._held + text
        spans, cut = mask.spans(text), mask.unfinished(text)
        for start, end, _ in spans:
            # An endless run of overlapping values is cut, rather than held without bound.
            if start < cut < end:
                cut = start if end - start <= 2 * mask.longest + COLOUR_REACH else end
        return self._release(text, spans, cut, cut)

    def flush(self, mask: Mask) -> str:
        """Give up what is held. If a value is then completed after all, its rest is masked."""
        return self._release(self._held, mask.spans(self._held), len(self._held), 0)

    def _release(self, text: str, spans: list[tuple[int, int, str]], end: int, keep: int) -> str:
        done = self._released
        due = [(max(a - done, 0), b - done, mark) for a, b, mark in spans if done < b <= end]
        self._held, self._released = text[keep:], max(done, end) - keep
        return _replaced(text[done:end], due)


def _forms(value: str) -> set[str]:
    """As it is, and as JSON quotes it, which is how agcon itself stores a reply."""
    lines = (line.strip() for line in value.splitlines())
    forms = {value, *(x for x in lines if len(x) >= SHORTEST_LINE and not x.startswith("-----"))}
    for _ in range(2):  # A call's arguments are JSON within JSON.
        forms |= {json.dumps(x, ensure_ascii=only)[1:-1] for x in forms for only in (True, False)}
    return forms - {""}


def _places(part: str, text: str) -> list[int]:
    places = [text.find(part)]
    while places[-1] >= 0:
        places.append(text.find(part, places[-1] + 1))
    return places[:-1]


def _occurrences(form: str, text: str, *, coloured: bool) -> list[tuple[int, int]]:
    if not coloured:
        return [(at, at + len(form)) for at in _places(form, text)]
    pattern = f"(?:{_COLOUR})*".join(map(re.escape, form))
    return [match.span(1) for match in re.finditer(f"(?=({pattern}))", text)]


def _replaced(text: str, spans: list[tuple[int, int, str]]) -> str:
    pieces, at = [], 0
    for start, end, mark in spans:
        pieces += [text[at:start], mark]
        at = end
    return "".join([*pieces, text[at:]]) if pieces else text
