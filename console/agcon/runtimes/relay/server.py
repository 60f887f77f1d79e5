"""The relay's HTTP: who may call, what may be called, and passing the bytes on."""

import asyncio
import functools
import re
import ssl
from collections.abc import Mapping
from typing import Self

import aiohttp
from aiohttp import web
from yarl import URL

from agcon.model.outside_json import json_or_none
from agcon.runtimes.relay.meter import Meter, ModelCall
from agcon.runtimes.relay.upstream import Upstream

LARGEST_REQUEST = 256 * 1024 * 1024
LARGEST_REFUSAL = 1024 * 1024
# No read timeout: slow is not dead, and silence is put to the operator.
TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15)

# A token buys model calls, and none of the other things that the key may be good for.
_METERED = re.compile(
    r"POST (/v1)?/(responses|responses/compact|chat/completions|messages)"
    r"|POST /v1beta/models/(?P<model>[\w.-]+):(streamG|g)enerateContent"
)
_TOKEN_IN_PATH = re.compile(r"/(agcon-\w+)/v1(?=/)")
_FREE = re.compile(r"GET (/v1)?/models|POST (/v1)?/(messages/count_tokens|responses/input_tokens)")
_KEY_HEADERS = {"authorization": "Bearer ", "x-api-key": "", "api-key": "", "x-goog-api-key": ""}
_PER_HOP = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "content-length"}
)
_NOT_SENT_ON = _PER_HOP | {"host", "expect", "accept-encoding", "proxy-authorization"}
_NOT_SENT_BACK = _PER_HOP | {"content-encoding", "set-cookie"}

AT_A_CAP = "insufficient_quota"
"""The one kind of 429 that neither Codex nor pi tries again."""


class Server:
    def __init__(self, meters: Mapping[str, Meter]) -> None:
        self.url = ""
        self._meters = meters
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=TIMEOUT,
            skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
        )
        app = web.Application(client_max_size=LARGEST_REQUEST)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(
            app,
            access_log=None,
            auto_decompress=False,
            handler_cancellation=True,  # A program that hangs up stops paying for the reply.
            shutdown_timeout=0.5,
        )

    @classmethod
    async def listening(cls, meters: Mapping[str, Meter]) -> Self:
        server = cls(meters)
        try:
            await server._runner.setup()
            await web.TCPSite(server._runner, "127.0.0.1", 0).start()
        except BaseException:
            await server.close()
            raise
        server.url = f"http://127.0.0.1:{server._runner.addresses[0][1]}"
        return server

    async def close(self) -> None:
        await self._runner.cleanup()
        await self._client.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if found := _TOKEN_IN_PATH.match(request.raw_path):  # From a program that sends no key.
            keyed = {**request.headers, "Authorization": f"Bearer {found[1]}"}
            request = request.clone(rel_url=request.raw_path[found.end() :], headers=keyed)
        if (meter := self._meter_of(request)) is None:
            return _refusal(401, "authentication_error", "This token belongs to no running turn.")
        if request.headers.get("Upgrade"):  # At this status, Codex falls back on plain HTTP.
            return _refusal(426, "invalid_request_error", "WebSockets are not relayed.")
        asked = f"{request.method} {request.rel_url.raw_path}"
        if not ((metered := _METERED.fullmatch(asked)) or _FREE.fullmatch(asked)):
            return _refusal(404, "not_found_error", f"Only model calls are relayed, not {asked}.")
        if task := asyncio.current_task():
            meter.serves(task)
        body = await request.read()
        if not metered:
            return await self._forward(request, body, meter, None)
        if meter.amend:
            body = meter.amend(body)
        # Shielded, or a program that hangs up just now would leave a call open for good.
        beginning = asyncio.ensure_future(meter.begin(metered["model"] or _model_in(body)))
        try:
            if (call := await asyncio.shield(beginning)) is None:
                words = f"The turn is paused until its operator decides ({AT_A_CAP})."
                return _refusal(429, AT_A_CAP, words)
            return await self._forward(request, body, meter, call)
        finally:
            beginning.add_done_callback(_abandon)

    def _meter_of(self, request: web.Request) -> Meter | None:
        for header, prefix in _KEY_HEADERS.items():
            if meter := self._meters.get(request.headers.get(header, "").removeprefix(prefix)):
                return meter
        return None

    async def _forward(
        self, request: web.Request, body: bytes, meter: Meter, call: ModelCall | None
    ) -> web.StreamResponse:
        upstream = meter.upstream
        try:
            reply = await self._client.request(
                request.method,
                _target(upstream, request.rel_url),
                data=body or None,
                headers=_headers_for(meter, request.headers),
                allow_redirects=False,
                proxy=upstream.proxy(),
                ssl=await _certificates_for(upstream),
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return _bad_gateway(call, f"Could not reach {upstream.address}: {_why(error)}")
        async with reply:
            headers = [(k, v) for k, v in reply.headers.items() if k.lower() not in _NOT_SENT_BACK]
            if 300 <= reply.status < 400:  # The program would follow it, past the meter.
                words = f"{upstream.address} redirects elsewhere. Give the address that it means."
                return _bad_gateway(call, words)
            if reply.status >= 400:
                words = upstream.without_key(await _refusal_text(reply))
                if call:
                    call.refuse(reply.status, reply.headers, words)
                text = words.encode(errors="surrogateescape")
                return web.Response(status=reply.status, headers=headers, body=text)
            response = web.StreamResponse(status=reply.status, headers=headers)
            await _stream(request, reply, response, upstream, call)
            return response


async def _stream(
    request: web.Request,
    reply: aiohttp.ClientResponse,
    response: web.StreamResponse,
    upstream: Upstream,
    call: ModelCall | None,
) -> None:
    try:
        await response.prepare(request)
        while True:
            try:
                chunk = await reply.content.readany()
            except (aiohttp.ClientError, OSError) as error:
                if call:
                    call.fail(f"Lost the connection to {upstream.address}: {_why(error)}")
                if request.transport:  # A tidy ending would pass for a whole reply.
                    request.transport.close()
                return
            if not chunk:
                break
            if call:
                call.hear(chunk)
            await response.write(chunk)
    except ConnectionError:
        return
    if call:
        call.finish()


def _abandon(beginning: asyncio.Future[ModelCall | None]) -> None:
    if not beginning.cancelled() and not beginning.exception() and (call := beginning.result()):
        call.abandon()


def _target(upstream: Upstream, asked: URL) -> URL:
    base = URL(upstream.url)
    query = "&".join(part for part in (base.raw_query_string, asked.raw_query_string) if part)
    path = base.raw_path.rstrip("/") + asked.raw_path
    return URL.build(
        scheme=base.scheme,
        authority=base.raw_authority,
        path=path,
        query_string=query,
        encoded=True,
    )


def _headers_for(meter: Meter, given: Mapping[str, str]) -> list[tuple[str, str]]:
    """The program's, with the key where the token was."""
    headers, key = [("Accept-Encoding", "identity")], meter.upstream.key
    for name, value in given.items():
        if meter.token in value:
            if key and name.lower() in _KEY_HEADERS:  # A server may echo any other header.
                headers.append((name, value.replace(meter.token, key)))
        elif name.lower() not in _NOT_SENT_ON:
            headers.append((name, value))
    return headers


def _model_in(body: bytes) -> str | None:
    match json_or_none(body):
        case {"model": str(model)}:
            return model
    return None


async def _refusal_text(reply: aiohttp.ClientResponse) -> str:
    body = b""
    try:
        while len(body) < LARGEST_REFUSAL and (chunk := await reply.content.readany()):
            body += chunk
    except (aiohttp.ClientError, OSError):
        pass  # The status is the news, and what came of the words is kept.
    return body.decode(errors="surrogateescape")


async def _certificates_for(upstream: Upstream) -> ssl.SSLContext | bool:
    file, folder = (upstream.environment.get(name) for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    if not (upstream.url.startswith("https:") and (file or folder)):
        return True
    return await asyncio.to_thread(_certificates, file or None, folder or None)


@functools.lru_cache(maxsize=8)
def _certificates(file: str | None, folder: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=file, capath=folder)


def _why(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):  # Its text holds the URL, query and all.
        return error.message
    return str(error) or type(error).__name__


def _bad_gateway(call: ModelCall | None, words: str) -> web.Response:
    if call:
        call.fail(words)
    return _refusal(502, "api_error", words)


def _refusal(status: int, kind: str, words: str) -> web.Response:
    """In a form that the clients of all three APIs read."""
    error = {"type": kind, "code": kind, "message": f"agcon relay: {words}"}
    headers = {} if status >= 500 else {"x-should-retry": "false"}
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)
