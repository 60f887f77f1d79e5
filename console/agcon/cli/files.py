"""The commands about a conversation's files."""

import sys
import uuid
from argparse import Namespace
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, TypeVar

from agcon.cli.connection import call, connect
from agcon.cli.printing import print_json
from agcon.cli.progress import Meter, note, progress, warn, while_printing
from agcon.cli.table import Column, Header, print_table
from agcon.cli.terminal import Style, paint
from agcon.model.errors import ConflictError, UsageError
from agcon.model.text import as_a_terminal_leaves_it, counted, inert
from agcon.protocol import downloads
from agcon.protocol import files as f
from agcon.protocol.client import Client

Page = TypeVar("Page", f.Directory, f.ChangedFiles, f.Diff)

PAGE_ITEMS = 5_000
_LETTERS = {"added": "A", "modified": "M", "deleted": "D", None: ""}
_CHANGE, _SIZE, _NOTE = Column(""), Column("SIZE", "figure"), Column("NOTE", "advice")
_LINES = Column("ADDED", "figure"), Column("REMOVED", "figure")
_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}


async def files(args: Namespace) -> int:
    scope = _scope(args)
    if args.turns:
        return await _turns(args)
    if args.find is not None:
        if len(args.find) > 200:
            raise UsageError("--find takes at most 200 characters.")
        found = await call(f.FindFiles(**scope, text=args.find, changed=args.changed))
        rows = [(_LETTERS[one.change], f"{one.size:,}", _name(one.path)) for one in found.files]
        _report(args, found, (_CHANGE, _SIZE, "PATH"), rows, "No file matches.")
        if not args.json and found.total > len(rows):
            note(f"The best {len(rows)} of {found.total:,}.")
    elif args.changed:
        changes = await _all(f.ListChanges(**scope), f.ChangedFiles, "files")
        lines = [
            (_LETTERS[one.change], *_counts(one), _name(one.path), one.note or "")
            for one in changes.files
        ]
        _report(args, changes, (_CHANGE, *_LINES, "PATH", _NOTE), lines, "No file has changed.")
    else:
        listing = await _all(f.ListDirectory(**scope), f.Directory, "entries")
        _report(
            args,
            listing,
            (_CHANGE, _SIZE, "NAME", _NOTE),
            [*map(_row, listing.entries)],
            "No files.",
        )
    return 0


async def diff(args: Namespace) -> int:
    whole = await _all(f.ShowDiff(**_scope(args)), f.Diff, "patches")
    if args.json:
        print_json(whole)
        return 0
    for patch in whole.patches:
        _print_patch(patch)
    _warn(whole.problem)
    return 0


async def cat(args: Namespace) -> int:
    whole = f.ReadBytes(conversation=args.conversation, path=args.path)
    meter = Meter("Copying")

    async def fetch(query: f.ReadBytes) -> f.Chunk:
        chunk = await client.call(query)
        meter.done, meter.total = query.start, chunk.size
        _warn(None if query.start else chunk.problem)
        return chunk

    async with await connect() as client:
        if args.output == "-" and args.json:
            raise UsageError("--output - prints raw bytes, so it cannot go with --json.")
        if args.output == "-":
            with while_printing(meter):
                await downloads.copy(fetch, whole, sys.stdout.buffer)
        elif args.output:
            with progress(meter):
                size = await downloads.save(fetch, whole, Path(args.output))
            if args.json:
                print_json({"path": args.path, "output": args.output, "size": size})
            else:
                print(f"Saved {counted(size, 'byte')} as {_name(args.output)}.")
        else:
            start = f.ReadFile(conversation=args.conversation, path=args.path)
            async for window in _windows(client, start):
                _warn(None if window.start or args.json else window.problem)
                if args.json:
                    print_json(window)
                elif window.binary:
                    raise UsageError(
                        f"{args.path} is not text: {window.description}, "
                        f"{counted(window.size, 'byte')}. Save it with --output FILE."
                    )
                else:
                    print(inert(window.text), end="")
    return 0


async def output(args: Namespace) -> int:
    start = f.ReadOutput(conversation=args.conversation, call=args.call)
    async with await connect() as client:
        async for window in _windows(client, start):
            if args.json:
                print_json(window)
            else:
                print(as_a_terminal_leaves_it(window.text), end="")
    return 0


async def restore(args: Namespace) -> int:
    scope = _scope(args)
    if not args.dry_run:
        command = f.RestoreFile(**scope, force=args.force)
        summary = await call(command, args.request_id or uuid.uuid4().hex)
        when = f"turn {args.turn}" if args.turn else "the conversation"
        if args.json:
            print_json(summary)
        else:
            print(f"{_name(args.path)} is as it was before {when}.")
        return 0
    plan = await call(f.PlanRestore(**scope))
    if args.json:
        print_json(plan)
    elif plan.patch:
        _print_patch(plan.patch)
        print(f"Restoring would {plan.action} {_name(plan.path)}.")
        _warn(plan.conflict)
    else:
        print(f"Restoring would leave {_name(plan.path)} as it is.")
    return ConflictError.exit_status if plan.conflict and not args.force else 0


async def _turns(args: Namespace) -> int:
    if args.path or args.changed or args.turn or args.find is not None:
        raise UsageError("--turns lists every turn, and goes with no other choice of files.")
    turns = (await call(f.ListTurns(conversation=args.conversation))).turns
    if args.json:
        print_json(turns)
        return 0
    rows = (
        (str(one.number), "?" if one.changed_files is None else str(one.changed_files), one.prompt)
        for one in turns
    )
    header = (Column("TURN", "figure"), Column("FILES", "figure"), Column("PROMPT", "prose"))
    print_table(header, rows, "No turn has files on this host.")
    return 0


def _scope(args: Namespace) -> dict[str, Any]:
    if args.turn is not None and args.turn < 1:
        raise UsageError("--turn counts from 1. See `agcon files CONV --turns`.")
    return {"conversation": args.conversation, "path": args.path or "", "turn": args.turn}


async def _all(
    query: f.ListDirectory | f.ListChanges | f.ShowDiff, kind: type[Page], field: str
) -> Page:
    items: list[object] = []
    async with await connect() as client:
        while True:
            onward = query.model_copy(update={"offset": len(items), "limit": PAGE_ITEMS})
            with progress("Reading the workspace"):
                page = await client.call(onward)
            assert isinstance(page, kind)
            items += (more := getattr(page, field))
            if not more or len(items) >= page.total:
                return page.model_copy(update={field: tuple(items)})


async def _windows(client: Client, start: f.ReadFile | f.ReadOutput) -> AsyncIterator[f.FileWindow]:
    """Up to the size that it had at first, so that a growing file ends too."""
    query = start.model_copy(update={"length": f.CHUNK_BYTES})
    yield (window := await client.call(query))
    size = window.size
    while window.more and window.end < size and not window.binary:
        yield (window := await client.call(query.model_copy(update={"start": window.end})))


def _report(
    args: Namespace,
    result: f.Directory | f.ChangedFiles | f.FoundFiles,
    header: Header,
    rows: list[Any],
    empty: str,
) -> None:
    if args.json:
        print_json(result)
    else:
        print_table(header, rows, empty)
        _warn(result.problem)


def _row(entry: f.DirectoryEntry) -> tuple[str, ...]:
    mark, name = _LETTERS[entry.change], _name(entry.name)
    if entry.is_directory:
        return (
            mark,
            "",
            f"{name}/",
            counted(entry.changes_below, "change") * (entry.changes_below > 0),
        )
    return (mark, f"{entry.size:,}", name, "" if entry.kind == "file" else entry.kind)


def _counts(file: f.ChangedFile) -> tuple[str, str]:
    known = file.added_lines is not None
    return (f"+{file.added_lines}", f"-{file.removed_lines}") if known else ("", "")


def _print_patch(patch: f.Patch) -> None:
    if patch.note or not patch.text:
        print(f"# {_name(patch.path)} ({patch.change}) {patch.note or 'Empty file.'}")
    # Lines that end in CR LF keep it, or the patch would not apply to their file.
    lines = "\r\n".join(map(inert, patch.text.split("\r\n"))).split("\n")
    print("\n".join(paint(line, _STYLES.get(line[:1])) for line in lines), end="")


def _name(path: str) -> str:
    """With what cannot be printed as `\\xNN`, which every command takes back."""
    return "".join(
        letter if letter.isprintable() else "".join(f"\\x{byte:02x}" for byte in letter.encode())
        for letter in path
    )


def _warn(problem: str | None) -> None:
    if problem:
        warn(problem)
