"""Sending finished spans to the collector that the settings name, if they name one.

The log is the queue. All that waits in memory is a cursor for each conversation, and all that
a commit pays for is setting that cursor.
"""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from agcon.config.schema import OtlpKeys
from agcon.config.settings import SettingsFile
from agcon.host.errand import Errand
from agcon.host.recording.journal import Journal
from agcon.host.tracing.otlp_post import headers_from, post
from agcon.host.tracing.traces import Traces
from agcon.model.base import ConversationId, Environment
from agcon.model.errors import AgconError, NotFoundError, SettingsError
from agcon.model.events import Record
from agcon.model.otlp import otlp_request
from agcon.model.summary import Summary
from agcon.protocol.traces import ExportTrace

MOST_CONVERSATIONS = 1_000
GATHER_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 60
PARTING_SECONDS = 2
_WORTH_RETRYING = (429, 502, 503, 504)

log = logging.getLogger(__name__)


@dataclass
class _Unsent:
    after: int
    upto: int
    environment: Environment | None = field(default=None, repr=False)


class Collector:
    def __init__(self, settings: SettingsFile, journal: Journal, traces: Traces) -> None:
        self.problem: str | None = None
        """Why the latest spans were not delivered."""
        self._settings, self._journal, self._traces = settings, journal, traces
        self._unsent: dict[ConversationId, _Unsent] = {}
        self._errand = Errand(self._send_all)
        self._overflowed = False

    def stored(self, records: Sequence[Record], roots: Sequence[Summary]) -> None:
        for root in roots:
            unsent = self._unsent.setdefault(root.id, _Unsent(records[0].seq - 1, 0))
            unsent.upto = records[-1].seq
            unsent.environment = self._journal.environment(root.id) or unsent.environment
        while len(self._unsent) > MOST_CONVERSATIONS:
            del self._unsent[next(iter(self._unsent))]
            self._overflowed = True
        self._errand.set_going()

    async def close(self) -> None:
        await self._errand.close(PARTING_SECONDS)

    async def _send_all(self) -> None:
        pause = GATHER_SECONDS
        while self._unsent:
            await self._errand.pause(pause)
            last_chance = self._errand.is_closing
            delivered = await self._round()
            if last_chance:
                return
            pause = GATHER_SECONDS if delivered else min(pause * 2, LONGEST_PAUSE_SECONDS)

    async def _round(self) -> bool:
        overflowed, self._overflowed = self._overflowed, False
        try:
            if (keys := self._settings.keys().otlp) is None:
                self._unsent.clear()
                self.problem = None
                return True
            if overflowed:
                log.warning(
                    "OTLP: Too many conversations wait. The oldest ones' spans are dropped."
                )
            for root, unsent in list(self._unsent.items()):
                try:
                    await self._send(keys, root, unsent)
                except SettingsError as error:  # Another caller's environment may do better.
                    self._complain(f"{error} The spans of {root} are dropped.")
                    self._unsent.pop(root, None)
                except NotFoundError:  # It was deleted meanwhile.
                    self._unsent.pop(root, None)
        except OSError as error:
            self._complain(f"The collector cannot be reached: {str(error) or 'it timed out'}.")
            return False
        except AgconError as error:
            self._complain(str(error))
            return False
        return True

    async def _send(self, keys: OtlpKeys, root: ConversationId, unsent: _Unsent) -> None:
        headers, upto = headers_from(keys, unsent.environment or dict(os.environ)), unsent.upto
        live, more = await self._journal.load(root), True
        while more:
            query = ExportTrace(conversation=root, after=unsent.after, content=keys.content)
            page = await self._traces.export(live, query, only_finished=True)
            if page.spans:
                status = await post(keys, headers, otlp_request(page.spans))
                if status in _WORTH_RETRYING:
                    raise AgconError(f"The collector answers HTTP {status}. Its spans are kept.")
                refusal = f"The collector answers HTTP {status}. Those spans are dropped."
                self._complain(None if 200 <= status < 300 else refusal)
            unsent.after, more = max(page.cursor, unsent.after), page.more
        if unsent.upto == upto:
            self._unsent.pop(root, None)

    def _complain(self, problem: str | None) -> None:
        if problem != self.problem:
            log.warning("OTLP: %s", problem or "The collector takes spans again.")
        self.problem = problem
