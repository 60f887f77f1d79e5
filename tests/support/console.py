"""The real console on a real host, driven by keys and read from its screen."""

import contextlib
import os
import shutil
from unittest import mock

from rich.cells import cell_len
from textual import events
from textual._context import visible_screen_stack
from textual.keys import _character_to_key

from agcon.ui.actions import performer
from agcon.ui.app import Console, Opening
from agcon.ui.dialogs.reader import Confirmation
from tests.support.waiting import PATIENCE_SECONDS, eventually

WIDE, NARROW = (160, 48), (80, 24)


class Operator:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def screen(self):
        """The text of the topmost screen, with what shows behind a dialog."""
        # Without this, a look that comes before Textual's own paint would blank what is behind.
        visible_screen_stack.set(self.app._background_screens)
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def text_of(self, widget):
        return "\n".join(widget.render_line(y).text for y in range(widget.size.height))

    @property
    def deck(self):
        return self.app.main.deck

    def press(self, *keys):
        """All at once, as a terminal delivers keys that were typed quickly."""
        for key in keys:
            character = key if len(key) == 1 else None
            self.app.post_message(
                events.Key(_character_to_key(key) if character else key, character)
            )

    def type(self, text):
        self.press(*text)

    def paste(self, text):
        self.app.post_message(events.Paste(text))

    def send(self, text):
        self.press(*text, "enter")

    async def until(self, condition):
        return await eventually(lambda: self._is_drawn and condition(), lambda: f"\n{self.screen}")

    @property
    def _is_drawn(self):
        """A question shows its title a frame before its text, and takes no yes until then."""
        if not (self.app.screen_stack and isinstance(self.app.screen, Confirmation)):
            return True
        text = self.app.screen._text
        return text.in_view and text.outer_size.height == text.styles.height.value

    async def sees(self, *texts, within=None):
        def shown():
            text = self.text_of(within) if within else self.screen
            return all(one in text for one in texts)

        await self.until(shown)

    async def reads(self, text, within):
        """Wherever it wraps, as it may after a temporary path of any length."""
        await self.until(lambda: "".join(text.split()) in "".join(self.text_of(within).split()))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen)

    async def act(self, *keys):
        """Press keys once the action before has ended, as a person would."""
        await self.until(lambda: not self.app.main.performer._is_working)
        self.press(*keys)

    async def choose(self, words):
        """From the palette."""
        await self.act("ctrl+p", *words, "enter")

    async def click(self, text):
        """On the first character of a text on the screen."""
        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.screen.split("\n")) if text in row)
        await self.pilot.click(offset=(cell_len(row[: row.index(text)]), y))

    async def is_told(self, text):
        await eventually(
            lambda: any(text in notice.message for notice in self.app._notifications),
            lambda: [notice.message for notice in self.app._notifications],
        )


def forget_the_operator(home):
    """On a shared host: no drafts, history, theme or unread marks."""
    shutil.rmtree(home.data_dir / "composer", ignore_errors=True)
    for name in ("read.json", "theme"):
        (home.data_dir / name).unlink(missing_ok=True)


def in_full_colour(home, opening):
    with mock.patch.dict(os.environ, COLORTERM="truecolor"):
        return Console(home, opening)


@contextlib.asynccontextmanager
async def console(agcon, size=WIDE, slow_s=PATIENCE_SECONDS, **opening):
    """Keys wait `slow_s` for an action, so that a loaded machine is not taken for a hung host."""
    app = in_full_colour(agcon.home, Opening(**{"workspace": str(agcon.workspace)} | opening))
    with mock.patch.object(performer, "SLOW_SECONDS", slow_s):
        async with app.run_test(size=size) as pilot:
            yield Operator(app, pilot)
