"""A long text is cut in runs of blocks, which must come to the same as line by line."""

import random

import pytest

from agcon.ui.transcript import splitter
from agcon.ui.transcript.splitter import Splitter

PLAIN = [
    "Some **words**.\n\n",
    "# Title\n\n\n",
    "- one\n  - two\n- three\n\n",
    "Like so:\n```py\nx = 1\n\ny = 2\n```\n",
    "```diff\n-a\n+b\n```\n\n",
    "```\n\n```\n",
    "w" * 3_000 + ("\n" + " " * 40 + "w" * 200) * 20 + "\n\n",
    "```\n" + ("c" * 200 + "\n") * 38 + "```\n",
]
ODD = [
    *("  indented\n\n", "space \n\n", "crlf\r\n\r\n", "```\ncrlf\r\n```\n", "\n" * 120, " \n"),
    *("~~~\n```\n\n~~~\n", "````\n```\na\n```\n````\n", "```\na\n  ```\n", "```\n```\n", "```a`\n"),
    *("no end", "line\n", "w" * 9_000, "a\n" * 120, "```\n", "\x1c\n\n", "a\x85\n\n"),
]


def told(pieces):
    return [(piece, piece.joint) for piece in pieces]


@pytest.mark.parametrize("seed", range(20))
def test_runs_give_the_pieces_that_lines_give_however_the_text_arrives(seed):
    chance = random.Random(seed)
    parts = [
        chance.choices(PLAIN, k=chance.randrange(90)) + chance.sample(ODD, 2) for _ in "123456"
    ]
    text, streaming = "".join(block for part in parts for block in part), Splitter()

    for end in [*sorted(chance.sample(range(len(text)), 3)), len(text)]:
        by_line = Splitter(takes_runs=False).pieces(text[:end])
        assert told(streaming.pieces(text[:end])) == told(by_line)


def test_only_what_is_looked_at_of_a_long_text_is_read_line_by_line(monkeypatch):
    taken, take = [], Splitter._take
    monkeypatch.setattr(Splitter, "_take", lambda *given: (taken.append(1), take(*given)))

    pieces = Splitter().pieces("".join(f"Paragraph {n}.\n\n" for n in range(20_000)))

    assert len(pieces) == 39_999
    assert [pieces[n].text for n in (0, 20_000, -1)] == [
        f"Paragraph {n}." for n in (0, 10_000, 19_999)
    ]
    assert len(taken) < 10 * splitter.RUN_BLOCKS
