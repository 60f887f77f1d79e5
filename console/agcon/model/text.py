"""Making outside text safe to store and to show, and putting figures into words."""

import re
from decimal import Decimal

_SURROGATES = re.compile("[\ud800-\udfff]")
_SEQUENCES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # CSI: colours, cursor moves, screen modes
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # OSC and its kin: titles, the clipboard
)
_BEGUN = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}|[\]PX^_][^\x07\x1b\n]{0,400}\x1b?)?"
_UNFINISHED = re.compile(rf"\r(?:{_SEQUENCES.pattern}){{0,8}}(?:{_BEGUN})?\Z|{_BEGUN}\Z")
_DIRECTION = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_CONTROLS = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029{_DIRECTION}]")
_LONG_GAP = re.compile(r" {17,}|\n{4,}")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no encoder accepts."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


def inert(text: str) -> str:
    """Text that cannot command a terminal: sequences are removed, other controls spelled out."""
    text = _SEQUENCES.sub("", text).replace("\r\n", "\n")
    return _CONTROLS.sub(lambda match: _escape(match[0]), text)


def settled_length(text: str) -> int:
    """Of a stream so far: how much `inert` will show the same way, whatever follows."""
    return found.start() if (found := _UNFINISHED.search(text)) else len(text)


def as_a_terminal_leaves_it(output: str) -> str:
    """Inert program output, with each line that was redrawn in place in its last form."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
    return inert("\n".join(lines))


def in_full(text: str) -> str:
    """Text that is about to be approved. Nothing is removed, and nothing can hide."""
    visible = "".join(c if c.isprintable() or c == "\n" else _escape(c) for c in text)
    return _LONG_GAP.sub(_name_gap, visible)


def _name_gap(match: re.Match[str]) -> str:
    gap = match[0]
    return f" ‹{len(gap)} spaces› " if gap[0] == " " else f"\n‹{len(gap) - 1} empty lines›\n"


def one_line(text: str, limit: int = 200) -> str:
    """An inert single line of at most `limit` characters."""
    line = " ".join(inert(text.lstrip()[: limit * 4]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def excerpt(text: str, limit: int) -> str:
    """The start and the end of a text, with a count of what lies between."""
    if len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def dollars(amount: Decimal | None) -> str:
    if amount is None:
        return "$?"
    if 0 < amount < Decimal("0.00005"):
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 or amount == round(amount, 2) else f"${amount:.4f}"


def duration(seconds: float) -> str:
    whole = max(int(seconds), 0)
    if whole < 60:
        return f"{whole}s"
    if whole < 3600:
        return f"{whole // 60}m"
    if whole < 86400:
        return f"{whole // 3600}h{whole % 3600 // 60:02}m"
    return f"{whole // 86400}d"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
