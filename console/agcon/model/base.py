"""Ids, and the two kinds of value that everything else is made of."""

import hashlib
import os
from typing import Annotated, Any, NewType, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue

from agcon.model.outside_json import keepable
from agcon.model.text import well_formed

AgentId = NewType("AgentId", str)
ConversationId = NewType("ConversationId", str)
EntryId = NewType("EntryId", str)
"""Names one thing on a timeline: a message, a call, an inbox item, an execution."""

JsonObject = Annotated[dict[str, JsonValue], AfterValidator(keepable)]
Environment = dict[str, str]

_ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"
_LETTER_OF_BYTE = _ID_LETTERS.encode() * 8
_drawn: list[bytes] = []
os.register_at_fork(after_in_child=_drawn.clear)


def _id_from(ten_bytes: bytes) -> str:
    """Ten characters that are easy to retype. The first is a letter, so it is never a number."""
    return _ID_LETTERS[10 + ten_bytes[0] % 22] + ten_bytes[1:].translate(_LETTER_OF_BYTE).decode()


def new_conversation_id() -> ConversationId:
    return ConversationId(_id_from(os.urandom(10)))


def conversation_id_for(name: str) -> ConversationId:
    return ConversationId(_id_from(hashlib.sha256(name.encode(errors="replace")).digest()[:10]))


def new_entry_id() -> EntryId:
    """Drawn many at a time, since each call to the system lets other threads cut in."""
    while True:
        try:
            return EntryId(_id_from(_drawn.pop()))
        except IndexError:
            chance = os.urandom(1_280)
            _drawn.extend([chance[start : start + 10] for start in range(0, len(chance), 10)])


class Frozen(BaseModel):
    """An immutable value. Schemas are built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


F = TypeVar("F", bound=Frozen)


def encoded(value: BaseModel) -> bytes:
    """As JSON. `model_dump_json` would make a string of these bytes, which is a second copy."""
    return value.__pydantic_serializer__.to_json(value)


def storable(value: F) -> F:
    """The value without lone surrogates, which outside JSON may hold and UTF-8 cannot."""
    try:
        encoded(value)
    except ValueError:
        return value.model_validate(_mended(value))
    return value


def _mended(data: Any) -> Any:
    match data:
        case str():
            return well_formed(data)
        case dict() | BaseModel():
            return {_mended(key): _mended(value) for key, value in dict(data).items()}
        case list() | tuple():
            return [_mended(value) for value in data]
    return data


class Folded(BaseModel):
    """State that a fold updates in place."""

    model_config = ConfigDict(defer_build=True)
