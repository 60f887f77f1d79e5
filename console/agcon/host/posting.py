"""One POST to a server that may be slow, dead or hostile."""

import asyncio
import concurrent.futures
import contextlib
import http.client
import socket
import threading
from collections.abc import Callable
from urllib.parse import SplitResult

WORTH_RETRYING = (429, 502, 503, 504)


async def post_to(
    url: SplitResult, headers: dict[str, str], body: Callable[[], bytes], timeout_s: float
) -> int:
    """Return the status, or raise `OSError`. No proxy or redirect gets to see the request."""
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    outcome: concurrent.futures.Future[int] = concurrent.futures.Future()
    opened: list[http.client.HTTPConnection] = []

    def exchange() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            with contextlib.closing(kind(url.netloc, timeout=timeout_s)) as connection:
                opened.append(connection)
                connection.request("POST", path, body(), headers)
                outcome.set_result(connection.getresponse().status)
        except Exception as error:
            outcome.set_exception(error if isinstance(error, OSError) else OSError(repr(error)))

    # Not the loop's executor: its threads are shared with runs, and are waited for at exit.
    threading.Thread(target=exchange, name="post", daemon=True).start()
    try:
        async with asyncio.timeout(timeout_s):
            return await asyncio.wrap_future(outcome)
    finally:
        # A server that trickles its reply would keep the thread for ever.
        for connection in opened:
            with contextlib.suppress(OSError, AttributeError):
                connection.sock.shutdown(socket.SHUT_RDWR)
