"""HTTP for agents' servers and for tools. Import it on a thread: its library is slow to load."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Mapping

import aiohttp

from agcon import __version__
from agcon.model.base import Environment
from agcon.runtimes.endpoints import shown
from agcon.runtimes.proxies import proxy_for
from agcon.runtimes.tools.faults import RefusedError, UnansweredError
from agcon.runtimes.transport.http.frames import Frames, OversizeError

# No read timeout: slow is not dead, and silence is put to the operator.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15)


class Site:
    """Each request has a connection of its own, so none is sent on one that has gone stale."""

    def __init__(
        self, url: str, headers: Mapping[str, str], caller: Environment, ca_file: str | None = None
    ) -> None:
        self._url, self._caller, self._ca_file = url, caller, ca_file
        self._headers = {"User-Agent": f"agcon/{__version__}", **headers}
        self._tls: ssl.SSLContext | None = None

    @contextlib.asynccontextmanager
    async def request(
        self,
        method: str,
        path: str = "",
        body: object = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, str] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        url = self._url.rstrip("/") + path if path.startswith("/") else path or self._url
        proxy = proxy_for(url, self._caller)
        if proxy and not proxy.lower().startswith(("http://", "https://")):
            raise RefusedError(
                f"{shown(url)} cannot be reached: agcon cannot use a {proxy.partition(':')[0]} "
                "proxy. Name an HTTP one, or add the server to no_proxy"
            )
        way = " through the proxy" if proxy else ""
        try:
            async with (
                _session() as client,
                client.request(
                    method,
                    url,
                    json=body,
                    params=query,
                    headers={**self._headers, **(headers or {})},
                    proxy=proxy,
                    ssl=self.trust(),
                    allow_redirects=False,  # The headers hold secrets.
                ) as response,
            ):
                if 300 <= response.status < 400:
                    elsewhere = shown(response.headers.get("Location", "another address"))
                    raise RefusedError(f"it redirects to {elsewhere}. Set that as its url")
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            plain = error.errno and isinstance(getattr(error, "os_error", None), ConnectionError)
            why = os.strerror(error.errno or 0) if plain else str(error)
            raise RefusedError(f"{shown(url)} cannot be reached{way}: {why}") from None
        except (aiohttp.ClientHttpProxyError, aiohttp.InvalidURL) as error:
            status = getattr(error, "status", None)  # Their words may quote a proxy's password.
            why = f"HTTP {status}" if status else "an address is not valid"
            raise RefusedError(f"{shown(url)} cannot be reached{way}: {why}") from None
        except (aiohttp.ClientError, OSError) as error:
            why = type(error).__name__  # Its own words may quote the URL, query and all.
            raise UnansweredError(f"the connection to {shown(url)} broke ({why})") from None

    def trust(self) -> ssl.SSLContext | bool:
        file, folder = self._caller.get("SSL_CERT_FILE"), self._caller.get("SSL_CERT_DIR")
        if self._ca_file:
            file, folder = self._ca_file, None
        if self._tls is None and (file or folder) and self._url.startswith("https"):
            try:
                self._tls = ssl.create_default_context(cafile=file or None, capath=folder or None)
            except OSError as error:
                name = "ca_file" if self._ca_file else "SSL_CERT_FILE"
                raise RefusedError(f"{name} cannot be used: {error}") from None
        return self._tls or True


def _session() -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(timeout=_TIMEOUT)
    session._retry_connection = False  # It would repeat a PUT or a DELETE that got no reply.
    return session


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Raises `UnansweredError` if the reply breaks off, but only after all that had arrived."""
    try:
        async for chunk in response.content.iter_any():
            yield chunk
    except (aiohttp.ClientError, OSError) as error:
        # The library reports a break ahead of the bytes that it has not handed over yet.
        yield response.content._read_nowait(-1)
        raise UnansweredError(f"its reply broke off ({type(error).__name__})") from None


async def text_of(response: aiohttp.ClientResponse) -> str:
    return "".join([text async for text in _frames(response, Frames(""))])


def frames_of(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    """The data of each server-sent event, or else the whole reply."""
    return _frames(response, Frames(response.content_type))


async def _frames(response: aiohttp.ClientResponse, cutter: Frames) -> AsyncIterator[str]:
    try:
        async for chunk in chunks_of(response):
            for text in cutter.feed(chunk):
                yield text
    except OversizeError as error:
        raise UnansweredError(f"its reply is {error}") from None
    yield cutter.rest()
