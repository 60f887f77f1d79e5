"""Resuming, stopping and forking the conversation on the screen."""

from agcon.model.base import ConversationId, EntryId
from agcon.model.errors import ConflictError
from agcon.model.inbox import Action
from agcon.protocol import commands as c
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint.pieces import plain

_RUNS_NOTHING: tuple[Action, ...] = ("dismiss", "wait", "kill")
_STUCK = ("pending", "failed", "cancelled")


async def resume(context: Context) -> None:
    summary = context.summary
    can = context.desk.capabilities(summary.agent)
    warning = can.resume_warning if not can.reruns and summary.state in _STUCK else None
    if warning and not await context.ask(Confirmation("Resume?", plain(warning), "resume")):
        return
    if (forced := await agrees_to_force(context, summary.id, "resume")) is not None:
        after = await context.desk.change(c.Resume(conversation=summary.id, force=forced))
        if item := next((one for one in after.inbox if one.blocks and one.is_decision), None):
            raise ConflictError(f"This needs you first. {KIND_NAMES[item.kind]}: {item.title}")


async def agrees_to_force(
    context: Context, conversation: ConversationId, action: Action
) -> bool | None:
    """Whether going on has to be forced. None if it has to be, and the operator declines."""
    summary = context.desk.board.get(conversation)
    if summary is None or action in _RUNS_NOTHING:
        return False
    can, risks = context.desk.capabilities(summary.agent), []
    if summary.state == "unknown":
        risks += [
            "The runtime cannot say whether this still runs. Going on could do its work twice."
        ]
    # A verdict on a call that agcon cannot run goes as a message, which reruns nothing.
    speaks = action in ("done", "failed") and all("rerun" not in i.actions for i in summary.inbox)
    if can.reruns and not speaks and summary.state in (*_STUCK, "unknown"):
        risks += [can.resume_warning or "Going on may run calls again."]
        risks += (item.detail or item.title for item in summary.inbox)
    about = [piece for risk in risks for piece in plain(risk, "warning")]
    return bool(risks) and await context.ask(Confirmation("Go on all the same?", about, "go on"))


async def stop(context: Context) -> None:
    summary = context.summary
    if summary.state in ("completed", "failed", "cancelled"):
        raise ConflictError(f"This conversation is {summary.state}, so there is nothing to stop.")
    if await agrees_to_stop(context):
        await context.desk.change(c.Stop(conversation=summary.id))


async def agrees_to_stop(context: Context) -> bool:
    effect = "Its running commands and its children are ended. You can resume it later."
    about = [*plain(context.summary.title, "bold"), *plain(effect)]
    return bool(await context.ask(Confirmation("Stop this turn?", about, "stop")))


async def fork(context: Context, entry: EntryId | None) -> bool:
    summary = context.summary
    effect = (
        f"A new conversation gets the history up to {'the chosen entry' if entry else 'its end'}. "
        "Both work in the same workspace as it is now: nothing that was done outside is undone."
    )
    if not await context.ask(Confirmation("Fork?", plain(effect), "fork")):
        return False
    context.desk.open((await context.desk.change(c.Fork(conversation=summary.id, entry=entry))).id)
    return True
