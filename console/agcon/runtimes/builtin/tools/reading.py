"""`read_file` and `search`. They block, so they are run on a thread."""

import itertools
import stat
import threading
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path

import regex  # type: ignore[import-untyped, unused-ignore]

from agcon.model.masking import MaskedStream
from agcon.model.text import counted
from agcon.runtimes.builtin.tools.catalog import ReadFile, Search, ToolError
from agcon.runtimes.builtin.tools.paths import Paths
from agcon.runtimes.scanning import walk
from agcon.runtimes.secrets import known

READ_BYTES = 30_000
READ_CHARACTERS = READ_BYTES
"""Of a line at a time, which is never fewer bytes."""
MOST_MATCHES = 100
MATCH_CHARACTERS = 250
MATCH_SECONDS = 2.0
"""For one line. `re` has no such limit, and would freeze every conversation while it backtracks."""


class NotTextError(ToolError):
    pass


def read(tool: ReadFile, paths: Paths, stopped: threading.Event) -> str:
    if tool.end_line and tool.end_line < tool.start_line:
        raise ToolError("end_line is before start_line.")
    lines: list[str] = []
    size = number = column = 0
    for number, piece, is_rest in _pieces(paths.regular(tool.path), paths, stopped):
        if tool.end_line and number > tool.end_line:
            break
        if number < tool.start_line:
            continue
        column = (column if is_rest else 0) + len(piece)
        if number == tool.start_line:
            piece = piece[max(tool.start_column - 1 - (column - len(piece)), 0) :]
        if len(data := piece.encode()) > (room := READ_BYTES - size):
            if size and not is_rest:
                return f"{''.join(lines)}\n[Cut here. Go on with start_line={number}.]"
            fits = data[:room].decode(errors="ignore")
            rest = f"start_line={number}, start_column={column - len(piece) + len(fits) + 1}"
            advice = f"Go on with {rest}, or skip its rest with start_line={number + 1}"
            return f"{''.join(lines)}{fits}\n[Line {number} is cut here. {advice}.]"
        size += len(data)
        lines.append(piece)
    return "".join(lines) or f"[Nothing there. The file has {counted(number, 'line')}.]"


def search(
    tool: Search,
    paths: Paths,
    stopped: threading.Event,
    barred: Callable[[Path], bool] = lambda _: False,
) -> str:
    """`barred` tells the files under a directory that rules keep it from."""
    try:
        pattern = regex.compile(tool.pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ToolError(f"The pattern is not a regular expression: {error}.") from None
    start = paths.resolve(tool.path)
    is_tree = start.is_dir()
    files = _files(start, tool.glob, paths) if is_tree else iter([paths.regular(tool.path)])
    found: list[str] = []
    skipped = withheld = 0
    for path in itertools.takewhile(lambda _: not stopped.is_set(), files):
        if is_tree and barred(path):
            withheld += 1
            continue
        try:
            for number, text in _matches(path, paths, pattern, stopped):
                if len(found) == MOST_MATCHES:
                    return "\n".join([*found, f"[Over {MOST_MATCHES} matches. Narrow the search.]"])
                found.append(f"{paths.shown(path)}:{number}: {text}")
        except TimeoutError:
            raise ToolError(f"The pattern is too slow on {paths.shown(path)}.") from None
        except (OSError, NotTextError):
            if not is_tree:
                raise
            skipped += 1
    note = f"\n[Skipped {counted(skipped, 'binary or unreadable file')}.]" if skipped else ""
    note += f"\n[Skipped {counted(withheld, 'file')} that rules restrict.]" if withheld else ""
    return ("\n".join(found) or "No matches.") + note


def _files(start: Path, glob: str | None, paths: Paths) -> Iterator[Path]:
    # To fnmatch `*` crosses folders already, and `**/` would insist on one.
    globs = {glob, glob.replace("**/", "")} if glob else {"*"}
    for name, status in walk(start):
        path = start / name
        names = (name, path.name, paths.shown(path))
        wanted = stat.S_ISREG(status.st_mode) and any(fnmatch(n, g) for n in names for g in globs)
        if wanted and paths.is_visible(path):
            yield path


def _matches(
    path: Path, paths: Paths, pattern: "regex.Pattern[str]", stopped: threading.Event
) -> Iterator[tuple[int, str]]:
    matched, before = 0, ""
    for number, piece, is_rest in _pieces(path, paths, stopped):
        line = (before[-MATCH_CHARACTERS:] if is_rest else "") + piece.rstrip("\r\n")
        before = piece
        if number != matched and (match := pattern.search(line, timeout=MATCH_SECONDS)):
            matched, margin = number, MATCH_CHARACTERS // 5
            start = 0 if match.end() <= MATCH_CHARACTERS else max(match.start() - margin, 0)
            end = start + MATCH_CHARACTERS
            yield number, "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _pieces(path: Path, paths: Paths, stopped: threading.Event) -> Iterator[tuple[int, str, bool]]:
    """Numbered lines. A long one comes in pieces, of which all but the first are its rest.

    They are masked before anything is cut or searched, so no part of a secret is given away.
    """
    number, is_rest, mask = 0, False, known.mask()
    stream = MaskedStream()
    with open(
        path, encoding="utf-8-sig", errors="replace", newline="\n", opener=paths.opener
    ) as file:
        while not stopped.is_set() and (piece := file.readline(READ_CHARACTERS)):
            if "\0" in piece:
                raise NotTextError(f"{path.name} is binary, or is not in UTF-8. Use the shell.")
            number += not is_rest
            goes_on = len(piece) == READ_CHARACTERS and not piece.endswith("\n")
            if mask and (is_rest or goes_on):
                shown = stream.feed(mask, piece) + ("" if goes_on else stream.flush(mask))
            else:
                shown = mask.text(piece) if mask else piece
            yield number, shown, is_rest
            is_rest = not piece.endswith("\n")
