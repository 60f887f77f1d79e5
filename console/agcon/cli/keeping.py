"""Finding, naming, archiving and deleting conversations, and learning what was missed."""

import datetime as dt
import sys
import time
import uuid
from argparse import Namespace
from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from agcon.cli import fleet
from agcon.cli.asking import confirm
from agcon.cli.connection import call, chosen_host
from agcon.cli.printing import age, print_json, print_summary
from agcon.cli.progress import note, progress, warn
from agcon.cli.table import Column, Header, print_table
from agcon.cli.target import host_cell, target
from agcon.home import Home
from agcon.model.errors import ConflictError, UsageError
from agcon.model.hosts import LOCAL
from agcon.model.text import counted, dollars, inert, one_line
from agcon.model.usage import TimeLimit, usage_in_words
from agcon.protocol import commands as c
from agcon.protocol import keeping as k

MOST_HITS = 1_000
LEAD_CHARACTERS = 12
_AGE, _TITLE = Column("AGE", "figure"), Column("TITLE", "prose")
_MISSED = (
    "ID",
    Column("STATE", "state"),
    Column("COST", "figure"),
    _TITLE,
    Column("WHAT", "advice"),
)


async def search(args: Namespace) -> int:
    if not args.text:
        raise UsageError("The text to search for is empty.")
    if not 0 < args.limit <= MOST_HITS:
        raise UsageError(f"--limit is from 1 to {MOST_HITS:,}.")
    if args.conversation is not None:
        fleet.require_one_host("A conversation is on one host.")
    query = k.Search(text=args.text, conversation=args.conversation, limit=args.limit)
    if target.get().is_every_host:
        answers = await fleet.ask(query, "Searching (what is new is indexed first)")
    else:
        answers = fleet.Answers({target.get().host: await _once_indexed(query)})
    hits = [hit for answer in answers.by_host.values() for hit in answer.hits]
    if len(answers.by_host) > 1:
        hits.sort(key=lambda hit: -hit.at)
    if args.json:
        print_json(hits[: args.limit])
    else:
        _print_hits(hits[: args.limit])
    if len(hits) > args.limit or any(answer.more for answer in answers.by_host.values()):
        note(f"These are the newest {args.limit}. --limit shows more.")
    return answers.status


async def _once_indexed(query: k.Search) -> k.Hits:
    query, doing = query.model_copy(update={"patience_s": 1}), "Searching"
    with progress(lambda: doing):
        while (found := await call(query)).indexed is not None:
            doing = f"Indexing the log for search: {found.indexed:.0%}"
    return found


async def rename(args: Namespace) -> int:
    command = k.Rename(conversation=args.conversation, title=args.title)
    return await _change(args, command, "is now titled")


async def archive(args: Namespace) -> int:
    return await _change(args, k.SetArchived(conversation=args.conversation), "is archived:")


async def unarchive(args: Namespace) -> int:
    command = k.SetArchived(conversation=args.conversation, archived=False)
    return await _change(args, command, "is listed again:")


async def unqueue(args: Namespace) -> int:
    if args.message is None and args.request_id:
        raise UsageError("With --request-id, name the MESSAGE, or a retry would take another.")
    before = await call(c.Show(conversation=args.conversation))
    texts = {message.id: message.text for message in before.queued if message.origin == "operator"}
    if args.message is None and not texts:
        raise ConflictError(f"Conversation {before.id} has no queued message.")
    wanted = list(texts)[-1] if args.message is None else args.message
    command = k.TakeBack(conversation=before.id, message=wanted)
    summary = await call(command, args.request_id or uuid.uuid4().hex)
    if args.json:
        print_summary(summary, as_json=True)
    else:
        text = next((text for one, text in texts.items() if one.startswith(wanted)), "")
        print(f"Taken back: {inert(text)}" if text else "Taken back.")
    return 0


async def delete(args: Namespace) -> int:
    plan = await call(k.Delete(conversation=args.conversation, dry_run=True))
    (doomed,) = plan.conversations
    if not args.dry_run:
        await _confirm(args, plan)
        with progress("Deleting"):
            plan = await call(k.Delete(conversation=doomed.id))
    return _report(args, plan)


async def prune(args: Namespace) -> int:
    if (seconds := _length(args.older_than)) is None:
        raise UsageError(f"--older-than takes a time such as 30d or 12h, not {args.older_than!r}.")
    command = k.Prune(older_than_s=seconds, archived_only=args.archived, dry_run=True)
    plan = await call(command)
    if plan.conversations and not args.dry_run:
        await _confirm(args, plan)
        only = tuple(one.id for one in plan.conversations)
        with progress(f"Deleting {counted(len(only), 'conversation')}"):
            plan = await call(command.model_copy(update={"dry_run": False, "only": only}))
    return _report(args, plan.model_copy(update={"dry_run": args.dry_run}))


async def digest(args: Namespace) -> int:
    since = None if args.after is not None else _moment(args.since)
    if args.after is not None:
        fleet.require_one_host("A cursor belongs to one host.")
    answers = await fleet.ask(k.ReadDigest(after=args.after, since=since, limit=5_000))
    if args.json and target.get().is_every_host:
        answers.print_array(lambda found: [found])
    elif args.json:
        print_json(*answers.by_host.values())
    else:
        nothing = "Nothing happened in that time."
        answers.print_table(_MISSED, lambda found: map(_missed, found.conversations), nothing)
        for host, found in answers.by_host.items():
            if found.conversations or found.usage.model_calls:
                note(": ".join([*host_cell(host), "In all", usage_in_words(found.usage)]))
    return answers.status


def _missed(one: k.Missed) -> tuple[str, ...]:
    turns = {"completed": one.completed, "failed": one.failed}
    facts = [f"{counted(count, 'turn')} {how}" for how, count in turns.items() if count]
    if one.files:
        rest = one.files_changed - len(one.files)
        facts.append(f"changed {', '.join(one.files)}" + f" and {rest} more" * (rest > 0))
    happened = "; ".join(filter(None, [*facts, one.error]))
    return one.conversation, one.state, dollars(one.usage.cost_usd), one.title, happened


async def _change(args: Namespace, command: k.Rename | k.SetArchived, words: str) -> int:
    summary = await call(command, args.request_id or uuid.uuid4().hex)
    if args.json:
        print_summary(summary, as_json=True)
    else:
        print(f"{summary.id} {words} {one_line(summary.title)}")
    return 0


def _print_hits(hits: Sequence[k.Hit]) -> None:
    rows = (
        (*host_cell(h.host), h.conversation, h.entry, age(h.at), h.title, h.role, _line(h))
        for h in hits
    )
    entry, title = Column("ENTRY", spare=True), _TITLE._replace(spare=True)
    header: Header = (
        *host_cell("HOST"),
        "CONV",
        entry,
        _AGE,
        title,
        "ROLE",
        Column("TEXT", "prose"),
    )
    print_table(header, rows, "Nothing holds that text.")


def _line(hit: k.Hit) -> str:
    """A terminal cuts the end off, so there the match has to come early."""
    shorten = sys.stdout.isatty() and len(hit.before) > LEAD_CHARACTERS
    before = f"…{hit.before[1 - LEAD_CHARACTERS :]}" if shorten else hit.before
    return before + hit.match + hit.after


async def _confirm(args: Namespace, plan: k.Removal) -> None:
    if not args.yes:
        question = f"Delete {counted(len(plan.conversations), 'conversation')} for good?"
        lines = [f"{one.id}  {one_line(one.title)}" for one in plan.conversations]
        await confirm(question, lines, "Nothing was deleted.")


def _forget_what_was_typed(removal: k.Removal) -> None:
    """A console that is open does this by itself."""
    from agcon.ui.writing.notebook import Notebook, key_of

    host = remote.name if (remote := chosen_host()) else LOCAL
    drawer = Notebook(Home.locate()).drawer
    try:
        drafts, sent = drawer.read()
        held = {*drafts, *(one.key for one in sent)}
        for key in held.intersection(key_of(host, one.id) for one in removal.conversations):
            drawer.forget(key)
    except OSError as error:
        warn(f"What was typed there is still in {drawer.folder}: {error.strerror}.")


def _report(args: Namespace, removal: k.Removal) -> int:
    if not removal.dry_run:
        _forget_what_was_typed(removal)
    if args.json:
        print_json(removal)
        return 0
    rows = ((one.id, age(one.updated_at), one.title) for one in removal.conversations)
    print_table(("ID", _AGE, _TITLE), rows, "No conversation is that old.")
    if removal.conversations:
        count = counted(len(removal.conversations), "conversation")
        note(f"Would delete {count}." if removal.dry_run else f"Deleted {count}.")
    return 0


def _length(text: str) -> int | None:
    """A bare number is refused: read as seconds, `--older-than 30` would delete everything."""
    if not text.strip()[-1:].isalpha():
        return None
    try:
        return int(TypeAdapter(TimeLimit).validate_python(text))
    except ValidationError:
        return None


def _moment(text: str) -> float:
    if (seconds := _length(text)) is not None:
        return time.time() - seconds
    try:
        return dt.datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f"--since takes a time such as 8h, 2026-01-31 or '2026-01-31 18:00', not {text!r}."
        ) from None
