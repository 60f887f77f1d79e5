"""The one HTTP client of the runtimes whose agents live on a server.

    class Mine(ServerRuntime):
        settings = MySettings  # Extends `ServerSettings`.

        async def run(self, turn):
            server = self.server_of(turn)
            try:
                async with server.stream("POST", "/run", body) as frames:
                    ...  # The server has taken the request.
                    async for frame in frames:
                        ...
            except ServerError as error:
                return outcome_of(error, running=False)

Nothing is ever retried, no redirect is followed, and no read has a time limit.
"""

from agcon.runtimes.transport.http.faults import (
    CutError,
    MalformedError,
    RefusalError,
    ServerError,
    outcome_of,
)
from agcon.runtimes.transport.http.runtime import ServerRuntime
from agcon.runtimes.transport.http.server import Server, segment
from agcon.runtimes.transport.http.settings import ServerSettings

__all__ = [
    "CutError",
    "MalformedError",
    "RefusalError",
    "Server",
    "ServerError",
    "ServerRuntime",
    "ServerSettings",
    "outcome_of",
    "segment",
]
