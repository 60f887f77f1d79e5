"""One agent's server, as one caller reaches it."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from agcon.model.base import Environment
from agcon.model.errors import SettingsError
from agcon.model.masking import Mask
from agcon.model.outside_json import json_or_none, read_json
from agcon.model.text import one_line, well_formed
from agcon.runtimes.endpoints import SHORTEST_KEY, find_key, shown
from agcon.runtimes.paths import path_of
from agcon.runtimes.refusals import WORDS_CHARACTERS, words_in
from agcon.runtimes.resets import seconds_to_wait
from agcon.runtimes.tools import templates
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.transport.http.faults import CutError, MalformedError, RefusalError
from agcon.runtimes.transport.http.frames import Frames, OversizeError
from agcon.runtimes.transport.http.settings import ServerSettings

if TYPE_CHECKING:
    from aiohttp import ClientResponse

    from agcon.runtimes.transport.http.web import Site

Fields = Mapping[str, str]
ERROR_BYTES = 64 * 2**10


def segment(name: str) -> str:
    """Outside text as one step of a path."""
    if name in (".", ".."):  # However they are spelled, a server takes them for a move.
        raise RefusalError(f"'{name}' cannot be part of an address.")
    return quote(name, safe="", errors="replace")


class Stream:
    """A reply that the server has begun. Iterating gives the JSON of each frame."""

    def __init__(self, headers: Fields, frames: AsyncIterator[Any]) -> None:
        self.headers, self._frames = headers, frames

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._frames


class Server:
    """Requests raise `ServerError`. A `path` is added to the url, or is an address beside it."""

    def __init__(
        self,
        agent: str,
        settings: ServerSettings,
        environment: Environment,
        *,
        scheme: str = "Bearer",
        pulse: Callable[[], None] | None = None,
    ) -> None:
        """`environment` is the caller's, with the agent's secrets. Raises `SettingsError`."""
        self.address = shown(settings.url)
        self._agent, self._settings, self._environment = agent, settings, environment
        self._pulse = pulse
        names = [*filter(None, [settings.api_key_env]), *settings.secret_names]
        keys = {name: find_key(agent, [name], environment)[1] for name in names}
        self._mask = Mask({key: name for name, key in keys.items() if len(key) >= SHORTEST_KEY})
        self.headers = {name: templates.fill(one, keys) for name, one in settings.headers.items()}
        if name := settings.api_key_env or settings.secret:
            self.headers["Authorization"] = f"{scheme} {keys[name]}"
        self.ca_file = ca_file_of(agent, settings, environment)
        self._site: Site | None = None

    def owns(self, url: str) -> bool:
        """Whether an address has the same origin, so that the key may go there."""
        try:
            return _origin(url) == _origin(self._settings.url) and "@" not in urlsplit(url).netloc
        except ValueError:
            return False

    async def json(
        self,
        method: str,
        path: str = "",
        body: object = None,
        *,
        query: Fields | None = None,
        headers: Fields | None = None,
    ) -> Any:
        """The whole reply, or None if it is empty."""
        headers = {"Accept": "application/json", **(headers or {})}
        async with self._request(method, path, body, query, headers) as response:
            return next(iter([one async for one in self._frames(response, Frames(""))]), None)

    @contextlib.asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str = "",
        body: object = None,
        *,
        query: Fields | None = None,
        headers: Fields | None = None,
    ) -> AsyncIterator[Stream]:
        """Server-sent events or lines of JSON. A plain reply is one frame. Leaving hangs up."""
        headers = {"Accept": "text/event-stream", **(headers or {})}
        async with (
            self._request(method, path, body, query, headers) as response,
            contextlib.aclosing(self._frames(response, Frames(response.content_type))) as frames,
        ):
            yield Stream(response.headers, frames)

    async def download(
        self, path: str, *, query: Fields | None = None
    ) -> AsyncGenerator[bytes, None]:
        async with self._request("GET", path, None, query, {}) as response:
            async for chunk in self._chunks(response):
                yield chunk

    def malformed(self, what: str, sample: object = None) -> MalformedError:
        """`what` follows "sent", such as "a frame that is no event"."""
        quoted = "" if sample is None else f": {self.safe(str(sample), 200)}"
        return MalformedError(f"{self.address} sent {what}{quoted.removesuffix('.')}.")

    def cut(self) -> CutError:
        """For a stream that closes before the protocol's last frame."""
        return CutError(f"The stream from {self.address} ended before the work did.")

    def safe(self, words: str, limit: int = WORDS_CHARACTERS) -> str:
        """The server's words as one line. It may have echoed the key."""
        return one_line(self._mask.text(well_formed(words)), limit)

    @contextlib.asynccontextmanager
    async def _request(
        self, method: str, path: str, body: object, query: Fields | None, headers: Fields
    ) -> AsyncIterator["ClientResponse"]:
        if path[:1] not in ("", "/") and not self.owns(path):
            raise RefusalError(f"{self.safe(shown(path), 200)} is not on {self.address}.")
        site = self._site = self._site or await asyncio.to_thread(self._load)
        stack = contextlib.AsyncExitStack()
        try:
            sending = site.request(method, path, body, headers, query)
            response = await stack.enter_async_context(sending)
        except RefusedError as error:
            raise RefusalError(self._sentence(str(error))) from None
        except UnansweredError as error:
            raise CutError(self._sentence(str(error))) from None
        # The site is not shown what the caller's block raises: an `OSError` there is no cut.
        async with contextlib.aclosing(stack):
            if response.status >= 400:
                raise await self._refusal(response)
            yield response

    def _load(self) -> "Site":
        web = importlib.import_module("agcon.runtimes.transport.http.web")
        site: Site = web.Site(self._settings.url, self.headers, self._environment, self.ca_file)
        with contextlib.suppress(RefusedError):  # The request reports it.
            site.trust()
        return site

    async def _chunks(self, response: "ClientResponse") -> AsyncIterator[bytes]:
        from agcon.runtimes.transport.http.web import chunks_of

        try:
            async for chunk in chunks_of(response):
                yield chunk
        except UnansweredError:
            raise CutError(f"The connection to {self.address} broke in mid-reply.") from None

    async def _frames(
        self, response: "ClientResponse", cutter: Frames
    ) -> AsyncGenerator[Any, None]:
        try:
            async for chunk in self._chunks(response):
                for text in cutter.feed(chunk):
                    if self._pulse:  # A comment that keeps the line open is no sign of work.
                        self._pulse()
                    if text != "[DONE]":
                        yield self._decoded(text)
            if (text := cutter.rest()) and text != "[DONE]":
                if cutter.streamed and json_or_none(text) is None:
                    raise self.cut()
                yield self._decoded(text)
        except OversizeError as error:
            raise self.malformed(f"a frame of {error}") from None

    def _decoded(self, text: str) -> Any:
        try:
            return read_json(text)
        except ValueError:
            raise self.malformed("something that is not JSON", words_in(text)) from None

    async def _refusal(self, response: "ClientResponse") -> RefusalError:
        data, status = bytearray(), response.status
        with contextlib.suppress(CutError):
            async for chunk in self._chunks(response):
                data += chunk
                if len(data) >= ERROR_BYTES:
                    break
        text = data.decode(errors="replace")
        body = json_or_none(text)
        match body:
            case {"status": {"message": str(words)}}:
                words = self.safe(words)
            case _:
                words = self.safe(words_in(text))
        said = f"HTTP {status} from {self.address}: {words}".removesuffix(": ").removesuffix(".")
        wait = seconds_to_wait(response.headers, words) if status == 429 else None
        return RefusalError(f"{said}.{self._advice(status)}", status, body, wait)

    def _advice(self, status: int) -> str:
        keys = self._settings
        if status in (401, 403):
            if keys.api_key_env:
                return f" Check {keys.api_key_env}."
            if keys.secret_names:
                return f" Check the secret {' and '.join(keys.secret_names)}."
            return f" Give agent {self._agent} a key, with api_key_env or secret."
        if status in (404, 405):
            return f" Check the settings of agent {self._agent}."
        return " The server may have done part of it. See its log." if status >= 500 else ""

    def _sentence(self, clause: str) -> str:
        clause = self.safe(clause).removesuffix(".")
        if clause.startswith("it "):
            return f"{self.address}{clause[2:]}."
        return f"{'The' + clause[3:] if clause.startswith('the ') else clause}."


def ca_file_of(agent: str, settings: ServerSettings, environment: Environment) -> str | None:
    """Raises `SettingsError` if it is missing."""
    if settings.ca_file is None:
        return None
    if not (path := path_of(settings.ca_file, environment)).is_file():
        raise SettingsError(f"Agent {agent}: its ca_file, {path}, is not a file.")
    return str(path)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
