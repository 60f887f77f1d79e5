"""Carrying out the commands that have an argument, and asking the host for files."""

from pydantic import ValidationError

from agcon.model.base import AgentId
from agcon.model.errors import NotFoundError, UsageError, suggest
from agcon.model.text import dollars
from agcon.model.usage import Caps
from agcon.protocol import commands as c
from agcon.protocol import files as f
from agcon.protocol.folders import FindInFolder
from agcon.protocol.keeping import Rename
from agcon.ui.actions import repairs
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint.pieces import words
from agcon.ui.state.desk import Desk
from agcon.ui.writing.menu import MOST_OPTIONS


async def find_files(desk: Desk, text: str) -> f.FoundFiles:
    if desk.opened:
        return await desk.link.call(
            f.FindFiles(conversation=desk.opened.id, text=text, limit=MOST_OPTIONS)
        )
    can = desk.capabilities(desk.agent_id)
    if desk.workspace is None or can.private_workspace or can.workspace != "directory":
        return f.FoundFiles(problem="This conversation has no files until it begins.")
    return await desk.link.call(
        FindInFolder(workspace=desk.workspace, text=text, limit=MOST_OPTIONS)
    )


async def begin(context: Context, agent: str) -> None:
    known = list(context.desk.roster)
    if agent not in known:
        known = [one.id for one in (await context.desk.link.call(c.ListAgents())).agents]
    if agent not in known:
        raise NotFoundError(f"There is no agent '{agent}'. {suggest(agent, known)}")
    context.desk.begin(AgentId(agent))


async def hand_off(context: Context, agent: str) -> None:
    """It asks first only if something would be left behind."""
    conversation = context.summary.id
    plan = await context.desk.link.call(c.PlanHandoff(conversation=conversation))
    options = {str(one.agent.id): one for one in plan.options}
    if (option := options.get(agent)) is None:
        raise NotFoundError(
            f"There is no agent '{agent}' to hand off to. {suggest(agent, options)}"
        )
    lost = [words(("Left behind: ", "muted"), ("; ".join(option.left_behind), "warning"))]
    question = f"Hand off to {agent}?"
    if not option.left_behind or await context.ask(Confirmation(question, lost, "hand off")):
        await context.desk.change(c.Handoff(conversation=conversation, agent=option.agent.id))


async def cap_dollars(context: Context, amount: str) -> None:
    try:
        caps = Caps.model_validate({"usd": amount.removeprefix("$")})
    except ValidationError:
        raise UsageError(
            "/budget takes an amount such as 2.50. Alone, it shows all caps."
        ) from None
    await context.desk.change(c.SetBudget(conversation=context.summary.id, caps=caps))
    context.say(f"The cap is now {dollars(caps.usd)}.")


async def rename(context: Context, title: str) -> None:
    await context.desk.change(Rename(conversation=context.summary.id, title=title))


async def search(context: Context, text: str) -> None:
    await context.app.run_action(("", "search", (text,)))


async def compact(context: Context, _: str) -> None:
    await repairs.repair(context, context.summary.id, "compact", None)


ORDERS = {
    "new": begin,
    "handoff": hand_off,
    "budget": cap_dollars,
    "rename": rename,
    "search": search,
    "compact": compact,
}
