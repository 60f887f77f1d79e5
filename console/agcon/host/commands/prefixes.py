"""Any id in a command may be cut short, as long as only one id begins that way."""

from collections.abc import Iterable

from agcon.host.commands.changes import conversation_of_item
from agcon.host.recording.journal import Journal, Live
from agcon.model.base import F
from agcon.model.errors import UsageError
from agcon.protocol import commands as c
from agcon.protocol.grants import RevokeGrant
from agcon.protocol.keeping import Prune, TakeBack
from agcon.store import ids

ID_CHARACTERS = 10


async def in_full(journal: Journal, command: F) -> F:
    """An id that matches nothing is left as it is, for the command's own error to name."""
    read = journal.reader.run
    if isinstance(command, Prune) and command.only:
        return _with(command, only=tuple([await _conversation(journal, o) for o in command.only]))
    if isinstance(command, c.Answer | c.Inspect):
        if _is_short(command.item):
            item = _only(command.item, await read(ids.items, command.item), "inbox item")
            command = _with(command, item=item)
        if isinstance(command, c.Answer) and _is_short(command.decision.entry):
            live = await journal.load(await conversation_of_item(journal, command.item))
            return _with(command, decision=await _with_entry(live, command.decision, "entry"))
        return command
    if not isinstance(conversation := getattr(command, "conversation", None), str):
        return command
    if _is_short(conversation):
        command = _with(command, conversation=await _conversation(journal, conversation))
    repair = getattr(command, "repair", None)
    names = [n for n in ("entry", "call", "span") if _is_short(getattr(command, n, None))]
    if not (names or repair or isinstance(command, TakeBack | RevokeGrant)):
        return command
    live = await journal.load(getattr(command, "conversation"))  # noqa: B009
    for name in names:
        command = await _with_entry(live, command, name)
    if repair:
        return _with(command, repair=await _with_entry(live, repair, "entry"))
    if isinstance(command, TakeBack) and _is_short(command.message):
        queued = [message.id for message in live.state.queue]
        await journal.flushed()
        earlier = await read(ids.messages, command.message, live.id)
        return _with(command, message=_only(command.message, [*queued, *earlier], "message"))
    if isinstance(command, RevokeGrant) and _is_short(command.grant):
        grants = (grant.id for grant in live.state.grants)
        return _with(command, grant=_only(command.grant, grants, "grant"))
    return command


async def _conversation(journal: Journal, typed: str) -> str:
    if not _is_short(typed):
        return typed
    return _only(typed, await journal.reader.run(ids.conversations, typed), "conversation")


async def _with_entry(live: Live, value: F, name: str) -> F:
    if not _is_short(typed := getattr(value, name)):
        return value
    within = [member.id for member in live.descendants()] if name == "span" else [live.id]
    await live.journal.flushed()
    found = await live.journal.reader.run(ids.entries, typed, within)
    return _with(value, **{name: _only(typed, found, "entry")})


def _is_short(typed: object) -> bool:
    return isinstance(typed, str) and 0 < len(typed) < ID_CHARACTERS


def _only(typed: str, known: Iterable[str], kind: str) -> str:
    found = sorted({one for one in known if one.startswith(typed)})
    if len(found) > 1 and typed not in found:
        some = ", ".join(found[: ids.MOST - 1]) + (" and more" if len(found) >= ids.MOST else "")
        raise UsageError(f"More than one {kind} begins with '{typed}': {some}. Type more of it.")
    return found[0] if found else typed


def _with(value: F, **changes: object) -> F:
    return value.model_copy(update=changes)
