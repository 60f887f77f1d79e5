"""Unified diffs of a file's text."""

import difflib

from agcon.model.text import excerpt
from agcon.model.values import FileDiff

PATCH_CHARACTERS = 200_000


def file_diff(path: str, before: str, after: str) -> FileDiff:
    lines = list(difflib.unified_diff(split_lines(before), split_lines(after), path, path))
    body = lines[2:]
    return FileDiff(
        path=path,
        patch=excerpt("".join(lines), PATCH_CHARACTERS),
        added=sum(line.startswith("+") for line in body),
        removed=sum(line.startswith("-") for line in body),
    )


def split_lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    lines = [f"{line}\n" for line in whole]
    return [*lines, f"{last}\n\\ No newline at end of file\n"] if last else lines
