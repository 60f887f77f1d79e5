"""Looking at what the model sees, and changing it. Every change is previewed first."""

from typing import Literal

from agcon.model.base import ConversationId, EntryId
from agcon.model.entries import RepairEntry
from agcon.model.errors import ConflictError, UsageError
from agcon.model.inbox import Decision, Item
from agcon.model.text import counted, one_line
from agcon.model.values import Repair
from agcon.protocol import commands as c
from agcon.protocol.results import HistoryLine, HistoryView
from agcon.ui.actions import turns
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.prompt import Prompt
from agcon.ui.dialogs.reader import Confirmation, Reader
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import BLANK, Line, Piece, line, plain, section

Kind = Literal["drop", "edit", "trim", "compact", "rewind"]

MOST_LINES = 1_000
LINE_CHARACTERS = 2_000

_KEYS: dict[str, Kind] = {"d": "drop", "e": "edit", "w": "rewind", "t": "trim", "c": "compact"}
_ROLES = {"operator": "heading", "agent": "speaker", "tool": "bold"}
_LIMITS = (
    "This changes future requests only. The log keeps everything, {undo} undoes it, and nothing "
    "that was done outside is undone."
)


async def browse_history(context: Context) -> None:
    conversation = context.summary.id
    view = await _view(context, conversation)
    verbs = [*_KEYS.items(), ("f", "fork"), *([("u", "undo")] if view.undoable else [])]
    title = f"What the model sees · {counted(view.characters, 'character')}"
    if view.earlier:
        title += f" · the newest {len(view.lines):,} of {view.earlier + len(view.lines):,} entries"
    picked = await context.ask(Picker(title, _choices(view), verbs, len(view.lines) - 1))
    match picked:
        case "u", _:
            await undo(context)
        case "f", chosen:
            await turns.fork(context, chosen.entry)
        case key, chosen:
            await repair(context, conversation, _KEYS[key], chosen.entry)


async def for_item(context: Context, item: Item, kind: Kind) -> None:
    if kind in ("compact", "trim"):
        await repair(context, item.conversation, kind, None)
        return
    view = await _view(context, item.conversation)
    blamed = (number for number, one in enumerate(view.lines) if one.entry == item.entry)
    title = "Rewind to just after" if kind == "rewind" else f"{kind.capitalize()} which entry?"
    picker = Picker(title, _choices(view), [("enter", kind)], next(blamed, len(view.lines) - 1))
    if picked := await context.ask(picker):
        await repair(context, item.conversation, kind, picked[1].entry)


async def repair(
    context: Context, conversation: ConversationId, kind: Kind, entry: EntryId | None
) -> None:
    """If an item waits for this very kind of repair, it is settled by it, and the work goes on."""
    summary = context.desk.board.get(conversation)
    items = (one for one in (summary.inbox if summary else ()) if one.conversation == conversation)
    item = next((one for one in items if one.kind != "approval" and kind in one.actions), None)
    entry = None if kind in ("compact", "trim") else entry

    async def carry_out(text: str | None) -> bool:
        wanted = Repair(kind=kind, entry=entry, text=text)
        after = await _view(context, conversation, wanted)
        verb = f"{kind} and go on" if item else kind
        preview = _preview(after, context.desk.keymap.told("undo"))
        if not await context.ask(Confirmation(f"{kind.capitalize()}?", preview, verb)):
            return False
        if item:
            await context.settle(item, Decision(action=kind, entry=entry, text=text))
        else:
            await context.desk.change(c.RepairHistory(conversation=conversation, repair=wanted))
        return True

    async def edit(text: str) -> bool:
        if not await carry_out(text):
            raise UsageError("Nothing was changed.")
        return True

    if kind != "edit":
        await carry_out(None)
        return
    found = await context.desk.link.call(c.ShowHistory(conversation=conversation, entry=entry))
    if (old := next(iter(found.lines), None)) is None:
        raise UsageError("The model does not see this entry, so there is nothing to edit.")
    await context.ask(Prompt("Edit what the model sees", [], "preview", edit, old.text))


async def undo(context: Context) -> None:
    conversation, opened = context.summary.id, context.desk.opened
    latest = await context.desk.link.call(c.ShowHistory(conversation=conversation, newest=0))
    if latest.undoable is None:
        raise ConflictError("This conversation has no repair to undo.")
    made = opened.reading.timeline.get(latest.undoable) if opened else None
    what = made.repair.kind if isinstance(made, RepairEntry) else "repair"
    about = plain(f"The model will see its history as if the latest {what} had not been made.")
    if await context.ask(Confirmation(f"Undo the {what}?", about, "undo")):
        await context.desk.change(c.UndoRepair(conversation=conversation))


async def show_world(context: Context) -> None:
    report = await context.desk.link.call(c.ShowWorld(conversation=context.summary.id))
    await context.ask(
        Reader("What the agent is told of its surroundings", plain(report.in_words()))
    )


def history_line(one: HistoryLine) -> Line:
    label = one.label if one.role == "tool" else ""
    return line(
        (f"{one.role:<10}", _ROLES.get(one.role, "muted")),
        (one_line(f"{label} → {one.text}" if label else one.text), ""),
        right=((figures.short(len(one.text) + one.left_out), "muted"),),
    )


async def _view(
    context: Context, conversation: ConversationId, repair: Repair | None = None
) -> HistoryView:
    cut = None if repair and repair.kind == "compact" else LINE_CHARACTERS
    view = await context.desk.link.call(
        c.ShowHistory(conversation=conversation, repair=repair, newest=MOST_LINES, cut=cut)
    )
    if not (view.lines or repair):
        raise ConflictError("The model's history is empty.")
    return view


def _choices(view: HistoryView) -> list[Choice[HistoryLine]]:
    return [
        Choice(one, history_line(one), [*plain(one.label or one.role, "bold"), *plain(one.text)])
        for one in view.lines
    ]


def _preview(after: HistoryView, undo: str) -> list[Piece]:
    size = f"{after.characters:,} characters, where it now sees {after.characters_before:,}"
    lone = after.lines[0].text if len(after.lines) == 1 else None
    body = plain(lone) if lone else [history_line(one) for one in after.lines]
    if after.earlier:
        body = [*plain(f"… {after.earlier:,} earlier entries, then:", "muted"), *body]
    limits = plain(_LIMITS.format(undo=undo), "warning")
    return [*limits, BLANK, *section(f"The model will see {size}", [*body])[:-1]]
