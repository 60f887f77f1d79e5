"""One run's account at the relay: each request becomes a model call of its turn."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Mapping

from agcon.model.base import EntryId
from agcon.model.events import ModelCallEnded
from agcon.model.text import one_line, well_formed
from agcon.runtimes.interface import Failed, Turn
from agcon.runtimes.refusals import WORDS_CHARACTERS, cause_of, words_in
from agcon.runtimes.relay.reading import Reading
from agcon.runtimes.relay.upstream import Upstream
from agcon.runtimes.resets import seconds_to_wait

INTERRUPTED = "The call was interrupted."


class Meter:
    def __init__(
        self,
        turn: Turn,
        upstream: Upstream,
        model: str,
        url: str,
        token: str,
        catch_up: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.url, self.token, self.upstream = url, token, upstream
        self.call: EntryId | None = None
        """The model call that began last."""
        self.calls = 0
        """How many have begun in this run."""
        self.paused = False
        """A call was refused, at a cap or for a loop. The rest of this run's are refused too."""
        self.failure: Failed | None = None
        """What went wrong with the call that ended last, in the provider's words."""
        self.amend: Callable[[bytes], bytes] | None = None
        """For a program whose requests have a fault that none of its settings mends."""
        self._turn, self._model, self._catch_up = turn, model, catch_up
        self._gate = asyncio.Lock()
        self._open: set[ModelCall] = set()
        self._requests: set[asyncio.Task[object]] = set()
        self._idle = asyncio.Event()
        self._idle.set()

    async def settled(self, timeout: float = 2.0) -> None:
        """Wait until no call is in flight, for a program that stops reading before the usage."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._idle.wait()

    # What the relay calls

    def serves(self, request: asyncio.Task[object]) -> None:
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)

    async def begin(self, model: str | None) -> "ModelCall | None":
        """None if the request must not go out."""
        if self._catch_up:
            await self._catch_up()
        async with self._gate:  # Or requests that meet one cap together would each open an item.
            if self.paused:
                return None
            name = self.upstream.priced_as(one_line(well_formed(model or self._model), 200))
            if (entry := await self._turn.begin_model_call(name)) is None:
                self.paused = True
                return None
        self.call, self.calls = entry, self.calls + 1
        self._open.add(call := ModelCall(entry, self._turn, self.upstream, self._ended))
        self._idle.clear()
        return call

    def close(self) -> None:
        for call in list(self._open):
            call.abandon()
        for request in list(self._requests):
            request.cancel()

    def _ended(self, call: "ModelCall") -> None:
        self._open.discard(call)
        self.failure = call.failure
        if not self._open:
            self._idle.set()


class ModelCall:
    """One request in flight. It ends once, by whichever way comes first."""

    def __init__(
        self, entry: EntryId, turn: Turn, upstream: Upstream, ended: Callable[["ModelCall"], None]
    ) -> None:
        self.failure: Failed | None = None
        self._entry, self._turn, self._upstream, self._ended = entry, turn, upstream, ended
        self._reading = Reading()
        self._began_at = time.monotonic()
        self._first_token_after: float | None = None
        self._over = False

    def hear(self, chunk: bytes) -> None:
        """Call it before passing the chunk on, so that the next request meets this one's spend."""
        if self._over:
            return
        self._turn.pulse()
        self._reading.feed(chunk)
        if self._first_token_after is None and self._reading.has_output:
            self._first_token_after = time.monotonic() - self._began_at
        if self._reading.ended:
            self.finish()

    def finish(self) -> None:
        reading, address = self._reading, self._upstream.address
        reading.finish()
        if reading.error:
            words = self._safe(reading.error)
            self._end(Failed(message=f"Error from {address}: {words}", cause=cause_of(None, words)))
        elif not reading.whole:
            self._end(Failed(message=f"The reply from {address} stopped before it was finished."))
        else:
            self._end(None)

    def refuse(self, status: int, headers: Mapping[str, str], body: str) -> None:
        words = self._safe(words_in(body))
        message = f"HTTP {status} from {self._upstream.address}: {words}".removesuffix(": ")
        if status in (401, 403):
            variable = self._upstream.key_variable
            advice = f"Check {variable}" if variable else "Name a key with api_key_env"
            message = f"{message.removesuffix('.')}. {advice}."
        wait = seconds_to_wait(headers, words) if status == 429 else None
        self._end(Failed(message=message, cause=cause_of(status, words), retry_after=wait))

    def fail(self, words: str) -> None:
        self._end(Failed(message=self._safe(words)))

    def abandon(self) -> None:
        """The program has hung up, or the run is over."""
        if self._reading.whole or self._reading.error:
            self.finish()
        else:
            self._end(None, INTERRUPTED)

    def _safe(self, words: str) -> str:
        return one_line(well_formed(self._upstream.without_key(words)), WORDS_CHARACTERS)

    def _end(self, failure: Failed | None, error: str | None = None) -> None:
        if self._over:
            return
        self._over, self.failure = True, failure
        self._turn.report(
            ModelCallEnded(
                id=self._entry,
                tokens=self._reading.tokens,
                error=failure.message if failure else error,
                first_token_after=self._first_token_after,
            )
        )
        self._ended(self)
