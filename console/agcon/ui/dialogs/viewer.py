"""A file or a program's output, of any size, with search and a mode that follows its end."""

from collections.abc import Callable, Iterable

from textual.widget import Widget

from agcon.protocol.files import Match
from agcon.ui.dialogs.dialog import Dialog
from agcon.ui.dialogs.pages import FilePages
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Hint
from agcon.ui.state.excerpt import WINDOW_BYTES, Excerpt
from agcon.ui.state.fresh import Fresh
from agcon.ui.widgets.canvas import Label, caption
from agcon.ui.widgets.editor import Field
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.scroller import Scroller
from agcon.ui.widgets.viewport import START, Place

FOLLOW_SECONDS = 0.5
CONTEXT_ROWS = 3
NEAR_BYTES = 400


class _Text(Scroller):
    def __init__(self, pages: FilePages, on_scroll: Callable[[], None]) -> None:
        super().__init__(pages, follows=True)
        self._on_scroll = on_scroll

    def scrolled(self) -> None:
        super().scrolled()
        self._on_scroll()


class Viewer(Dialog[None]):
    BINDINGS = [
        bind("q", "cancel"),
        bind("g,home", "jump(False)"),
        bind("G,end,F", "jump(True)"),
        bind("slash", "ask"),
        bind("n", "find(False)"),
        bind("N", "find(True)"),
        bind("t", "table"),
        bind("h,left", "shift(-1)"),
        bind("l,right", "shift(1)"),
    ]

    def __init__(self, title: str, excerpt: Excerpt, path: str | None) -> None:
        """A program's output, which has no path, opens at its end."""
        self._excerpt, self._pages = excerpt, FilePages(excerpt, path)
        keys: list[Hint] = [("/", "search"), ("n N", "next, previous"), ("G", "follow the end")]
        if self._pages.may_be_table:
            keys += [("h l", "columns"), ("t", "table or text")]
        super().__init__(title, [*keys, ("esc", "close")], classes="-full")
        self._work = Fresh(self._fetch, self._draw)
        self._heading, self._text = Label(), _Text(self._pages, self._work.hurry)
        self._query = Field(placeholder="Text to find")
        self._query.display = False
        self._to_end: bool | None = path is None
        self._backward: bool | None = None
        self._match: Match | None = None
        self._notice: str | None = None

    def content(self) -> Iterable[Widget]:
        yield from (self._heading, self._text, self._query)

    def on_mount(self) -> None:
        self.run_worker(self._work.keep())
        self._work.hurry()
        self.set_interval(FOLLOW_SECONDS, self._poll)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action == "cancel" or self.focused is not self._query

    def action_cancel(self) -> None:
        if self._query.display:
            self._stop_asking()
        else:
            super().action_cancel()

    def action_jump(self, to_end: bool) -> None:
        self._to_end, self._match = to_end, None
        self._work.hurry()

    def action_ask(self) -> None:
        self._query.display = True
        self.set_focus(self._query)

    def action_find(self, backward: bool) -> None:
        if self._text.needle:
            self._backward = backward
            self._work.hurry()

    def action_table(self) -> None:
        self._pages.toggle_table()
        self._draw()

    def action_shift(self, step: int) -> None:
        self._pages.shift_columns(step)
        self._draw()

    def on_input_submitted(self, message: Field.Submitted) -> None:
        self._text.needle, self._match = message.value, None
        self._stop_asking()
        self.action_find(backward=self._text.viewport.top is None)

    def _stop_asking(self) -> None:
        self._query.display = False
        self.set_focus(self._text)

    def _poll(self) -> None:
        if self._text.viewport.top is None:
            self._work.touch()

    async def _fetch(self) -> None:
        excerpt, viewport = self._excerpt, self._text.viewport
        if (to_end := self._to_end) is not None:
            await excerpt.jump(-WINDOW_BYTES if to_end else 0)
            viewport.top, self._to_end, self._notice = None if to_end else START, None, None
        if (backward := self._backward) is not None:
            self._backward = None
            await self._find(backward=backward)
        elif viewport.top is None:
            await excerpt.grow()
        await excerpt.surround(self._position())

    async def _find(self, *, backward: bool) -> None:
        excerpt, text = self._excerpt, self._text
        if self._match:
            start = self._match.start if backward else self._match.end
        else:
            start = excerpt.windows[-1].end if backward else self._position()
        match = await excerpt.find(text.needle, start, backward=backward)
        self._notice = None if match else f"No match {'above' if backward else 'below'}."
        if match:
            self._match, window = match, await excerpt.jump(match.start)
            if match.start - window.start > NEAR_BYTES:  # Far into a long line.
                window = await excerpt.jump(match.start - NEAR_BYTES // 4, align=False)
            await excerpt.surround(window.start)
            text.viewport.top = Place(window.start)
            text.viewport.scroll(-CONTEXT_ROWS, text.size.height)

    def _position(self) -> int:
        top = self._text.viewport.top
        return self._excerpt.windows[-1].start if top is None else max(top.position, 0)

    def _draw(self) -> None:
        windows = self._excerpt.windows
        self.complain(
            self._work.problem or self._notice or (windows[0].problem if windows else None)
        )
        self._text.redraw()
        if windows:
            self._pages.pieces(0)  # A table's heading is known once its start is laid out.
            self._heading.show(*self._pages.heading)
            last = windows[-1]
            place = f"{self._position() / max(last.size, 1):.0%}" * (last.size > WINDOW_BYTES)
            following = self._text.viewport.top is None
            facts = [last.description, figures.size(last.size), "following" if following else place]
            caption(self.frame, subtitle=" · ".join(fact for fact in facts if fact))
