"""One request to an OTLP collector over HTTP."""

import asyncio
import concurrent.futures
import contextlib
import http.client
import json
import re
import socket
import threading
from urllib.parse import unquote, urlsplit

from agcon.config.schema import OtlpKeys
from agcon.model.base import Environment, JsonObject
from agcon.model.errors import SettingsError
from agcon.model.otlp_binary import as_protobuf

PATH = "/v1/traces"

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+) *= *([ -~]*)", re.ASCII)


def headers_from(keys: OtlpKeys, environment: Environment) -> dict[str, str]:
    """An error names the variable, and never its value."""
    if keys.headers_env is None:
        return {}
    if not (text := environment.get(keys.headers_env, "").strip()):
        raise SettingsError(f"{keys.headers_env} is not set, and otlp.headers_env names it.")
    pairs = [_HEADER.fullmatch(unquote(pair).strip()) for pair in text.split(",") if pair.strip()]
    if not all(pairs):
        raise SettingsError(f"{keys.headers_env} has to be in the form name=value,name=value.")
    return {pair[1]: pair[2] for pair in pairs if pair}


async def post(keys: OtlpKeys, headers: dict[str, str], request: JsonObject) -> int:
    """Return the status, or raise `OSError`. No proxy or redirect gets to see the headers."""
    url = urlsplit(keys.endpoint)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    path = url.path.rstrip("/").removesuffix(PATH) + PATH + (f"?{url.query}" if url.query else "")
    outcome: concurrent.futures.Future[int] = concurrent.futures.Future()
    opened: list[http.client.HTTPConnection] = []

    def exchange() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            if keys.protocol == "http/json":
                media, body = "application/json", json.dumps(request).encode()
            else:
                media, body = "application/x-protobuf", as_protobuf(request)
            with contextlib.closing(kind(url.netloc, timeout=keys.timeout_s)) as connection:
                opened.append(connection)
                connection.request("POST", path, body, headers | {"Content-Type": media})
                outcome.set_result(connection.getresponse().status)
        except Exception as error:
            outcome.set_exception(error if isinstance(error, OSError) else OSError(repr(error)))

    # Not the loop's executor: its threads are shared with runs, and are waited for at exit.
    threading.Thread(target=exchange, name="otlp", daemon=True).start()
    try:
        async with asyncio.timeout(keys.timeout_s):
            return await asyncio.wrap_future(outcome)
    finally:
        # A collector that trickles its reply would keep the thread for ever.
        for connection in opened:
            with contextlib.suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)
