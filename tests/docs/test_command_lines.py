"""Every command line in the manual is one that agcon takes, and every command is in the manual."""

import contextlib
import itertools
import re
import shlex

import pytest

from agcon.cli.parser import build
from agcon.model.errors import UsageError
from tests.docs.pages import PAGES, blocks, first_cells, inline, name

EXAMPLES = {
    "ACTION": "allow",
    "DATE": "2026-01-31",
    "JSON": "{}",
    "REPAIR": "trim",
    "HOST:PORT": "127.0.0.1:7420",
    **dict.fromkeys(["N", "SEQ", "SECONDS", "TIME"], "1"),
}
"""For the placeholders that the parser looks into."""
SHELL_OPERATOR = re.compile(r"[|<>;&()]+")


def in_blocks(page):
    for block in blocks(page, "", "sh", "console"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(
                r"(?:^|[$|(;] ?|&& |^  |xargs \S+ |/bin/|=\S+ )agcon( .*|$)", line
            ):
                yield found[1]


def in_prose(page):
    for code in (one.content for one in inline(page, "code_inline")):
        if found := re.search(r"(?:^|\| |\$\()agcon( .*|$)", code):
            yield found[1].removesuffix(')"')
    for code in first_cells(page, "Command"):
        if not re.match(r"[/-]|agcon|journalctl|py|bash|commands\.", code):
            yield code


def readings(line):
    """The words of each command that a synopsis stands for, with all that is optional."""
    line = re.sub(r"\[(--[\w-]+) \| (--[\w-]+)\]", r"\1|\2", line)
    lexer = shlex.shlex(re.sub(r"(?<=\S)\|(?=\S)", "¦", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = itertools.takewhile(lambda word: not SHELL_OPERATOR.fullmatch(word), lexer)
    choices = [word.strip("[]").removesuffix("...").split("¦") for word in words if word != "…"]
    return [[EXAMPLES.get(word, word) for word in one] for one in itertools.product(*choices)]


def refusals(lines, *, whole):
    for line in lines:
        for words in readings(line):
            try:
                with contextlib.suppress(SystemExit):  # Only --help and --version exit.
                    build().parse_args(words)
            except UsageError as error:
                if whole or not re.search("are required|is required|expected one", str(error)):
                    yield f"{line}: {error}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_command_lines_parse(page):
    """Prose may name a command without its arguments."""
    assert [*refusals(in_blocks(page), whole=True), *refusals(in_prose(page), whole=False)] == []


@pytest.mark.parametrize("line", ["ls --achived", "repair CONV drop|mend", "stop CONV [--hard]"])
def test_a_mistake_would_be_found(line):
    assert len([*refusals([line], whole=False)]) == 1


def test_every_command_is_shown():
    lines = [line for page in PAGES for line in (*in_blocks(page), *in_prose(page))]
    shown = {words[0] for line in lines for words in readings(line) if words}

    assert set(build().commands) - shown == set()
