"""Another program's results, in the forms that the built-in tools give theirs."""

from agcon.model.diffs import PATCH_CHARACTERS
from agcon.model.text import excerpt
from agcon.model.values import FileDiff

TAIL_CHARACTERS = 2_000
"""How much of a running call's output is shown."""


def with_status(output: str, status: int | None) -> str:
    """A command's output, and its exit status if that is a failure."""
    return f"{output.rstrip()}\n[exit status {status}]".lstrip() if status else output


def diff_of(hunks: str, before: str, after: str) -> FileDiff:
    """From a unified diff with no heading, and the file's path before and after it."""
    signs = [line[:1] for line in hunks.split("\n")]
    patch = excerpt(f"--- {before}\n+++ {after}\n{hunks}", PATCH_CHARACTERS)
    return FileDiff(path=after, patch=patch, added=signs.count("+"), removed=signs.count("-"))
