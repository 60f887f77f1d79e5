"""Painting a screen once as it opens. Textual would paint it empty, then measured, then filled."""

import asyncio

from textual import events, on
from textual.screen import Screen

LONGEST_SECONDS = 0.1
"""A host that is slower than this gets the empty panes to say so."""


class Curtained(Screen[None]):
    """It is laid out and takes keys from the start, and shows once it has been unveiled."""

    _is_veiled = True
    _patience: asyncio.TimerHandle | None = None

    def unveil(self) -> None:
        """Once the changes so far have been laid out."""
        self.call_after_refresh(self._show)

    def on_mount(self) -> None:
        self._patience = asyncio.get_running_loop().call_later(LONGEST_SECONDS, self._show)

    def on_unmount(self) -> None:
        if self._patience:
            self._patience.cancel()

    @on(events.ScreenResume)
    def _keep_first_styles(self, event: events.ScreenResume) -> None:
        if self.stack_updates == 0:  # Each widget has only just been styled, as it was mounted.
            event.refresh_styles = False

    def _show(self) -> None:
        if self._is_veiled:
            self._is_veiled = False
            self.refresh()

    def _compositor_refresh(self) -> None:
        if self._is_veiled:
            self._dirty_widgets.clear()  # Or the screen would keep trying.
        else:
            super()._compositor_refresh()
