"""A forked worker. It serves one conversation, one run at a time."""

import asyncio
import faulthandler
import importlib
import io
import os
import socket
import sys
import threading
import time
import traceback
from typing import Any, NoReturn, Protocol, cast

from agcon.runtimes.guest.inside.turn import Json, UnfitError
from agcon.runtimes.transport.jsonrpc import INTERNAL_ERROR, LINE_BYTES, Peer, RpcError

UNFIT = 1
"""The code of an error reply whose words are for the operator as they stand."""


class Engine(Protocol):
    """The class `Engine` of the module that the runtime names."""

    async def run(self, host: Peer, params: Json) -> Json:
        """Return an `Outcome`."""

    async def prepare(self, params: Json) -> Json:
        """Called once, before any run."""


class Worker:
    def __init__(self, engine: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter):
        self.peer = Peer(reader, writer, self._answer, self._cancel)
        self._module = engine
        self._engine: Engine
        self._run: asyncio.Task[Any] | None = None

    async def _answer(self, method: str, params: Json) -> Json | None:
        try:
            if method == "settle":
                _settle(params["started_with"], params["environment"])
                return {"pid": os.getpid()}
            if method == "prepare":
                self._engine = cast(Engine, importlib.import_module(self._module).Engine())
                return await self._engine.prepare(params)
            self._run = asyncio.current_task()
            os.chdir(params["assignment"]["workspace"]["path"])
            os.environ["PWD"] = params["assignment"]["workspace"]["path"]
            return await self._engine.run(self.peer, params)
        except asyncio.CancelledError:
            return None
        except UnfitError as error:
            raise RpcError(UNFIT, str(error)) from None
        except Exception as error:
            raise RpcError(INTERNAL_ERROR, f"{type(error).__name__}: {error}") from None

    def _cancel(self, method: str, params: Json) -> None:
        # Its `run` may have come in the same read, and has to be under way first.
        asyncio.get_running_loop().call_soon(lambda: self._run and self._run.cancel())


def work(engine: str, wire: int, prints: int, lifeline: int) -> NoReturn:
    try:
        os.setsid()
        for stream in (sys.stdout, sys.stderr):
            os.dup2(prints, stream.fileno())
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(line_buffering=True, errors="backslashreplace")
        os.close(prints)
        os.set_inheritable(wire, False)
        faulthandler.enable()
        threading.Thread(target=_end_with_nursery, args=[lifeline], daemon=True).start()
        asyncio.new_event_loop().run_until_complete(_serve(engine, wire))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    # No clean-up may run: it would end commands half-way, which is for the operator to say.
    os._exit(0)


async def _serve(engine: str, wire: int) -> None:
    reader, writer = await asyncio.open_unix_connection(
        sock=socket.socket(fileno=wire), limit=LINE_BYTES
    )
    await Worker(engine, reader, writer).peer.serve()
    os._exit(0)  # At once, before a cancelled tool can go on to its next line.


def _end_with_nursery(lifeline: int) -> None:
    """On a thread, since the user's code may hold up the event loop."""
    os.read(lifeline, 1)
    os._exit(1)


def _settle(started_with: dict[str, str], wanted: dict[str, str]) -> None:
    """Take the caller's environment, and keep what a launcher such as a shim has added."""
    added = {name: value for name, value in os.environ.items() if started_with.get(name) != value}
    os.environ.clear()
    os.environ.update(wanted | added)
    time.tzset()
