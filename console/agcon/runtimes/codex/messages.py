"""The messages that a thread is owed, as its input."""

from collections.abc import Iterable

from agcon.model.base import EntryId, JsonObject
from agcon.model.values import Message


def asks_to_compact(message: Message) -> bool:
    return message.text.strip() == "/compact"


def sendable(unsent: Iterable[Message], sent: set[EntryId]) -> list[Message]:
    """The next batch. It stops at a request to compact, which waits for the turn to end."""
    batch = []
    for message in unsent:
        if asks_to_compact(message):
            break
        batch += [] if message.id in sent else [message]
    return batch


def as_input(messages: list[Message]) -> JsonObject:
    return {
        "input": [{"type": "text", "text": message.text} for message in messages],
        "clientUserMessageId": messages[-1].id if messages else None,
    }
