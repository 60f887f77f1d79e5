"""What could come next in the composer: a command, an agent, a file or an earlier message."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby, islice
from typing import Literal, NamedTuple

from textual import events
from textual.message import Message

from agcon.model.agents import AgentInfo
from agcon.model.text import one_line
from agcon.protocol.files import FoundFile
from agcon.ui.paint.agents import agent_line
from agcon.ui.paint.pieces import Line, line
from agcon.ui.widgets.rows import RowList
from agcon.ui.writing.commands import BY_NAME, COMMANDS

MOST_OPTIONS = 50
MOST_ROWS = 8
LEAD_CHARACTERS = 20

_MENTION = re.compile(r'(?<![^\s(\[])@(?:"((?:[^"\\]|\\.){0,200})|([^\s"@]{0,200}))\Z')
_NAME = re.compile(r"/([a-z]*)")
_ARGUMENT = re.compile(r"/([a-z]+) +(\S*)")


class Gap(NamedTuple):
    """The word before the cursor, which an option would replace."""

    kind: Literal["command", "agent", "file", "history"]
    typed: str
    column: int = 0


class Option(NamedTuple):
    text: str
    line: Line


def gap_at(before: str, *, is_all: bool) -> Gap | None:
    """From the cursor's line up to the cursor. `is_all` says that there is no other text."""
    if is_all and (found := _NAME.fullmatch(before)):
        return Gap("command", found[1])
    found = _ARGUMENT.fullmatch(before) if is_all else None
    if found and (command := BY_NAME.get(found[1])) and command.takes_agent:
        return Gap("agent", found[2], found.start(2))
    if found := _MENTION.search(before, max(len(before) - 410, 0)):
        return Gap("file", (found[1] or found[2] or "")[:200], found.start())
    return None


def mention(path: str) -> str:
    if re.search(r'[\s"@]', path):
        return '@"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"@{path}"


def commands(typed: str) -> list[Option]:
    found = sorted(
        (one for one in COMMANDS if typed in one.name), key=lambda c: not c.name.startswith(typed)
    )
    width = max(len(one.usage) for one in COMMANDS) + 2
    return [
        Option(
            f"/{one.name}",
            line(
                (f"/{one.name}", "key"),
                (f" {one.argument}".ljust(width - len(one.name)), "muted"),
                (one.help, ""),
            ),
        )
        for one in found
    ]


def agents(typed: str, roster: Iterable[AgentInfo]) -> list[Option]:
    found = [one for one in roster if typed.casefold() in one.id.casefold()]
    found.sort(key=lambda one: (one.id != typed, not one.id.startswith(typed)))
    return [Option(one.id, agent_line(one)) for one in found]


def files(found: Iterable[FoundFile]) -> list[Option]:
    return [Option(mention(one.path), _lit(one.path, set(one.positions))) for one in found]


def earlier(typed: str, history: Iterable[str]) -> list[Option]:
    pattern = re.compile(re.escape(typed), re.IGNORECASE)
    options = []
    for found in islice(filter(None, map(pattern.search, history)), MOST_OPTIONS):
        start = max(found.start() - LEAD_CHARACTERS, 0)
        shown = "…" * bool(start) + one_line(found.string[start:])
        here = pattern.search(shown)
        options.append(Option(found.string, _lit(shown, set(range(*here.span()) if here else ()))))
    return options


def _lit(text: str, positions: set[int]) -> Line:
    runs = groupby(enumerate(text), key=lambda pair: pair[0] in positions)
    return line(*(("".join(c for _, c in run), "key" if lit else "") for lit, run in runs))


class Menu(RowList[Option], can_focus=False):
    """The composer keeps the focus, and steers it."""

    class Changed(Message):
        pass

    def __init__(self, on_click: Callable[[], None]) -> None:
        super().__init__()
        self.display = False
        self._clicked = on_click

    def key_of(self, row: Option) -> Hashable:
        return row.text

    def line_of(self, row: Option, width: int) -> Line:
        return row.line

    def offer(self, options: Sequence[Option], otherwise: str = "") -> None:
        """With no options and nothing to say in their place, it takes no room."""
        self.display, self.empty = bool(options or otherwise), otherwise
        if self.display:
            room = min(MOST_ROWS, self.app.size.height // 4)
            self.styles.height = max(min(len(options), room), 1)
        self.cursor = None
        self.show(options)
        self.move_to(0)
        self.post_message(self.Changed())

    def turn(self, step: int) -> None:
        if self.cursor is not None:
            self.move_to((self.cursor + step) % len(self.rows))

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        super().on_click(event)
        self._clicked()
