"""Beginning, resuming, stopping and forking."""

from agcon.model.agents import AgentInfo
from agcon.model.base import ConversationId, EntryId
from agcon.model.demo import DEMO_PROMPT, demo_agent
from agcon.model.errors import AgconError, ConflictError
from agcon.model.inbox import Action
from agcon.model.text import counted
from agcon.protocol import commands as c
from agcon.ui.actions.choices import KIND_NAMES
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint.agents import agent_facts, agent_line
from agcon.ui.paint.pieces import BLANK, Piece, line, plain

_RUNS_NOTHING: tuple[Action, ...] = ("dismiss", "wait")


async def pick_agent(context: Context) -> bool:
    """Begin a conversation with an agent of the operator's choice. False if they make none."""
    found = await context.desk.link.call(c.ListAgents())
    demo = demo_agent(found.agents)
    agents = [one for one in found.agents if one.source != "demo" or one.id == demo]
    choices = [Choice(one, agent_line(one), _about(one, found.settings_file)) for one in agents]
    start = next((number for number, one in enumerate(agents) if one.default), 0)
    picked = await context.ask(Picker("New conversation", choices, [("enter", "begin")], start))
    if picked and picked[1].id == demo:
        await start_demo(context)
    elif picked:
        context.desk.begin(picked[1].id)
    return picked is not None


async def start_demo(context: Context) -> None:
    agent = demo_agent((await context.desk.link.call(c.ListAgents(patience_s=0))).agents)
    context.desk.open((await context.desk.change(c.Start(text=DEMO_PROMPT, agent=agent))).id)


async def resume(context: Context) -> None:
    summary = context.summary
    warning = context.desk.capabilities(summary.agent).resume_warning
    stuck = summary.state in ("pending", "failed", "cancelled")
    if (
        warning
        and stuck
        and not await context.ask(Confirmation("Resume?", plain(warning), "resume"))
    ):
        return
    if (forced := await agrees_to_force(context, summary.id, "resume")) is not None:
        after = await context.desk.change(c.Resume(conversation=summary.id, force=forced))
        if item := next((one for one in after.inbox if one.blocks and one.is_decision), None):
            raise ConflictError(f"This needs you first. {KIND_NAMES[item.kind]}: {item.title}")


async def resume_all(context: Context) -> None:
    desk = context.desk
    pending = [root for root in desk.board.roots if root.state == "pending"]
    free = [root for root in pending if root.resumes_unasked]
    if not free:
        rest = f" {len(pending)} wait for a decision in the inbox." if pending else ""
        raise ConflictError(f"Nothing is pending that a plain resume would go on with.{rest}")
    about: list[Piece] = []
    for root in free:
        about.append(line(("◌ ", "urgent"), (root.title, ""), right=((root.agent, "agent"),)))
        if warning := desk.capabilities(root.agent).resume_warning:
            about += plain(warning, "warning", ("  ", ""))
    if left := len(pending) - len(free):
        about += [BLANK, *plain(f"{left} more wait for a decision, and stay pending.", "muted")]
    if not await context.ask(
        Confirmation(f"Resume {counted(len(free), 'conversation')}?", about, "resume all")
    ):
        return
    refused = []
    for root in free:
        try:
            await desk.change(c.Resume(conversation=root.id))
        except AgconError as error:
            refused.append(f"{root.title}: {error}")
    context.say("\n".join([f"Resumed {len(free) - len(refused)} of {len(free)}.", *refused[:5]]))


async def agrees_to_force(
    context: Context, conversation: ConversationId, action: Action
) -> bool | None:
    """Whether going on has to be forced. None if it has to be, and the operator declines."""
    summary = context.desk.board.get(conversation)
    if summary is None or summary.state != "unknown" or action in _RUNS_NOTHING:
        return False
    risk = "The runtime cannot say whether this still runs. Going on could do its work twice."
    return await context.ask(Confirmation("Go on all the same?", plain(risk, "warning"), "go on"))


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


def _about(agent: AgentInfo, settings_file: str) -> list[Piece]:
    origin = {
        "settings": f"Defined in {settings_file}.",
        "found": f"Found on this machine. To define agents of your own, write {settings_file}.",
        "demo": "A guided incident that needs no key and no network. To work with a real model, "
        f"set a provider's key in your environment, or define an agent in {settings_file}.",
    }
    return [*agent_facts(agent), BLANK, *plain(origin[agent.source], "muted")]
