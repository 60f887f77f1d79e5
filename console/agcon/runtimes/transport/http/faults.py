"""How a request to an agent's server goes wrong, and what that makes of the run."""

from agcon.model.errors import AgconError
from agcon.runtimes.interface import Failed, Lost


class ServerError(AgconError):
    """Its message is whole sentences, which name the server and hold no key."""


class RefusalError(ServerError):
    """The request was never sent, or got an error's status in place of a reply."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        body: object = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.body, self.retry_after = status, body, retry_after

    @property
    def harmless(self) -> bool:
        """Whether it is certain that nothing happened. A server may break in mid-work."""
        return self.status is None or self.status < 500


class CutError(ServerError):
    """The request went out and the reply broke off. It may have been carried out."""


class MalformedError(ServerError):
    """The reply is not what the protocol allows. The request may have been carried out."""


def outcome_of(error: ServerError, *, running: bool) -> Failed | Lost:
    """`running` tells whether the server may go on working now that we have hung up."""
    match error:
        case RefusalError(status=429):
            return Failed(message=str(error), cause="rate_limited", retry_after=error.retry_after)
        case RefusalError():
            return Failed(message=str(error))
        case MalformedError() if not running:
            return Failed(message=str(error))
    return Lost(reason=str(error), running=running)
