"""One SQLite connection, on a thread of its own."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from agcon.store.schema import connect
from agcon.store.trouble import failure

P = ParamSpec("P")
R = TypeVar("R")


class Database:
    """Runs whole functions, in the order given. A transaction costs one hop between threads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._connection: sqlite3.Connection | None = None

    async def run(
        self,
        work: Callable[Concatenate[sqlite3.Connection, P], R],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        def on_thread() -> R:
            try:
                self._connection = self._connection or connect(self._path)
                return work(self._connection, *args, **kwargs)
            except (sqlite3.Error, OSError) as error:
                raise failure("use the log", self._path, error) from error

        return await asyncio.get_running_loop().run_in_executor(self._thread, on_thread)

    async def close(self) -> None:
        if self._connection:
            await self.run(sqlite3.Connection.close)
        self._thread.shutdown()
