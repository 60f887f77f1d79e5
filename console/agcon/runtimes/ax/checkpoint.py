"""What agcon remembers of a conversation on AX."""

import uuid

from agcon.model.base import EntryId, Frozen

_MARK = "a9c0a9c0"


class Question(Frozen):
    """A confirmation that AX has had no answer to."""

    id: str
    call: EntryId


class Checkpoint(Frozen):
    conversation: str | None = None
    """Set once AX may have heard of it."""
    server: str = ""
    harness: str = ""
    step: int = 0
    """The last row of AX's log that is in agcon's."""
    pending: bool = False
    """AX may hold an unfinished turn, which any `Exec` would run again."""
    unsent: tuple[str, ...] = ()
    """Messages that AX is not known to have."""
    owes_brief: bool = False
    """The conversation on AX takes the place of an earlier one, and has not been told of it."""
    in_doubt: bool = False
    """Input went out, and nothing has shown yet whether it arrived."""
    untraced: bool = False
    """A resume found no sign of `unsent`, which may have been carried out all the same."""
    questions: tuple[Question, ...] = ()


def new_conversation() -> str:
    """A UUID whose end tells that agcon began it."""
    return str(uuid.uuid4())[: -len(_MARK)] + _MARK


def is_agcons(conversation: str) -> bool:
    return conversation.endswith(_MARK)
