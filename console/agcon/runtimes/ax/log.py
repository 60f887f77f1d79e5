"""AX's SQLite event log, opened read-only and for one short query at a time."""

import contextlib
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from agcon.model.errors import AgconError
from agcon.runtimes.ax.wire import Step

BUSY_SECONDS = 2
PAGE_ROWS = 200


class LogError(AgconError):
    pass


class Row(NamedTuple):
    number: int
    payload: bytes

    def step(self) -> Step | None:
        """None if it is damaged."""
        try:
            return Step.model_validate_json(self.payload).model_copy(update={"number": self.number})
        except ValueError:
            return None


class EventLog:
    """Every method blocks, and raises `LogError` if the file cannot be read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def conversations(self) -> list[str]:
        """The latest to be written to comes first. Rows have no time, only their order."""
        query = "SELECT conversation_id FROM conversation_log GROUP BY 1 ORDER BY MAX(rowid) DESC"
        return [key for (key,) in self._rows(query) if isinstance(key, str)]

    def page(
        self, conversation: str, after: int = 0, count: int = PAGE_ROWS, *, last: bool = False
    ) -> list[Row]:
        """The first rows after that number, or the last ones, in order.

        They come in pages, since the server's writer waits for as long as a query lasts.
        """
        query = (
            "SELECT {step}, CAST(IFNULL(payload, '') AS BLOB) FROM conversation_log "
            "WHERE conversation_id = ? AND {step} > ? AND typeof({step}) = 'integer' "
            f"ORDER BY {{step}} {'DESC' if last else 'ASC'} LIMIT ?"
        )
        return sorted(Row(*row) for row in self._rows(query, conversation, after, count))

    def changed_at(self) -> float:
        moments = [0.0]
        for file in (self.path, Path(f"{self.path}-wal")):
            with contextlib.suppress(OSError):
                if (found := file.stat()).st_size:
                    moments.append(found.st_mtime)
        return max(moments)

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            if not self.path.is_file():
                raise self._unreadable("there is no such file")
            address = f"{self.path.as_uri()}?mode=ro"
            with contextlib.closing(sqlite3.connect(address, BUSY_SECONDS, uri=True)) as db:
                columns = {row[1] for row in db.execute("PRAGMA table_info(conversation_log)")}
                if not (named := columns & {"step", "seq"}):
                    raise self._unreadable("it has no conversation_log table with a seq or a step")
                return db.execute(query.format(step=max(named)), values).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise self._unreadable(str(error)) from None

    def _unreadable(self, why: str) -> LogError:
        return LogError(f"AX's event log {self.path} cannot be read: {why}.")
