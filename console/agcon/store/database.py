"""One SQLite connection, on a thread of its own."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from agcon.model.errors import StoreError
from agcon.store.schema import connect

P = ParamSpec("P")
R = TypeVar("R")


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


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
                fix = " Restore a backup, or move it away to begin an empty one." * is_damage(error)
                raise StoreError(f"Cannot use the log {self._path}: {error}.{fix}") from error

        return await asyncio.get_running_loop().run_in_executor(self._thread, on_thread)

    async def close(self) -> None:
        if self._connection:
            await self.run(sqlite3.Connection.close)
        self._thread.shutdown()
