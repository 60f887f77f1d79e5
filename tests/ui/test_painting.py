import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.color import Color

from agcon.ui.paint import pieces as p
from agcon.ui.paint.painter import Painter
from agcon.ui.paint.themes import themes
from agcon.ui.transcript.splitter import Splitter
from tests.support.fuzzing import examples

PAINTER = Painter(themes()["dark"])
KINDS = {
    "line": lambda text: p.line((text, "")),
    "words": lambda text: p.words((text, "")),
    "prose": p.Prose,
    "code": lambda text: p.Code(text, "python"),
    "numbered": lambda text: p.Code(text, "text", number=7),
    "patch": p.Patch,
}
MARKDOWN = st.lists(
    st.sampled_from(
        [
            "word ",
            "\n",
            "\n\n",
            "```",
            "~~~",
            "py",
            "- ",
            "1. ",
            "  ",
            "# ",
            "> ",
            "|a|",
            "|-|",
            "\r",
        ]
    )
).map("".join)


def painted(*pieces, width=60):
    return [row.text for piece in pieces for row in PAINTER.paint(piece, width)]


def as_markdown(text, width=60):
    return "\n".join(row.rstrip() for row in painted(*Splitter().pieces(text), width=width))


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_control_sequences_never_reach_the_terminal(kind):
    hostile = "a\x1b[2J\x1b[?1049h\x1b]0;title\x07\x1b]52;c;eA==\x1b\\b\x9b1m\u202e\x1b["
    (row,) = painted(kind(hostile))
    assert row.isprintable()
    assert "ab" in row


@pytest.mark.parametrize(
    "text", ["&#27;[2J &#x202e; &#13;", "<http://x/%1b[2J>", "[a](\x1b]0;x\x07)"]
)
def test_markdown_cannot_encode_a_control_character(text):
    assert all(row.isprintable() for row in painted(p.Prose(text)))


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_brackets_show_as_typed(kind):
    assert "[/x] [a=1,b=2] :smile: [b" in painted(kind("[/x] [a=1,b=2] :smile: [b"))[0]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("width", range(1, 16))
def test_every_row_fills_its_width_exactly(kind, width):
    rows = painted(kind("漢字e\u0301 👩‍👩‍👧x漢\t字🇩🇪❤️ " * 3), width=width)
    assert {cell_len(row) for row in rows} == {width}


def test_markdown_hides_nothing():
    shown = as_markdown("<script>x</script>\n\n[ref]: target\n\n![alt](pic.png) [here](http://far)")
    assert all(part in shown for part in ("<script>x</script>", "[ref]: target", "pic.png", "far"))


def test_a_narrow_table_folds_its_cells_and_cuts_none():
    shown = as_markdown("|a|b|\n|-|-|\n|0123456789|abcdefghij|", width=14)
    assert set("0123456789abcdefghij") <= set(shown)


def test_markdown_is_drawn_and_code_is_highlighted():
    text = "# Title\n\nSome **bold**.\n\n1. one\n\n2. two\n\n```python\nreturn '**x**'\n```\nEnd"
    assert as_markdown(text) == "Title\n\nSome bold.\n\n 1 one\n\n 2 two\n\n return '**x**'\n\nEnd"
    (row,) = PAINTER.paint(p.Code("return 'x'", "python"), 20)
    assert len({segment.style.color for segment in row if segment.text.strip()}) == 2


def test_code_keeps_its_empty_lines_and_its_indent():
    assert as_markdown("```\n\nif x:\n\n\ty\n```") == "\n if x:\n\n     y"


@examples(300)
@given(MARKDOWN, st.lists(st.integers(0, 200)))
def test_any_chunking_of_a_stream_gives_the_same_pieces(text, cuts):
    splitter = Splitter()
    for cut in sorted(cuts):
        splitter.pieces(text[:cut])
    assert list(splitter.pieces(text)) == list(Splitter().pieces(text))


@examples(150)
@given(MARKDOWN, st.integers(1, 40))
def test_any_markdown_can_be_drawn_at_any_width(text, width):
    assert {cell_len(row) for row in painted(*Splitter().pieces(text), width=width)} <= {width}


@pytest.mark.parametrize("text", ["x" * 300_000, "```\n" + "line\n" * 60_000, "- item\n" * 40_000])
def test_a_huge_text_comes_in_small_pieces_and_loses_nothing(text):
    made = Splitter().pieces(text)
    assert max(len(piece.text) for piece in made) < 15_000
    assert "".join("".join(piece.text for piece in made).split()) == "".join(text.split()).lstrip(
        "`"
    )


@given(st.lists(st.sampled_from(["a", "\n", "b" * 3_000, "\n" * 70]), max_size=12).map("".join))
def test_portions_keep_every_character_and_add_only_line_breaks_that_were_needed(text):
    parts = list(p.portions(text))
    assert "".join(parts).replace("\n", "") == text.replace("\n", "")
    if max(map(len, text.split("\n"))) < p.PIECE_CHARACTERS:
        assert "\n".join(parts) == text.removesuffix("\n")


def luminance(colour):
    shares = Color.parse(colour).get_truecolor().normalized
    red, green, blue = (c / 12.92 if c <= 0.03928 else ((c + 0.055) / 1.055) ** 2.4 for c in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("behind", ["background", "surface", "added", "removed"])
def test_every_colour_of_text_has_a_contrast_of_four_and_a_half(theme, behind):
    colours = themes()[theme].colours
    for name in ("text", "muted", "accent", "agent", "ok", "warning", "error"):
        low, high = sorted(luminance(colours[one]) + 0.05 for one in (name, behind))
        assert high / low >= 4.5, name
