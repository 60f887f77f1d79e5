"""A widget that says what its rows are, and repaints only those that differ from before."""

import functools
from itertools import zip_longest

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from agcon.model.text import one_line
from agcon.ui.paint.painter import Painter
from agcon.ui.paint.pieces import Piece
from agcon.ui.paint.themes import Worn
from agcon.ui.widgets.keys import press

_painter_of = functools.lru_cache(4)(Painter)


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._strips: list[Strip] = []
        self._ground: tuple[int, Style] | None = None

    @property
    def painter(self) -> Painter:
        worn = self.app.current_theme
        assert isinstance(worn, Worn)
        return _painter_of(worn.own)

    def strips(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            return
        before, self._strips = self._strips, self.strips(width, height)
        pairs = enumerate(zip_longest(before, self._strips))
        if changed := [Region(0, y, width, 1) for y, (old, new) in pairs if _differ(old, new)]:
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = (self.size.width, self.rich_style)  # Too slow to work out for each line.
        try:
            return super().render_lines(crop) if any(self.styles.gutter) else self._bare(crop)
        finally:
            self._ground = None

    def _bare(self, crop: Region) -> list[Strip]:
        """Textual would copy each row, and lose all that is cached on one that only moved."""
        strips = [self.render_line(y) for y in crop.line_range]
        for line_filter in self.get_line_filters():
            behind = self.background_colors[1]
            strips = [strip.apply_filter(line_filter, behind) for strip in strips]
        return [strip.crop(crop.x, crop.right) for strip in strips]

    def render_line(self, y: int) -> Strip:
        width, style = self._ground or (self.size.width, self.rich_style)
        strip = self._strips[y] if y < len(self._strips) else Strip.blank(width)
        return strip.adjust_cell_length(width).apply_style(style)

    def press_hint(self, event: events.Click) -> None:
        """For a canvas that shows keys: a click on one, or on its label, presses it."""
        spot = event.get_content_offset(self)
        if spot is None or spot.y >= len(self._strips):
            return
        key, edge, style = None, 0, self.painter.style("key")
        for segment in self._strips[spot.y]:
            words = segment.text.rstrip()
            if segment.style == style and words:
                key = words.split()[0]
            if key and edge <= spot.x < edge + cell_len(words):
                press(self.app, key)
            key = key if segment.style == style else None
            edge += segment.cell_length

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()


class Label(Canvas):
    """A few pieces, as high as they need. With none, it takes no room."""

    def __init__(self, *pieces: Piece, id: str | None = None) -> None:
        super().__init__(id=id)
        self._pieces = pieces
        self.styles.height = len(pieces)

    def show(self, *pieces: Piece) -> None:
        if pieces != self._pieces:
            if not (pieces and self._pieces):
                self.styles.height = len(pieces)
            self._pieces = pieces
            self.redraw()

    def strips(self, width: int, height: int) -> list[Strip]:
        rows = [row for piece in self._pieces for row in self.painter.paint(piece, width)]
        self.styles.height = len(rows)
        return rows


def caption(widget: Widget, *, title: str | None = None, subtitle: str | None = None) -> None:
    """Write on a border. The words are never read as markup, and equal ones repaint nothing."""
    for name, words in (("border_title", title), ("border_subtitle", subtitle)):
        if words is not None and getattr(widget, f"_shown_{name}", "") != words:
            setattr(widget, f"_shown_{name}", words)
            setattr(widget, name, Text(one_line(words)) if words else None)


def _differ(old: Strip | None, new: Strip | None) -> bool:
    return old is not new and old != new
