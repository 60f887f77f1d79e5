"""HTTP for MCP servers and the gateway. Import it on a thread: its library is slow to load."""

import contextlib
import json
import ssl
from collections.abc import AsyncIterator, Mapping
from typing import Any

import aiohttp

from agcon import __version__
from agcon.model.base import Environment
from agcon.model.text import well_formed
from agcon.runtimes.endpoints import shown
from agcon.runtimes.relay.upstream import Upstream
from agcon.runtimes.tools.faults import RefusedError, UnansweredError

REPLY_BYTES = 64 * 2**20
# No read timeout: slow is not dead, and silence is put to the operator.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15)


class Site:
    """Each request has a connection of its own, so none is sent on one that has gone stale."""

    def __init__(self, url: str, headers: Mapping[str, str], caller: Environment) -> None:
        self._url, self._caller = url, caller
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
        url = self._url.rstrip("/") + path if path else self._url
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT) as client,
                client.request(
                    method,
                    url,
                    json=body,
                    params=query,
                    headers={**self._headers, **(headers or {})},
                    proxy=Upstream("", url, environment=self._caller).proxy(),
                    ssl=self._trust(),
                    allow_redirects=False,  # The headers hold secrets.
                ) as response,
            ):
                if 300 <= response.status < 400:
                    elsewhere = shown(response.headers.get("Location", "another address"))
                    raise RefusedError(f"it redirects to {elsewhere}. Set that as its url")
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise RefusedError(f"{shown(url)} cannot be reached: {error}") from None
        except (aiohttp.ClientHttpProxyError, aiohttp.InvalidURL) as error:
            raise RefusedError(f"{shown(url)} cannot be reached: {type(error).__name__}") from None
        except (aiohttp.ClientError, OSError) as error:
            why = type(error).__name__  # Its own words may quote the URL, query and all.
            raise UnansweredError(f"the connection to {shown(url)} broke ({why})") from None

    def _trust(self) -> ssl.SSLContext | bool:
        file, folder = self._caller.get("SSL_CERT_FILE"), self._caller.get("SSL_CERT_DIR")
        if self._tls is None and (file or folder) and self._url.startswith("https"):
            try:
                self._tls = ssl.create_default_context(cafile=file or None, capath=folder or None)
            except OSError as error:
                raise RefusedError(f"SSL_CERT_FILE cannot be used: {error}") from None
        return self._tls or True


async def text_of(response: aiohttp.ClientResponse) -> str:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        _require_bounded(len(body))
    return body.decode(errors="replace")


async def events_of(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    """The data of each server-sent event. The library's own lines are too short for a result."""
    pending, data, size = bytearray(), [], 0
    async for chunk in response.content.iter_any():
        pending += chunk
        _require_bounded(size := size + len(chunk))
        if b"\n" not in chunk:
            continue
        *lines, pending = pending.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[5:].decode(errors="replace").strip())
            elif not line.strip():
                yield "\n".join(data)
                data, size = [], len(pending)


def parsed(text: str) -> Any:
    """None unless it is JSON."""
    try:
        return json.loads(well_formed(json.dumps(json.loads(text), ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None


def _require_bounded(size: int) -> None:
    if size > REPLY_BYTES:
        raise UnansweredError(f"its reply is over {REPLY_BYTES // 2**20} MB")
