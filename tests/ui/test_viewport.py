from textual.strip import Strip

from agcon.ui.paint.painter import Painter
from agcon.ui.paint.pieces import line, words
from agcon.ui.paint.themes import themes
from agcon.ui.widgets.viewport import Sheet, Viewport

HEIGHT = 4
PAINTER = Painter(themes()["dark"])


class Rig:
    def __init__(self, count, *, follows=True):
        self.pieces = [line((str(number), "")) for number in range(count)]
        self.width, self.painted = 20, set()
        self.view = Viewport(Sheet(self.pieces), self.paint, follows=follows)

    def paint(self, piece) -> list[Strip]:
        self.painted.add(piece)
        return PAINTER.paint(piece, self.width)

    def shown(self):
        return " ".join(row.strip.text.strip() for row in self.view.rows(HEIGHT))

    def scroll(self, step):
        self.view.scroll(step, HEIGHT)
        return self.shown()


def test_it_holds_on_to_the_end_until_it_is_scrolled_and_again_on_getting_back():
    rig = Rig(10)
    assert rig.shown() == "6 7 8 9"
    assert rig.scroll(-2) == "4 5 6 7"
    rig.pieces.append(line(("new", "")))
    assert rig.shown() == "4 5 6 7"
    assert rig.scroll(50) == "7 8 9 new"
    rig.pieces.append(line(("newer", "")))
    assert rig.shown() == "8 9 new newer"


def test_it_stops_at_the_start_and_a_short_text_does_not_move():
    assert Rig(10).scroll(-50) == "0 1 2 3"
    assert Rig(2).scroll(-1) == Rig(2).scroll(1) == "0 1"
    assert Rig(0).scroll(1) == ""


def test_only_what_is_in_view_is_painted():
    rig = Rig(100_000)
    assert rig.scroll(-1) == "99995 99996 99997 99998"
    assert len(rig.painted) == HEIGHT + 1


def test_the_place_survives_a_narrow_window():
    rig = Rig(10, follows=False)
    rig.pieces[0] = words(("aaa bbb ccc ddd eee fff ggg hhh iii jjj", ""))
    before = rig.scroll(1)
    rig.width = 4
    assert rig.shown() == "bbb ccc ddd eee"
    rig.width = 20
    assert rig.shown() == before == "fff ggg hhh iii jjj 1 2 3"


def test_revealing_scrolls_no_further_than_it_must():
    rig = Rig(20, follows=False)
    for position, expected in ((2, "0 1 2 3"), (9, "6 7 8 9"), (5, "5 6 7 8")):
        rig.view.reveal(position, HEIGHT)
        assert rig.shown() == expected
