"""Settling an inbox item."""

import json

from agcon.model.errors import ConflictError, UsageError
from agcon.model.inbox import Decision, Item
from agcon.model.outside_json import keepable
from agcon.model.summary import Summary
from agcon.model.text import inert
from agcon.protocol import commands as c
from agcon.protocol.results import Evidence
from agcon.ui.actions import caps, handoffs, repairs, turns
from agcon.ui.actions.choices import KIND_NAMES, Offer
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.prompt import Prompt
from agcon.ui.dialogs.reader import Confirmation, Reader
from agcon.ui.paint.items import background, essentials
from agcon.ui.paint.pieces import BLANK, Piece, plain

_ASKS_FOR = {
    "deny": "Why not? The agent is told.",
    "reply": "Your answer",
    "done": "What was its result? The agent is told this in its place.",
    "failed": "What went wrong? The agent is told this in its place.",
    "steer": "What should the agent do differently?",
    "resume": "A note for the agent",
}
_WARNINGS = {
    "rerun": "It may have had its effect already. Running it again may repeat that.",
    "kill": "Its process and all that it started are ended.",
}


async def answer(context: Context, item: Item, offer: Offer, *, seen_whole: bool) -> None:
    """`seen_whole` says that the screen showed all that an approval would let run."""
    match offer.action, offer.manner:
        case "allow" | "always", _:
            if not (seen_whole or await _reads_it_all(context, item, offer)):
                return
            if offer.action == "always":
                await _always(context, item)
            else:
                await context.settle(item, Decision(action="allow"))
        case "edit", _ if item.kind == "approval":
            await _edit_arguments(context, item)
        case "drop" | "edit" | "rewind" | "compact" | "trim" as kind, _:
            await repairs.for_item(context, item, kind)
        case "redirect", "by_model":
            await handoffs.switch_model(context, item)
        case "redirect", _:
            await handoffs.hand_off(context, item)
        case "accept", "with_text":
            await handoffs.accept_with_brief(context, item)
        case "raise", _:
            await caps.set_caps(context, item)
        case "rerun" | "kill", _:
            await _confirm(context, item, offer)
        case "stop", _:
            if await turns.agrees_to_stop(context):
                await context.settle(item, Decision(action="stop"))
        case "reply" | "done" | "failed" | "steer", _:
            await _with_text(context, item, offer)
        case _, "with_text":
            await _with_text(context, item, offer)
        case _:
            forced = await turns.agrees_to_force(context, item.conversation, offer.action)
            if forced is not None:
                await context.settle(item, Decision(action=offer.action, force=forced))


async def read_item(context: Context, item: Item) -> None:
    evidence = await context.desk.link.call(c.Inspect(item=item.id))
    await context.ask(Reader(KIND_NAMES[item.kind], _dossier(item, evidence)))


def _dossier(item: Item, evidence: Evidence) -> list[Piece]:
    return [*essentials(item), *background(item, evidence, brief=False)]


async def _confirm(context: Context, item: Item, offer: Offer) -> None:
    evidence = await context.desk.link.call(c.Inspect(item=item.id))
    if offer.action == "rerun" and evidence.live_pids:  # The host refuses too, but only later.
        kill = context.desk.keymap.told("answer.kill")
        raise ConflictError(f"The first run is still alive. Wait for it, or end it with {kill}.")
    about = [*plain(_WARNINGS[offer.action], "warning"), BLANK, *_dossier(item, evidence)]
    if not await context.ask(Confirmation(f"{offer.label.capitalize()}?", about, offer.label)):
        return
    forced = await turns.agrees_to_force(context, item.conversation, offer.action)
    if forced is not None:
        await context.settle(item, Decision(action=offer.action, force=forced))
        context.desk.evidence.hurry()


async def _with_text(context: Context, item: Item, offer: Offer) -> None:
    if (forced := await turns.agrees_to_force(context, item.conversation, offer.action)) is None:
        return

    async def settle(text: str) -> Summary:
        decision = Decision(action=offer.action, text=text.strip() or None, force=forced)
        if decision.text is None and offer.action in ("reply", "steer"):
            raise UsageError("Type something first.")
        return await context.settle(item, decision)

    await context.ask(Prompt(_ASKS_FOR[offer.action], essentials(item), offer.label, settle))


async def _reads_it_all(context: Context, item: Item, offer: Offer) -> bool:
    whole = [*essentials(item), *background(item, None, brief=False)]
    aim = context.desk.aim
    return bool(
        await context.ask(Confirmation("Allow this?", whole, offer.label, lambda: aim.key_repeats))
    )


async def _always(context: Context, item: Item) -> None:
    async def grant(pattern: str) -> Summary:
        decision = Decision(action="always", pattern=pattern.strip() or None)
        return await context.settle(item, decision)

    how = (
        "Press Enter to allow exactly these arguments for the rest of this conversation, or "
        "widen it with a pattern, such as `kubectl get *` or `logs/*`."
    )
    about = [*essentials(item), *plain(how, "muted")]
    await context.ask(Prompt("Always allow", about, "allow", grant))


async def _edit_arguments(context: Context, item: Item) -> None:
    """A lone text, such as a command, is edited as it is. Anything else is edited as JSON."""
    arguments = item.arguments or {}
    lone = next(iter(arguments)) if len(arguments) == 1 else None
    value = arguments[lone] if lone else None
    as_is = isinstance(value, str) and inert(value) == value
    as_json = json.dumps(arguments, indent=2, ensure_ascii=False)
    if inert(as_json) != as_json:
        as_json = json.dumps(arguments, indent=2)

    async def allow(text: str) -> Summary:
        try:
            edited = {lone: text} if as_is else keepable(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"That is not JSON: {error}.") from None
        if not isinstance(edited, dict):
            raise UsageError("The arguments are a JSON object, in braces.")
        return await context.settle(item, Decision(action="edit", arguments=edited))

    title = f"Edit the {lone if as_is else 'arguments'} of {item.tool}"
    await context.ask(Prompt(title, [], "allow", allow, str(value) if as_is else as_json))
