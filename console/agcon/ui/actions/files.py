"""Reading, comparing, restoring, editing and saving the files of a workspace."""

import os
from pathlib import Path
from typing import Any

from agcon.model.errors import ConflictError, UsageError
from agcon.model.text import counted
from agcon.protocol import downloads
from agcon.protocol import files as f
from agcon.ui.actions import editing
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.prompt import Prompt
from agcon.ui.dialogs.reader import Confirmation, Reader
from agcon.ui.dialogs.viewer import Viewer
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import BLANK, Piece, line, patch, plain
from agcon.ui.state.browsing import Browsing
from agcon.ui.state.excerpt import Excerpt

_RESTORES = {
    "rewrite": "The file is rewritten",
    "recreate": "The file is made again",
    "delete": "The file is deleted, since it did not exist",
}


async def preview(context: Context, browsing: Browsing, path: str) -> None:
    call, about = context.desk.link.call, browsing.conversation

    async def read(**where: Any) -> f.FileWindow:
        return await call(f.ReadFile(conversation=about, path=path, **where))

    async def search(text: str, start: int, backward: bool) -> f.SearchResult:
        query = f.SearchFile(
            conversation=about, path=path, text=text[:1000], start=start, backward=backward
        )
        return await call(query)

    await context.ask(Viewer(path, Excerpt(read, search), path))


async def show_diff(context: Context, browsing: Browsing, path: str) -> None:
    query = f.ShowDiff(conversation=browsing.conversation, turn=browsing.turn, path=path)
    diff = await context.desk.link.call(query)
    if not diff.patches:
        raise ConflictError(diff.problem or f"{path or 'The workspace'} has not changed.")
    pieces = [piece for one in diff.patches for piece in (*_patch(one), BLANK)][:-1]
    if left_out := diff.total - len(diff.patches):
        pieces += plain(f"… and {counted(left_out, 'more file')}. Open them one by one.", "muted")
    if diff.problem:
        pieces += plain(diff.problem, "warning")
    await context.ask(Reader(f"Changes in {_scope(browsing)}", pieces))


async def pick_turn(context: Context, browsing: Browsing) -> None:
    turns = (await context.desk.link.call(f.ListTurns(conversation=browsing.conversation))).turns
    choices: list[Choice[int | None]] = [Choice(None, line(("The whole conversation", "bold")))]
    for turn in reversed(turns):
        count = "not kept" if turn.changed_files is None else counted(turn.changed_files, "file")
        facts = f"{count}  {figures.clock(turn.started_at)}"
        row = line((f"Turn {turn.number}  ", "bold"), (turn.prompt, ""), right=((facts, "muted"),))
        choices.append(Choice(turn.number, row))
    start = next((n for n, one in enumerate(choices) if one.value == browsing.turn), 0)
    if picked := await context.ask(Picker("Changes in", choices, [("enter", "show")], start)):
        browsing.turn = picked[1]
        browsing.listing.hurry()


async def restore(context: Context, browsing: Browsing, path: str) -> None:
    subject: dict[str, Any] = {"conversation": browsing.conversation, "turn": browsing.turn}
    plan = await context.desk.link.call(f.PlanRestore(**subject, path=path))
    if plan.action == "nothing":
        raise ConflictError(f"{path} is as it was before {_scope(browsing)}.")
    about = plain(f"{_RESTORES[plan.action]}, as before {_scope(browsing)}.")
    if plan.conflict:
        about += plain(plan.conflict, "alarm")
    if plan.patch:
        about += [BLANK, *_patch(plan.patch)]
    verb = "restore, and lose the newer change" if plan.conflict else "restore"
    if await context.ask(Confirmation(f"Restore {path}?", about, verb)):
        forced = plan.conflict is not None
        command = f.RestoreFile(**subject, path=path, force=forced, version=plan.version)
        await context.desk.change(command)
        browsing.listing.hurry()


async def open_in_editor(context: Context, browsing: Browsing, path: str) -> None:
    context.desk.require_operating()
    root = context.summary.workspace.path
    if context.desk.link.remote or context.summary.workspace.kind == "served":
        raise UsageError("That file is on another machine. Save a copy to edit it here.")
    # The host refuses what lies outside the workspace, and what is no regular file.
    await context.desk.link.call(
        f.ReadBytes(conversation=browsing.conversation, path=path, length=1)
    )
    await editing.run_editor(context.app, Path(root or "", path))


async def save_copy(context: Context, browsing: Browsing, path: str) -> None:
    async def save(where: str) -> Path:
        target = downloads.typed_path(where)
        if os.path.isdir(target):  # noqa: PTH112 (it never raises)
            target /= Path(path).name
        whole = f.ReadBytes(conversation=browsing.conversation, path=path)
        await downloads.save(context.desk.link.call, whole, target)
        return target

    about = plain("A path on this machine. An existing file is never replaced.", "muted")
    prompt = Prompt(f"Save a copy of {path}", about, "save", save, f"~/{Path(path).name}")
    if saved := await context.ask(prompt):
        context.say(f"Saved {saved}.")


def _patch(one: f.Patch) -> list[Piece]:
    counts = figures.line_counts(one.added_lines, one.removed_lines)
    pieces: list[Piece] = [line((one.path, "heading"), (f"  {one.change}", "muted"), *counts)]
    if one.text:
        pieces += patch(one.text, named=one.path)
    return pieces + plain(one.note, "muted") if one.note else pieces


def _scope(browsing: Browsing) -> str:
    return f"turn {browsing.turn}" if browsing.turn else "this conversation"


VERBS = {
    "preview": preview,
    "diff": show_diff,
    "restore": restore,
    "edit": open_in_editor,
    "save": save_copy,
}
