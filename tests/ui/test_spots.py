"""From rows back to the text that was written, and on to a clipboard."""

import os
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.entries import MarkEntry, MessageEntry, TextEntry, ToolEntry
from agcon.model.errors import UsageError
from agcon.model.timeline import Timeline
from agcon.model.values import ToolCall, ToolResult
from agcon.ui.paint.pieces import Patch
from agcon.ui.transcript import clipboard
from agcon.ui.transcript.blocks import TranscriptBlocks
from agcon.ui.transcript.search import Search, pattern_of
from agcon.ui.transcript.selection import under
from agcon.ui.transcript.splitter import Splitter
from agcon.ui.transcript.spots import END, Atlas, Extent, Spot
from agcon.ui.widgets.scroller import restyled
from agcon.ui.widgets.viewport import Viewport
from tests.support.fuzzing import examples
from tests.ui.test_painting import MARKDOWN, PAINTER

PLACE = {"id": "e", "position": 1, "seq": 1, "at": 0, "agent": "a"}


def said(text):
    return TextEntry(**PLACE, channel="text", text=text)


def ran(output):
    call = ToolCall(name="shell", arguments={"command": "ls"}, title="ls")
    return ToolEntry(**PLACE, call=call, result=ToolResult(outcome="ok", output=output))


class Page:
    def __init__(self, entry, width=24, *, unfolded=False):
        reading = SimpleNamespace(timeline=Timeline([entry]), more_before=False, more_after=False)
        self.blocks = TranscriptBlocks(reading)
        self.blocks.toggled |= {entry.id} if unfolded else set()
        self.atlas = Atlas(self.blocks, lambda piece: PAINTER.glyphs(piece, width))
        view = Viewport(self.blocks, lambda piece: PAINTER.paint(piece, width), follows=False)
        self.rows = view.rows(40)

    def at(self, text, unit="character", shift=0):
        row = next(row for row in self.rows if text in row.strip.text)
        return under(self.atlas.row(row.place), row.strip.text.index(text) + shift, unit)

    def dragged(self, first, last):
        return self.atlas.text(self.at(first).joined(self.at(last, shift=len(last) - 1)))


def test_a_selection_is_the_markdown_with_no_break_where_it_wrapped():
    page = Page(
        said("Some **bold words** that wrap over `rows`.\n\n- one\n- two\n\n```sh\nls -l\n```")
    )
    assert page.dragged("Some", "rows.") == "Some **bold words** that wrap over `rows`."
    assert page.dragged("•", "-l") == "- one\n- two\n\n```sh\nls -l"


def test_code_is_copied_with_its_tabs_and_without_its_margin():
    code = "if a_long_name and another_one:\n\treturn [1,  2]"
    assert Page(said(f"```py\n{code}\n```")).dragged("if", "2]") == code


def test_output_is_copied_without_its_margin():
    output = "│ a row that is longer than the pane\n  indented"
    assert Page(ran(output), unfolded=True).dragged("│ a row", "indented") == output


def test_clicks_take_a_path_whole_and_then_its_line():
    page = Page(said("first\nlook in /var/log/a-very-long-name/app.log, please\nlast"))
    assert page.atlas.text(page.at("var", "word")) == "/var/log/a-very-long-name/app.log"
    assert page.atlas.text(page.at("var", "line")).split()[::3] == ["look", "please"]


def test_wide_and_joined_characters_are_taken_whole():
    page = Page(said("x漢e\u0301👩‍👩‍👧y"))
    taken = [page.atlas.text(page.at("x", shift=cell)) for cell in range(7)]
    assert taken == ["x", "漢", "漢", "e\u0301", "👩‍👩‍👧", "👩‍👩‍👧", "y"]


@pytest.mark.parametrize("text", ["x" * 30_000, "a line\n" * 500 + "end"], ids=["line", "lines"])
def test_a_text_that_was_cut_into_pieces_is_copied_with_no_seam(text):
    inside = Extent(Spot(1), Spot(1, END))
    assert Page(said(text)).atlas.text(inside) == text
    message = MessageEntry(**PLACE, text=text, origin="operator")
    assert Page(message).atlas.text(inside) == f"you\n{text}"


@examples(100)
@given(MARKDOWN, st.integers(1, 30))
def test_pieces_are_slices_of_their_text_and_every_row_leads_into_it(text, width):
    page = Page(said(text), width)
    pieces = [piece for piece in Splitter().pieces(text) if not hasattr(piece, "left")]
    assert text.startswith("".join(piece.joint + piece.text for piece in pieces))
    for row in page.rows:
        shown = page.atlas.row(row.place)
        start, stop = shown.whole()
        assert 0 <= start.offset <= stop.offset <= len(shown.text)


async def test_a_match_is_found_across_the_cut_in_a_long_line_and_marked_across_a_wrap():
    page = Page(said("x" * 7_997 + "NeEdLe" + "x" * 9_000))
    search = Search(page.blocks, "needle")
    assert await search.step(None, 1)
    assert search.match.start == Spot(1, 0, 7_997)
    page = Page(said("aaaaaaaaaaaaaaaaaaa one two"))
    rows = [page.atlas.row(row.place) for row in page.rows[1:]]
    pattern = Search(page.blocks, "one two").pattern
    assert [row.cuts(row.occurrences(pattern)) for row in rows] == [[20, 23], [0, 3]]


@pytest.mark.parametrize(
    ("typed", "written"),
    [("CAFÉ", "cafe\u0301"), ("cafe\u0301", "café"), ("Maße", "MASSE"), ("masse", "Maße")],
)
def test_a_text_matches_however_it_is_spelt(typed, written):
    assert pattern_of(typed).fullmatch(written)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_long_code_block_is_cut_alike_whole_or_line_by_line(end):
    rows = [
        "```py",
        *["short"] * 230,
        "``",
        *["x" * 90] * 150,
        "y" * 9_000,
        *[""] * 210,
        "```",
        "a",
    ]
    text, splitter = "", Splitter()
    for row in rows:
        streamed = splitter.pieces(text := text + row + end)
    assert [(p, p.joint) for p in streamed] == [(p, p.joint) for p in Splitter().pieces(text)]


def test_a_sequence_is_inert_wherever_a_chunk_ends():
    hostile = "a\x1b[2J\x1b[?1049h\x1b]0;title\x07\x1b]52;c;eA==\x1b\\b"
    for cut in range(1, len(hostile) + 1):
        for page in (Page(said(hostile[:cut])), Page(ran(hostile[:cut]), unfolded=True)):
            assert all(row.strip.text.isprintable() for row in page.rows)
            assert "\x1b" not in page.atlas.text(Extent(Spot(1), Spot(1, END)))


def test_a_progress_bar_shows_only_its_last_state():
    page = Page(ran("".join(f"\r{n}%" for n in range(101))), unfolded=True)
    assert [row.strip.text.strip(" │") for row in page.rows[2:]] == ["command: ls", "100%"]


@pytest.mark.parametrize("width", range(4, 9))
def test_marking_wide_characters_keeps_the_edge_straight(width):
    page = Page(said("漢字e\u0301 👩‍👩‍👧x漢字❤️"), width)
    for row in page.rows:
        for offset in range(14):
            cuts = page.atlas.row(row.place).cuts([Extent(Spot(1, 0, offset), Spot(1, END))])
            assert restyled(row.strip, cuts, PAINTER.style("match")).text == row.strip.text


def test_a_diff_block_is_drawn_as_a_diff():
    assert list(Splitter().pieces("```diff\n-old\n+new\n```")) == [Patch("-old\n+new", (" ", ""))]


@pytest.mark.parametrize(
    "entry",
    [
        MarkEntry(**PLACE, event=ev.Noted(text="Saved image/png as /my home/files/k3x.png")),
        ran("Drawn.\nSaved image/png as /my home/files/k3x.png"),
        ran("[image/png, saved as /my home/files/k3x.png]"),
    ],
    ids=["note", "call", "mcp"],
)
def test_what_an_agent_returned_shows_as_a_file(entry):
    rows = [row.strip.text.strip(" │") for row in Page(entry, 60).rows]
    assert rows[-2:] == ["▤ file image/png", "/my home/files/k3x.png"]


@pytest.fixture
def local_clipboard(tmp_path, monkeypatch):
    program = tmp_path / "wl-copy"
    program.write_text(f"#!/bin/sh\ncat > '{tmp_path}/clipboard'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("WAYLAND_DISPLAY", "test")
    for name in ("SSH_TTY", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "clipboard"


async def test_a_local_program_takes_what_is_too_large_for_a_terminal(local_clipboard):
    terminal, text = [], "漢" * 400_000
    told = await clipboard.copy(SimpleNamespace(copy_to_clipboard=terminal.append), text)
    assert (told, terminal) == ("Copied 400,000 characters.", [])
    assert local_clipboard.read_text(encoding="utf-8") == text


async def test_over_ssh_only_the_terminal_is_used_and_its_limits_are_told(
    local_clipboard, monkeypatch
):
    monkeypatch.setenv("SSH_TTY", "/dev/pts/9")
    terminal = []
    app = SimpleNamespace(copy_to_clipboard=terminal.append)
    assert await clipboard.copy(app, "x") == "Copied 1 character."
    assert "Some terminals drop" in await clipboard.copy(app, "x" * 100_000)
    with pytest.raises(UsageError, match="too large for a terminal"):
        await clipboard.copy(app, "x" * 1_000_000)
    assert ([len(one) for one in terminal], local_clipboard.exists()) == ([1, 100_000], False)
