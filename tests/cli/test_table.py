"""One table, as a terminal and as a pipe get it."""

import io

import pytest
from rich.cells import cell_len

from agcon.cli.table import Column, fitted, print_table
from agcon.cli.terminal import cells, clip, wrap

FAMILY = "👩\u200d👩\u200d👧"
HEAD = [
    Column("ID"),
    Column("STATE", "state"),
    Column("SIZE", "figure"),
    Column("TITLE", "prose"),
    Column("NOTE", "prose", spare=True),
]
ROWS = [
    ["ke4n0w7x2c", "failed", "1,020", f"漢字 e\u0301 {FAMILY} 🇯🇵 " * 9, "last"],
    ["t9hq3m1vdb", "running", "7", "two\tfields\nand \x1b[2Jlines\x9b", ""],
]


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True


def on_screen(monkeypatch, encoding="utf-8"):
    monkeypatch.setattr("sys.stdout", screen := Screen(io.BytesIO(), encoding=encoding))
    print_table(HEAD, ROWS, "")
    screen.seek(0)
    return screen.read()


@pytest.mark.parametrize(
    ("glyph", "width"),
    [
        ("漢", 2),
        ("e\u0301", 1),
        (FAMILY, 2),
        ("👍🏽", 2),
        ("🇯🇵", 2),
        ("❤\ufe0f", 2),
        ("ก\u0e34", 1),
    ],
)
def test_a_glyph_is_measured_and_cut_as_one(glyph, width):
    assert cells(glyph * 5) == 5 * width
    assert clip(glyph * 5, 3 * width) == glyph * 2 + "…"
    assert wrap(glyph * 3, 2 * width) == [glyph * 2, glyph]


def test_a_pipe_gets_each_record_whole_on_one_line(capsys):
    print_table(HEAD, ROWS, "")

    assert [line.split("\t") for line in capsys.readouterr().out.splitlines()] == [
        ["ke4n0w7x2c", "failed", "1020", ROWS[0][3].strip(), "last"],
        ["t9hq3m1vdb", "running", "7", r"two fields and lines\x9b", "-"],
    ]


def test_no_rows_is_a_note_and_no_record(capsys):
    print_table(HEAD, [], "Nothing yet.")

    assert capsys.readouterr() == ("", "Nothing yet.\n")


@pytest.mark.parametrize("room", [40, 41, 57, 80, 160])
def test_a_table_fits_and_ids_stay_whole(room):
    header, first, second = fitted(HEAD, ROWS, room)

    assert max(map(cell_len, (header, first, second))) <= room
    assert first.startswith("ke4n0w7x2c  failed   1,020  漢字")
    assert second.startswith("t9hq3m1vdb  running      7  two")
    assert ("NOTE" in header) == (room >= 80)
    assert "NOTE" not in header or cell_len(first) == len(header)


def test_advice_is_wrapped_so_that_none_is_lost():
    advice = "Set the variable SOME_KEY, or take api_key_env away."

    _, *lines = fitted([Column("ID"), Column("STATUS", "advice")], [["a", advice]], 24)

    assert " ".join(line[4:] for line in lines) == advice
    assert max(map(len, lines)) <= 24


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_can_be_turned_off(monkeypatch, variables, coloured):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    text = on_screen(monkeypatch)

    assert ("\x1b[31mfailed" in text, "\x1b" in text) == (coloured, coloured)
    assert "\x1b[2J" not in text


def test_an_ascii_terminal_is_fitted_by_its_escapes(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    text = on_screen(monkeypatch, "ascii")

    assert r"\u6f22" in text
    assert max(map(len, text.splitlines())) == 80
