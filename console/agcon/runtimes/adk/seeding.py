"""New sessions. No route forces a transfer, so a member takes over in a copy of the session."""

from collections.abc import Sequence

from agcon.model.base import ConversationId, JsonObject, new_entry_id
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.api import Api
from agcon.runtimes.ids import OURS

_SHARED = ("app:", "user:", "temp:")
"""What has such a name does not belong to one session."""


async def begin(
    api: Api, conversation: ConversationId, member: str | None, before: wire.Session | None
) -> wire.Session:
    """ADK gives a prompt to the author of the last event, so `member` is given one."""
    name = f"{OURS}{conversation}-{new_entry_id()[:4]}"
    events = history_of(before.events) if before else []
    if member:
        events.append({"author": member, "invocationId": wire.HANDOFF})
    state = before.state if before else {}
    own = {key: value for key, value in state.items() if not key.startswith(_SHARED)}
    session = await api.create(name, own, events)
    if before:
        for file in await api.artifacts(before.id):
            if not file.startswith(_SHARED) and (versions := await api.versions(before.id, file)):
                await api.save(session.id, file, await api.artifact(before.id, file, max(versions)))
    return session


def history_of(events: Sequence[wire.Event]) -> list[JsonObject]:
    """What was said and done. ADK refuses a seed with actions or with its protocol's calls."""
    kept: list[wire.Event] = []
    for event in events:
        if undone := event.actions.rewind_before_invocation_id:
            first = (n for n, one in enumerate(kept) if one.invocation_id == undone)
            del kept[next(first, len(kept)) :]
        else:
            kept.append(event)
    answered = {reply.id for event in kept for reply in event.responses}

    def is_plain(part: wire.Part) -> bool:
        function = part.function_call or part.function_response
        return not function or (function.id in answered and not function.name.startswith("adk_"))

    return [
        {
            "author": event.author,
            "invocationId": event.invocation_id,
            "content": {"role": event.content.role, "parts": [part.sendable() for part in parts]},
        }
        for event in kept
        if event.content and (parts := list(filter(is_plain, event.parts)))
    ]
