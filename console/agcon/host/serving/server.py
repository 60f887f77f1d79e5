"""Taking connections, until the host is stopped, unneeded or unable to write."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Callable
from functools import partial

from websockets.asyncio.server import ServerConnection, unix_serve
from websockets.frames import CloseCode

from agcon.home import Home
from agcon.host.service import Service
from agcon.host.serving.doorway import Doorway
from agcon.host.serving.listener import Listener
from agcon.host.serving.premises import Premises
from agcon.host.serving.session import Pass, Peer, Session
from agcon.model.hosts import ListenerKeys
from agcon.protocol.frames import REQUEST_BYTES, STOPPED_ON_PURPOSE
from agcon.protocol.heartbeat import GOODBYE_SECONDS

log = logging.getLogger(__name__)


async def serve(
    home: Home, flags: ListenerKeys, on_ready: Callable[[], None], *, on_demand: bool
) -> None:
    """The caller holds the home's lock."""
    premises = Premises(home, flags, on_demand=on_demand)
    service = Service(home)
    may_return = asyncio.Event()

    def on_signal(number: int) -> None:
        if number == signal.SIGTERM and not on_demand:  # As a service is stopped, or restarted.
            may_return.set()
        service.told_to_stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    await service.journal.open()
    writing = asyncio.create_task(service.journal.write_forever())
    try:
        await service.recover()
        may_idle_out = on_demand and not premises.port
        await _listen(service, premises, writing, on_ready, may_idle_out, may_return)
    finally:
        try:
            await service.wind_down()
        finally:
            writing.cancel()
            await service.journal.close()


async def _listen(
    service: Service,
    premises: Premises,
    writing: asyncio.Task[None],
    on_ready: Callable[[], None],
    may_idle_out: bool,
    may_return: asyncio.Event,
) -> None:
    sessions: set[Session] = set()

    async def handle(socket: ServerConnection, pass_: Pass | None = None) -> None:
        assert isinstance(socket, Peer)
        sessions.add(session := Session(service, premises, socket, pass_))
        try:
            await session.serve()
        finally:
            sessions.discard(session)

    listen = partial(
        unix_serve,
        handle,
        create_connection=Peer,
        compression=None,
        max_size=REQUEST_BYTES,
        ping_interval=None,
        close_timeout=GOODBYE_SECONDS,
    )
    doorway = Doorway(service.home, listen)
    server = await doorway.open()
    listening = None
    if port := premises.port:
        listening = asyncio.create_task(Listener(port, server, handle).run())
        log.info("Open to holders of a token on %s", port.url)
    on_ready()
    stopped = asyncio.create_task(service.told_to_stop.wait())
    unneeded = asyncio.create_task(service.until_unneeded(exits_when_idle=may_idle_out))
    homeless = asyncio.create_task(doorway.keep_open())
    await asyncio.wait([writing, stopped, unneeded, homeless], return_when=asyncio.FIRST_COMPLETED)
    code, reason = (STOPPED_ON_PURPOSE if stopped.done() else CloseCode.GOING_AWAY), ""
    if homeless.done():
        code, reason = STOPPED_ON_PURPOSE, ""
    if may_return.is_set():
        code = CloseCode.SERVICE_RESTART
    if writing.done():
        code, reason = CloseCode.INTERNAL_ERROR, "The host cannot write its log, and has ended."
    stopped.cancel()
    unneeded.cancel()
    homeless.cancel()
    service.told_to_stop.set()
    doorway.shut()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(GOODBYE_SECONDS):
            await asyncio.gather(*(session.flush() for session in sessions))
    await asyncio.gather(*(session.hang_up(code, reason) for session in sessions))
    if port and listening:
        listening.cancel()
        await asyncio.wait([listening])
        port.socket.close()
    await doorway.close()
    log.info("Stopping")
