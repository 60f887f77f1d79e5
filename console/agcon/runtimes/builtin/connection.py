"""The HTTP client under every provider's SDK."""

import functools
import ssl
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import httpx2

from agcon.runtimes.endpoints import is_this_machine

# No read timeout: slow is not dead, and silence is put to the operator.
TIMEOUT = httpx2.Timeout(None, connect=15)

SIGN_OF_LIFE: ContextVar[Callable[[], None]] = ContextVar("sign_of_life", default=lambda: None)
"""Tells the model call under way of output that is being held back from the SDK."""


class PatientClient(httpx2.AsyncClient):
    def __init__(self, url: str) -> None:
        super().__init__(
            timeout=TIMEOUT,
            limits=httpx2.Limits(max_connections=None),  # Each conversation has one stream.
            verify=_certificates(),
            trust_env=not is_this_machine(httpx2.URL(url).host),  # No proxy can reach it.
        )

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        request.extensions["timeout"] = TIMEOUT.as_dict()  # Whatever the SDK asked for.
        return await super().send(request, **options)


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
