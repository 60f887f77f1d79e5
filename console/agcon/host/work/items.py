"""Each kind of inbox item: its sentence, and the actions that are legal for it."""

import json
import time
from collections.abc import Iterable
from typing import Any

from agcon.host.work import reruns
from agcon.model.agents import Capabilities
from agcon.model.base import AgentId, EntryId, new_entry_id
from agcon.model.conversation import Conversation
from agcon.model.events import ItemOpened
from agcon.model.execution import LOOP_REPEATS, OpenCall
from agcon.model.inbox import Action, Item, ItemKind
from agcon.model.text import counted, duration, one_line
from agcon.model.tools import ToolSpec
from agcon.model.usage import CapUse, uses_in_words
from agcon.runtimes.interface import Approval, Ask, Failed, Question
from agcon.runtimes.tools.schemas import with_defaults

RATE_LIMIT_SECONDS = 60
"""How long to wait after a 429 that names no reset."""
LONGEST_WAIT_SECONDS = 31 * 86_400


def approval(
    state: Conversation,
    ask: Approval,
    can: Capabilities,
    *,
    held: bool,
    tools: Iterable[ToolSpec] = (),
) -> ItemOpened:
    call = state.turn.calls[ask.call]
    actions: list[Action] = ["allow", "always", "deny"]
    if can.edits_arguments or call.call.lent:
        actions.append("edit")
    about = _about(call) | {"diff": ask.diff, "detail": _defaults(call, tools)}
    return _item(state, "approval", call.name(), actions, held=held, **about)


def _defaults(call: OpenCall, tools: Iterable[ToolSpec]) -> str | None:
    """What will run besides the model's own arguments. Those of built-in tools do the least."""
    spec = next((one for one in tools if one.name == call.call.name), None)
    if spec is None or spec.origin == "built-in":
        return None
    given = call.call.arguments
    added = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in with_defaults(spec, given).items()
        if value != given.get(name)
    ]
    return f"By default, {spec.name} also gets {', '.join(added)}." if added else None


def question(state: Conversation, ask: Question, *, held: bool) -> ItemOpened:
    return _item(state, "question", ask.text, ["reply"], detail=ask.text, call=ask.call, held=held)


def asked(
    state: Conversation, ask: Ask, can: Capabilities, *, held: bool, tools: Iterable[ToolSpec] = ()
) -> ItemOpened:
    if isinstance(ask, Approval):
        return approval(state, ask, can, held=held, tools=tools)
    return question(state, ask, held=held)


def unknown_outcome(state: Conversation, call: OpenCall, why: str, *, alive: bool) -> ItemOpened:
    actions: list[Action] = ["rerun", "done", "failed"] if call.call.owned else ["done", "failed"]
    detail = f"{why} This call had started and has no result, so it may or may not have happened."
    if alive:
        actions.append("kill")
        detail += " Its process outlived its owner."
    if not call.call.owned:
        detail += " The agent's runtime makes up its own result; your verdict is sent as a note."
    return _item(state, "unknown_outcome", call.name(), actions, detail=detail, **_about(call))


def interrupted(state: Conversation, why: str, warning: str | None, risk: str | None) -> ItemOpened:
    outlook = " ".join(filter(None, [warning, risk])) or "Resuming runs no finished tool again."
    actions: list[Action] = ["resume", "dismiss"]
    return _item(state, "interrupted", why, actions, detail=f"{why} {outlook}", reruns=bool(risk))


def failure(state: Conversation, failed: Failed, can: Capabilities) -> ItemOpened:
    """Whatever the cause, `detail` holds the provider's own words."""
    repairs: list[Action]
    risk = reruns.warning(state, can)
    detail = " ".join(filter(None, [failed.message, risk]))
    match failed.cause:
        case "failed":
            ways: list[Action] = ["redirect"] if failed.offers_handoff else []
            ways = ["resume", *ways, "dismiss"]
            return _item(state, "failed", failed.message, ways, detail=detail, reruns=bool(risk))
        case "rate_limited":
            wait = RATE_LIMIT_SECONDS if failed.retry_after is None else failed.retry_after
            return _item(
                state,
                "rate_limited",
                "The provider is limiting requests",
                ["wait", "retry", "redirect", "stop"],
                detail=detail,
                retry_at=time.time() + max(0, min(LONGEST_WAIT_SECONDS, wait)),
            )
        case "refused_history":
            title = "The provider refuses the history"
            repairs = ["drop", "edit", "compact", "trim"]
        case "context_full":
            title = "The history no longer fits the model"
            repairs = ["compact", "trim", "drop", "edit"]
    actions: list[Action] = [*repairs, "rewind"] if can.reads_history else []
    actions += ["retry", "redirect", "stop"]
    return _item(state, failed.cause, title, actions, detail=detail, entry=failed.entry)


def handoff(
    state: Conversation, target: AgentId, fingerprint: str | None, call: EntryId | None, note: str
) -> ItemOpened:
    """With no fingerprint, the target is gone and cannot be accepted."""
    actions: list[Action] = ["accept", "redirect", "deny"] if fingerprint else ["redirect", "deny"]
    title = f"Hand off to {target}" if fingerprint else f"{target} is no longer in the settings"
    return _item(
        state,
        "handoff",
        title,
        actions,
        detail=note,
        call=call,
        target=target,
        fingerprint=fingerprint,
    )


def reworded(opened: ItemOpened, **changes: Any) -> ItemOpened:
    return opened.model_copy(update={"item": opened.item.model_copy(update=changes)})


def budget(state: Conversation, caps: tuple[CapUse, ...], day_ends_at: float | None) -> ItemOpened:
    reached = uses_in_words(caps)
    actions: list[Action] = ["raise", "wait", "stop"] if day_ends_at else ["raise", "stop"]
    title = f"Cap reached: {reached}"
    detail = f"Spent {reached}. Raise the cap and the work goes on from where it is."
    if day := caps[0].day:
        title = f"The day's cap is reached: {reached}"
        detail = (
            f"This host has spent {reached} on {day}. Raise the cap for that day, or wait: "
            "the work then goes on when the day turns."
        )
    return _item(state, "budget", title, actions, detail=detail, caps=caps, retry_at=day_ends_at)


def loop(state: Conversation) -> ItemOpened:
    if state.turn.is_looping:
        title = f"The same call gave the same result {LOOP_REPEATS} times in a row"
    else:
        title = f"This turn has used {counted(state.turn.rounds, 'tool round')}, its bound"
    return _item(state, "loop", title, ["continue", "steer", "stop"])


def stalled(state: Conversation, silence: float, can: Capabilities) -> ItemOpened:
    busy = [call for call in state.open_calls if call.started_at or not call.call.owned]
    actions: list[Action] = ["wait"]
    if any(call.process for call in busy):
        actions.append("kill")
    elif not busy and can.gates_model_calls:
        actions.append("retry")
    models = [call.model for call in state.turn.model_calls.values() if not call.inferred]
    subject = busy[0].name(60) if busy else next(iter(models), state.agent)
    return _item(
        state,
        "stalled",
        f"Silent for over {duration(silence)}: {subject}",
        [*actions, "redirect", "stop"],
        detail="It has not been stopped. This item goes away if it shows a sign of life.",
        held=True,
        **(_about(busy[0]) if busy else {}),
    )


def _about(call: OpenCall) -> dict[str, Any]:
    return {"call": call.id, "tool": call.call.name, "arguments": call.call.arguments}


def _item(
    state: Conversation, kind: ItemKind, title: str, actions: list[Action], **details: Any
) -> ItemOpened:
    item = Item(
        id=new_entry_id(),
        conversation=state.id,
        agent=state.agent,
        kind=kind,
        title=one_line(title),
        actions=tuple(actions),
        opened_at=time.time(),
        **details,
    )
    return ItemOpened(id=item.id, item=item)
