"""Noticing that the other end of a link is gone, which TCP by itself may take hours to do."""

import asyncio
import contextlib

from websockets.asyncio.connection import Connection
from websockets.exceptions import ConcurrencyError, ConnectionClosed
from websockets.frames import CloseCode

MISSED_BEATS = 3
GOODBYE_SECONDS = 1


class Heeding(Connection):
    """Takes any byte as a sign of life. A pong alone could be stuck behind a long frame."""

    received = 0
    fell_silent = False

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        super().data_received(data)

    async def beat(self, seconds: float) -> None:
        """Until the link ends. Beats are counted, so our own pause is not taken for theirs."""
        missed = 0
        with contextlib.suppress(ConnectionClosed):
            while missed < MISSED_BEATS:
                before = self.received
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):  # Writing to a dead peer can block too.
                        await self._show_life()
                        await self.wait_closed()
                        return
                missed = 0 if self.received > before else missed + 1
            self.fell_silent = True
            self.transport.abort()

    async def hang_up(self, code: int = CloseCode.NORMAL_CLOSURE, reason: str = "") -> None:
        """`close` by itself waits for ever on a peer that has stopped reading."""
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(GOODBYE_SECONDS):
                    await self.close(code, reason)
        finally:
            self.transport.abort()

    async def _show_life(self) -> None:
        try:
            await self.ping(b"agcon")
        except ConcurrencyError:  # The last one is still unanswered.
            await self.pong()
