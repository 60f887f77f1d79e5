"""Making keys take effect in the order in which they were typed.

Textual hands a key to the focused widget's queue and goes on to the next, and runs an ordinary
binding only once the key has bubbled back. In a burst, as over a slow link, the letters after
`i` would answer an approval, and those after a backspace would overtake it.
"""

import asyncio
import contextlib
from typing import Any

from textual import events
from textual.app import App
from textual.binding import Binding
from textual.keys import key_to_character
from textual.widget import Widget

from agcon.model.deadlines import within
from agcon.model.errors import SettingsError
from agcon.ui.state.keymap import UNBOUND, key_named

PATIENCE_SECONDS = 1.0


def bind(
    keys: str, action: str, label: str = "", *, name: str | None = None, shown: bool = False
) -> Binding:
    """It runs before the next key is read.

    A label puts it in the help and the palette, `shown` in the key bar. A name lets `[keys]` in
    the settings rebind it, so a name is never changed.
    """
    return Binding(keys, action, label, show=shown, priority=True, id=name)


def unbound(action: str, label: str, *, name: str) -> Binding:
    """It is in the palette, and has a key only if the operator gives it one."""
    return bind(UNBOUND + name, action, label, name=name)


def press(app: App[Any], words: str) -> None:
    """As if the key that a hint names had been typed."""
    with contextlib.suppress(SettingsError):
        key = key_named(words)
        app.post_message(events.Key(key, key_to_character(key)))


async def run_own_binding(widget: Widget, event: events.Key) -> None:
    """For the widgets of Textual's, whose bindings are ordinary ones."""
    active = widget.screen.active_bindings.get(event.key)
    own = active.binding.action if active and active.node is widget else None
    if own and await widget.app.run_action(own, widget):
        event.stop()
        event.prevent_default()


async def caught_up(widget: Widget) -> None:
    """Return once a widget has handled all that it was sent, or seems to have gone."""
    done = asyncio.Event()
    if widget.call_later(done.set):
        with contextlib.suppress(TimeoutError):
            await within(done.wait(), PATIENCE_SECONDS)
