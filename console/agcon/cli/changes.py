"""The commands that act on a conversation, and then wait for it to come to rest."""

import asyncio
import contextlib
import json
import sys
import uuid
from argparse import Namespace
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from agcon.cli.asking import confirm
from agcon.cli.connection import call, time_limit
from agcon.cli.following import Follower
from agcon.cli.leaving import PastTimeoutError
from agcon.cli.narration import Narrator
from agcon.cli.printing import print_handoff_options, print_history, print_json, print_summary
from agcon.cli.progress import progress, warn
from agcon.cli.target import workspace_of
from agcon.cli.usage import print_outlook
from agcon.model.base import Frozen
from agcon.model.errors import AgconError, UsageError, suggest
from agcon.model.inbox import Action, Decision
from agcon.model.summary import Summary
from agcon.model.tables import in_words
from agcon.model.text import counted, inert, one_line
from agcon.model.usage import CAP_NAMES, Caps
from agcon.model.values import Repair
from agcon.protocol import commands as c

V = TypeVar("V", bound=Frozen)

NEEDS_OPERATOR = 3
LAST_LOOK_SECONDS = 1


async def run(args: Namespace) -> int:
    start = c.Start(text=args.text, agent=args.agent, workspace=workspace_of(args))
    return await _carry_out(args, start)


async def send(args: Namespace) -> int:
    return await _carry_out(args, c.Send(conversation=args.conversation, text=args.text))


async def resume(args: Namespace) -> int:
    if args.all:
        return await _resume_all(args)
    command = c.Resume(conversation=args.conversation, note=args.text, force=args.force)
    return await _carry_out(args, command)


async def handoff(args: Namespace) -> int:
    if args.preview:
        return await _preview_handoff(args)
    if args.target is None:
        raise UsageError("Name the AGENT that takes over. With --preview, the choices are listed.")
    command = c.Handoff(
        conversation=args.conversation, agent=args.target, note=args.note, brief=args.brief
    )
    return await _carry_out(args, command)


async def budget(args: Namespace) -> int:
    if (caps := _caps(args)) is None:
        print_summary(await call(c.Show(conversation=args.conversation)), as_json=args.json)
        if not args.json:
            await print_outlook(args.conversation)
        return 0
    return await _carry_out(args, c.SetBudget(conversation=args.conversation, caps=caps))


async def answer(args: Namespace) -> int:
    if args.action not in (actions := get_args(Action)):
        raise UsageError(f"There is no action '{args.action}'. {suggest(args.action, actions)}")
    try:
        arguments = None if args.arguments is None else json.loads(args.arguments)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--arguments is not JSON: {error}.") from None
    names = ("text", "pattern", "agent", "model", "entry", "limit")
    flags = {name: getattr(args, name) for name in names}
    decision = _from_flags(
        Decision,
        action=args.action,
        arguments=arguments,
        caps=_caps(args),
        force=args.force,
        **flags,
    )
    return await _carry_out(args, c.Answer(item=args.item, decision=decision))


async def wait(args: Namespace) -> int:
    return await _see_through(args, await call(c.Show(conversation=args.conversation)))


async def stop(args: Namespace) -> int:
    return await _at_once(args, c.Stop(conversation=args.conversation))


async def fork(args: Namespace) -> int:
    return await _at_once(args, c.Fork(conversation=args.conversation, entry=args.entry))


async def repair(args: Namespace) -> int:
    if args.kind == "undo":
        if args.preview or args.entry or args.text or args.limit:
            raise UsageError("`undo` takes back the latest repair, and has no flags of its own.")
        return await _at_once(args, c.UndoRepair(conversation=args.conversation))
    made = _from_flags(Repair, kind=args.kind, entry=args.entry, text=args.text, limit=args.limit)
    if args.preview:
        view = await call(c.ShowHistory(conversation=args.conversation, repair=made))
        print_history(view, as_json=args.json)
        return 0
    status = await _at_once(args, c.RepairHistory(conversation=args.conversation, repair=made))
    if not args.json:
        print("Only future requests change. Files and other effects outside are not undone.")
    return status


def exit_status(summary: Summary) -> int:
    if summary.state in ("failed", "cancelled"):
        return 1
    return 0 if summary.state == "completed" and not summary.inbox else NEEDS_OPERATOR


async def _carry_out(args: Namespace, command: c.Change) -> int:
    summary = await call(command, args.request_id or uuid.uuid4().hex)
    refused = isinstance(command, c.Resume) and any(
        item.blocks and item.is_decision for item in summary.inbox
    )
    if refused and not args.json:
        warn("Nothing was resumed, because a decision is still open.")
    if not args.detach:
        return await _see_through(args, summary, after=0 if isinstance(command, c.Start) else None)
    print_summary(summary, as_json=args.json)
    return exit_status(summary) if refused else 0


async def _at_once(args: Namespace, command: c.Change) -> int:
    print_summary(await call(command, args.request_id or uuid.uuid4().hex), as_json=args.json)
    return 0


async def _see_through(args: Namespace, summary: Summary, after: int | None = None) -> int:
    """A terminal sees the work as it goes. Anything else gets only the summary."""
    narrator = Narrator(before_summary=True) if sys.stdout.isatty() and not args.json else None
    if not summary.at_rest:
        summary = await _rest(args, summary, Follower(summary, after=after, to=narrator))
    if narrator and narrator.has_spoken:
        print()
    told = narrator and summary.answer and narrator.has_told(summary.answer)
    print_summary(summary, as_json=args.json, with_answer=not told)
    return exit_status(summary)


async def _rest(args: Namespace, summary: Summary, follower: Follower) -> Summary:
    try:
        async with time_limit(args.timeout, summary.id):
            return await follower.until_rest()
    except PastTimeoutError as error:
        with contextlib.suppress(AgconError, TimeoutError):
            async with asyncio.timeout(LAST_LOOK_SECONDS):
                summary = await call(c.Show(conversation=summary.id))
        error.facts = summary.model_dump(mode="json")
        raise


async def _resume_all(args: Namespace) -> int:
    if args.force:
        raise UsageError("--force could do work twice, so it takes one conversation at a time.")
    listing = await call(c.ListConversations(recent=0))
    ready = [one for one in listing.conversations if one.resumes_unasked]
    if ready and not args.yes:
        await _confirm(ready)
    summaries, status = [], 0
    for one in ready:
        command = c.Resume(conversation=one.id, note=args.text)
        try:
            summaries.append(await call(command, f"{args.request_id or uuid.uuid4().hex}/{one.id}"))
        except AgconError as error:
            warn(f"{one.id}: {error}")
            status = max(status, error.exit_status)
    if not args.detach:
        async with time_limit(args.timeout):
            for done, summary in enumerate(summaries):
                with progress(f"Waiting for {summary.id}, {done + 1} of {len(summaries)}"):
                    summaries[done] = await call(c.Wait(conversation=summary.id))
        status = max([status, *map(exit_status, summaries)])
    left = [one for one in listing.conversations if one.state == "pending" and one not in ready]
    if args.json:
        print_json(summaries)
    else:
        for summary in summaries:
            print_summary(summary, as_json=False)
        undecided = f" {len(left)} more need a decision first: see `agcon inbox`." if left else ""
        print(f"Resumed {counted(len(summaries), 'conversation')}.{undecided}")
    return max(status, NEEDS_OPERATOR if left else 0)


async def _confirm(summaries: list[Summary]) -> None:
    question = f"Resume {counted(len(summaries), 'pending conversation')}?"
    lines = (f"{one.id}  {one.agent}  {one_line(one.title)}" for one in summaries)
    await confirm(question, lines, "Nothing was resumed.")


async def _preview_handoff(args: Namespace) -> int:
    plan = await call(c.PlanHandoff(conversation=args.conversation))
    options = [one for one in plan.options if args.target in (None, one.agent.id)]
    if args.target and not options:
        choices = ", ".join(one.agent.id for one in plan.options) or "nobody"
        raise UsageError(f"'{args.target}' cannot take over. This can be handed to: {choices}.")
    brief = args.brief or (plan.brief if any(one.needs_brief for one in options) else None)
    if args.json:
        print_json(dict(options[0]) | {"brief": brief} if args.target else options)
        return 0
    print_handoff_options(options)
    if args.target:
        print(f"\n{inert(brief)}" if brief else "\nIt reads the whole history.")
    return 0


def _caps(args: Namespace) -> Caps | None:
    given = {name: value for name in CAP_NAMES if (value := getattr(args, name)) is not None}
    return _from_flags(Caps, **given) if given else None


def _from_flags(kind: type[V], /, **values: Any) -> V:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        flag = f"--{str(first['loc'][0]).replace('_', '-')}"
        raise UsageError(f"{flag}: {in_words(first)}") from None
