"""The text of a TOML file by its headers, which works on a file that does not parse too."""

import re
import tomllib
from typing import NamedTuple

_LONG_QUOTES = re.compile("\"\"\"|'''")


class Section(NamedTuple):
    key: tuple[str, ...]
    """Empty for what stands before the first header."""
    body: str
    tail: str
    """The comments and blank lines at its end, which are usually about the next section."""


def sections(text: str) -> list[Section]:
    """Their bodies and tails, joined, are the text. A header that is broken begins none."""
    found: list[tuple[tuple[str, ...], list[str]]] = [((), [])]
    quotes = None
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if not quotes and (key := _header(line)):
            found.append((key, []))
        found[-1][1].append(line)
        for mark in _LONG_QUOTES.findall(line) if quotes or _says_something(line) else ():
            quotes = None if mark == quotes else quotes or mark
    return [_section(key, lines) for key, lines in found]


def _section(key: tuple[str, ...], lines: list[str]) -> Section:
    end = max((n for n, line in enumerate(lines, 1) if _says_something(line)), default=0)
    return Section(key, "".join(lines[:end]), "".join(lines[end:]))


def _says_something(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


def _header(line: str) -> tuple[str, ...]:
    key: tuple[str, ...] = ()
    try:
        table = tomllib.loads(line) if line.lstrip().startswith("[") else {}
    except tomllib.TOMLDecodeError:
        return key
    while table and isinstance(table, dict):
        ((name, table),) = table.items()
        key += (name,)
    return key
