"""Passing a conversation to another agent, or another model."""

from agcon.model.errors import ConflictError, UsageError
from agcon.model.inbox import Decision, Item
from agcon.model.summary import Summary
from agcon.protocol import commands as c
from agcon.protocol.results import HandoffOption, HandoffPlan
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.prompt import Prompt
from agcon.ui.paint.agents import agent_facts, agent_line
from agcon.ui.paint.pieces import BLANK, Piece, plain, section, words


async def hand_off(context: Context, item: Item | None = None) -> None:
    """Force a handoff, or settle an item with one."""
    summary = context.summary
    if summary.state == "running" and not summary.inbox:
        stop = context.desk.keymap.told("stop")
        raise ConflictError(f"This turn is running. Stop it with {stop}, or wait for a pause.")
    conversation = item.conversation if item else summary.id
    plan = await context.desk.link.call(c.PlanHandoff(conversation=conversation))
    if not plan.options:
        raise UsageError("There is no other agent to hand off to. Define one in the settings.")
    proposed = item.target if item else None
    choices = [
        Choice(one, agent_line(one.agent, _tag(one, proposed)), _about(one, plan))
        for one in plan.options
    ]
    start = next((n for n, one in enumerate(plan.options) if one.agent.id == proposed), 0)
    verbs = [("enter", "hand off"), ("e", "edit the brief first")]
    picked = await context.ask(Picker(f"Hand off from {plan.source} to", choices, verbs, start))
    if picked is None:
        return
    key, option = picked
    agent = option.agent.id

    async def carry_out(brief: str = "") -> Summary:
        text = brief if brief.strip() else None
        if item is None:
            return await context.desk.change(
                c.Handoff(conversation=conversation, agent=agent, brief=text)
            )
        if agent == proposed and "accept" in item.actions:
            return await context.settle(item, Decision(action="accept", text=text))
        return await context.settle(item, Decision(action="redirect", agent=agent, text=text))

    if key == "enter":
        await carry_out()
    else:
        await context.ask(Prompt(*_brief_form(option), carry_out, plan.brief * option.needs_brief))


async def accept_with_brief(context: Context, item: Item) -> None:
    plan = await context.desk.link.call(c.PlanHandoff(conversation=item.conversation))
    option = next((one for one in plan.options if one.agent.id == item.target), None)
    if option is None:
        raise ConflictError(f"{item.target} needs no brief, or is gone from the settings.")

    async def accept(brief: str) -> Summary:
        text = brief if brief.strip() else None
        return await context.settle(item, Decision(action="accept", text=text))

    await context.ask(Prompt(*_brief_form(option), accept, plan.brief * option.needs_brief))


async def switch_model(context: Context, item: Item) -> None:
    async def switch(model: str) -> Summary:
        return await context.settle(item, Decision(action="redirect", model=model.strip()))

    agent = context.desk.roster.get(item.agent)
    about = plain(f"{item.agent} goes on with this model, in this conversation only.", "muted")
    model = agent.model if agent else None
    await context.ask(Prompt("Switch model", about, "switch", switch, model or ""))


def _brief_form(option: HandoffOption) -> tuple[str, list[Piece], str]:
    what = (
        "It will know no more of the conversation than this."
        if option.needs_brief
        else "It gets the whole history, and this besides."
    )
    return f"Brief for {option.agent.id}", plain(what, "muted"), "hand off"


def _tag(option: HandoffOption, proposed: str | None) -> str:
    return "proposed" if option.agent.id == proposed else "target" if option.declared else ""


def _about(option: HandoffOption, plan: HandoffPlan) -> list[Piece]:
    lost = ("; ".join(option.left_behind), "warning") if option.left_behind else ("nothing", "ok")
    pieces = [*agent_facts(option.agent), words(("Left behind: ", "muted"), lost), BLANK]
    return pieces + section("Brief", plain(plan.brief)) if option.needs_brief else pieces
