import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.base import storable
from agcon.model.grants import Grant
from agcon.model.text import as_a_terminal_leaves_it, in_full, inert, one_line
from agcon.model.values import ToolCall

outside_text = st.lists(
    st.sampled_from(["\x1b", "[", "2J", "]0;", "\x07", "\x9b", "\r", "\n", "\u202e"]) | st.text()
).map("".join)


@given(outside_text)
def test_no_control_character_gets_through(text):
    for shown in (inert(text), in_full(text), one_line(text), as_a_terminal_leaves_it(text)):
        assert {c for c in shown if unicodedata.category(c) == "Cc"} <= {"\n", "\t"}
        assert "\u202e" not in shown


@given(outside_text)
def test_text_to_approve_loses_no_visible_character(text):
    shown = iter(in_full(text))

    assert all(c in shown for c in text if c.isprintable() and c != " ")


def test_a_progress_bar_is_left_in_its_last_form():
    assert as_a_terminal_leaves_it("10%\r50%\r\x1b[32m100%\x1b[0m\r\ndone") == "100%\ndone"


def test_lone_surrogates_are_mended_at_any_depth():
    call = ToolCall(name="n", arguments={"k\ud83d": [{"v": "a\udc00b"}, 1]})

    mended = storable(proposed := ev.ToolProposed(call=call))

    assert (mended.id, mended.call.arguments) == (proposed.id, {"k\ufffd": [{"v": "a\ufffdb"}, 1]})


@pytest.mark.parametrize(
    ("arguments", "covered"),
    [
        ({"command": "src/run --fast"}, True),
        ({"command": "src/run; rm x"}, False),
        ({"command": "src/run $(rm x)"}, False),
        ({"command": "src/run\nrm x"}, False),
        ({"command": "src/run > x"}, False),
        ({"path": "src/a.py"}, True),
        ({"path": "src/../secret"}, False),
        ({"other": "src/a.py"}, False),
    ],
)
def test_a_pattern_spans_no_second_command_and_no_way_out(arguments, covered):
    grant = Grant(tool="t", arguments={}, pattern="src/*")

    assert grant.covers("t", arguments) is covered
    assert not grant.covers("another", arguments)
