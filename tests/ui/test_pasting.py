"""What the terminal sends for a paste, however the reads divide it."""

import pytest
from textual import events

from agcon.ui.writing.pasting import END, START, PasteParser
from tests.support.terminal import Terminal

COLOURED = "\x1b[31mFAILED\x1b[0m and a long line, so answer y\ry\r\x1b"


def heard(data, size):
    parser = PasteParser()
    reads = (data[start : start + size] for start in range(0, len(data), size))
    messages = [message for read in reads for message in parser.feed(read)]
    return [("paste", one.text) if isinstance(one, events.Paste) else one.key for one in messages]


@pytest.mark.parametrize("size", [1, 2, 3, 5, 7, 4_096])
def test_a_paste_is_whole_and_fires_no_key_whatever_it_holds(size):
    data = f"a\x1b[A{START}{COLOURED}{END}b{START}{END}{START}é\0{START}{END}\r"

    assert heard(data, size) == [
        *("a", "up", ("paste", COLOURED), "b"),
        *(("paste", ""), ("paste", f"é{START}"), "enter"),
    ]


def test_escape_just_before_a_paste_comes_first():
    assert heard(f"\x1b{START}text{END}", 100) == ["escape", ("paste", "text")]


@pytest.mark.outside
def test_coloured_output_pasted_into_a_terminal_is_a_draft(agcon):
    with Terminal("--agent", "a") as terminal:
        terminal.sees("Message a")
        terminal._tmux("send-keys", "-l", f"{START}{COLOURED[:-1]}last{END}")
        terminal.sees("FAILED and a long line, so answer y", "last")
    assert agcon("ls") == []
