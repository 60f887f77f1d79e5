"""What agcon has to remember about an agent's session, and the prompt that follows from it."""

import hashlib
from decimal import Decimal

from agcon.model.base import Frozen
from agcon.runtimes import lost_session

GO_ON = (
    "Your last turn was interrupted. Go on from where it stopped, and do not repeat what is "
    "already done."
)


class Checkpoint(Frozen):
    session: str | None = None
    """Set once the agent has answered in it. Until then it may not have stored the session."""
    cost: Decimal = Decimal(0)
    """The session's running total, as far as it has been counted."""
    instructions: str | None = None
    """A digest of those that the session was given."""
    unsent: tuple[str, ...] = ()
    """Messages that the host has delivered, and no prompt has carried yet."""
    unanswered: tuple[str, ...] = ()
    """Those of the last prompt, until the agent shows that it has them."""
    unfinished: bool = False
    """The agent began on the last prompt, and did not end it."""

    @property
    def messages(self) -> tuple[str, ...]:
        """For the next prompt. Newer ones replace a prompt that failed, which may be the cause."""
        return self.unsent or self.unanswered

    def prompt(self, instructions: str | None, brief: str | None, *, resuming: bool) -> str:
        """With a `brief`, or no session so far, it is the first of a new session."""
        told = self.instructions if brief is None else None
        parts = []
        if digest(instructions) != told:
            parts.append(_instruction(instructions, replacing=told is not None))
        if brief:
            parts.append(lost_session.introduced(brief))
        if not self.messages or (resuming and self.unfinished):
            parts.append(GO_ON)
        return "\n\n".join([*parts, *self.messages])


def digest(instructions: str | None) -> str | None:
    return hashlib.sha256(instructions.encode()).hexdigest()[:16] if instructions else None


def _instruction(instructions: str | None, *, replacing: bool) -> str:
    if not instructions:
        return "The operator has withdrawn the standing instructions given earlier."
    scope = ", in place of the earlier ones" if replacing else ""
    return (
        f"The operator's standing instructions for this conversation{scope}:\n"
        f"<instructions>\n{instructions}\n</instructions>"
    )
