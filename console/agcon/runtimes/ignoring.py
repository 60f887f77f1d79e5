"""The patterns of one ignore file, as git reads them."""

import re
from typing import NamedTuple

_TOKEN = re.compile(r"\\.|\*+|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.DOTALL)
_IN_BRACKETS = re.compile(r"\[:(\w+):\]|\\?(.)", re.DOTALL)
_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class _Pattern(NamedTuple):
    expression: re.Pattern[str]
    ignores: bool
    folders_only: bool
    by_path: bool


class IgnoreFile:
    def __init__(self, text: str) -> None:
        lines = reversed(text.replace("\r\n", "\n").split("\n"))
        self._patterns = list(filter(None, map(_parsed, lines)))
        # Most names match nothing, and these find that out in two steps.
        self._any_name, self._any_path = (
            re.compile(
                "|".join(p.expression.pattern for p in self._patterns if p.by_path == by_path),
                re.DOTALL,
            )
            for by_path in (False, True)
        )

    def ignores(self, path: str, name: str, *, is_folder: bool) -> bool | None:
        """None if no pattern is about it. The folders above it are for the caller to ask about."""
        if self._any_name.fullmatch(name) or self._any_path.fullmatch(path):
            for expression, ignores, folders_only, by_path in self._patterns:
                if (is_folder or not folders_only) and expression.fullmatch(
                    path if by_path else name
                ):
                    return ignores
        return None


def _parsed(line: str) -> _Pattern | None:
    glob = line.removeprefix("!").rstrip(" ")
    if glob.endswith("\\") and line.endswith(" "):
        glob += " "
    folders_only, glob = glob.endswith("/"), glob.removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    *folders, last = glob.removeprefix("/").split("/")
    try:
        parts = ["(?:[^/]+/)*" if part == "**" else f"{_name(part)}/" for part in folders]
        expression = re.compile("".join([*parts, ".+" if last == "**" else _name(last)]), re.DOTALL)
    except (ValueError, KeyError, re.error):  # Git skips a line that it cannot read.
        return None
    return _Pattern(expression, not line.startswith("!"), folders_only, "/" in glob)


def _name(glob: str) -> str:
    """Each star but the last takes its first fit for good, so no pattern backtracks for long."""
    pieces = [""]
    for token in _TOKEN.findall(glob):
        if token[0] == "*":
            pieces.append("")
        elif token in ("\\", "["):
            raise ValueError(glob)
        elif token[0] == "[":
            pieces[-1] += _brackets(token[1:-1])
        else:
            pieces[-1] += "[^/]" if token == "?" else re.escape(token[-1])
    first, *rest = pieces
    middle = "".join(f"(?>[^/]*?{piece})" for piece in rest[:-1])
    return f"{first}{middle}[^/]*{rest[-1]}" if rest else first


def _brackets(inside: str) -> str:
    def member(found: re.Match[str]) -> str:
        return _CLASSES[found[1]] if found[1] else "-" if found[0] == "-" else re.escape(found[2])

    negated = inside.startswith(("!", "^"))
    members = re.sub("-(?=-)", r"\\-", _IN_BRACKETS.sub(member, inside[negated:]))
    return f"(?!/)[{'^' * negated}{members}]"
