"""Naming, exporting and pruning conversations."""

import contextlib
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from agcon.model.errors import ConflictError, UsageError
from agcon.model.summary import Summary
from agcon.model.text import counted
from agcon.model.usage import TimeLimit
from agcon.protocol import downloads, exports
from agcon.protocol.keeping import Prune, Removal, Rename
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.form import Form
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import BLANK, line, plain

_FORMATS: dict[str, Literal["md", "jsonl"]] = {".md": "md", ".jsonl": "jsonl"}


async def rename(context: Context, summary: Summary) -> None:
    async def apply(typed: dict[str, str]) -> Summary:
        return await context.desk.change(Rename(conversation=summary.id, title=typed["Title"]))

    await context.ask(Form("Rename", [], {"Title": summary.title}, "rename", apply))


async def export(context: Context, summary: Summary) -> None:
    async def save(typed: dict[str, str]) -> Path:
        target = downloads.typed_path(typed["File"])
        if (form := _FORMATS.get(target.suffix.lower())) is None:
            raise UsageError("End the name with .md or .jsonl.")
        with downloads.new_file(target) as file:
            async for text in exports.export(context.desk.link.call, summary.id, form):
                file.write(text.encode())
        return target

    how = "A new file on this machine: .md to read, or .jsonl to import again."
    fields = {"File": f"~/{summary.id}.md"}
    if saved := await context.ask(
        Form("Export", [*plain(how, "muted"), BLANK], fields, "save", save)
    ):
        context.say(f"Saved {saved}.")


async def prune(context: Context) -> None:
    link = context.desk.link

    async def rehearse(typed: dict[str, str]) -> tuple[int, Removal]:
        age = _seconds(typed["Untouched for"].strip())
        found = await link.call(Prune(older_than_s=age, dry_run=True))
        if not found.conversations:
            raise ConflictError("No conversation that has ended is that old.")
        return age, found

    about = [*plain("You see the list before anything is deleted.", "muted"), BLANK]
    title = f"Delete old conversations on {link.host}"
    if not (
        plan := await context.ask(Form(title, about, {"Untouched for": "30d"}, "list", rehearse))
    ):
        return
    age, doomed = plan[0], plan[1].conversations
    rows = (
        line((one.title, ""), right=((figures.clock(one.updated_at), "muted"),)) for one in doomed
    )
    about = [*plain("This cannot be undone.", "alarm"), BLANK, *rows]
    question = f"Delete {counted(len(doomed), 'conversation')} on {link.host}?"
    if await context.ask(Confirmation(question, about, "delete")):
        gone = await link.change(Prune(older_than_s=age, only=tuple(one.id for one in doomed)))
        context.say(f"Deleted {counted(len(gone.conversations), 'conversation')}.")


def _seconds(text: str) -> int:
    """A bare number is refused, since whoever types 30 does not mean seconds."""
    with contextlib.suppress(ValidationError):
        if text[-1:].isalpha():
            return TypeAdapter[int](TimeLimit).validate_python(text)
    raise UsageError("Give a time with its unit, such as 30d or 12h.")
