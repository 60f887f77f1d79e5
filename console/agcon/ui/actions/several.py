"""Acting on any number of conversations at once, whichever hosts they are on."""

import asyncio
from collections.abc import Callable, Sequence

from agcon.model.errors import AgconError, ConflictError, HostUnreachableError, UsageError
from agcon.model.summary import Summary
from agcon.model.text import counted, one_line
from agcon.protocol import commands as c
from agcon.protocol.keeping import Delete, SetArchived
from agcon.ui.actions.context import Situation
from agcon.ui.dialogs.prompt import Prompt
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import BLANK, Piece, line, plain

MOST_REFUSALS = 4

_ENDED = ("completed", "failed", "cancelled")

_Order = Callable[[Summary], c.Returns[Summary] | Delete]


async def resume_pending(situation: Situation) -> None:
    pending = [root for root in situation.fleet.roots if root.state == "pending"]
    if not any(root.resumes_unasked for root in pending):
        rest = f" {len(pending)} wait for a decision in the inbox." if pending else ""
        raise ConflictError(f"Nothing is pending that a plain resume would go on with.{rest}")
    await resume(situation, pending)


async def resume(situation: Situation, roots: Sequence[Summary]) -> None:
    free = [root for root in roots if _resumes_unasked(root)]
    if not free:
        raise ConflictError("A plain resume would go on with none of that.")
    about: list[Piece] = []
    for root in free:
        about += _named(situation, [root])
        if warning := situation.fleet.desk_of(root.host).capabilities(root.agent).resume_warning:
            about += plain(warning, "warning", ("  ", ""))
    if left := len(roots) - len(free):
        note = f"{left} more wait for a decision or need no resume, and stay as they are."
        about += [BLANK, *plain(note, "muted")]
    if await situation.ask(Confirmation(f"Resume {_count(free)}?", about, "resume all")):
        await _each(situation, free, "Resumed", lambda root: c.Resume(conversation=root.id))


async def stop(situation: Situation, roots: Sequence[Summary]) -> None:
    if not (busy := [root for root in roots if root.state not in _ENDED]):
        raise ConflictError("That has ended, so there is nothing to stop.")
    effect = "Running commands and children are ended. You can resume each later."
    about = [*plain(effect), BLANK, *_named(situation, busy)]
    if await situation.ask(Confirmation(f"Stop {_count(busy)}?", about, "stop")):
        await _each(situation, busy, "Stopped", lambda root: c.Stop(conversation=root.id))


async def message(situation: Situation, roots: Sequence[Summary]) -> None:
    """If none takes it, the dialog stays, with the text."""

    async def send(text: str) -> None:
        if not text.strip():
            raise UsageError("Type something first.")
        refused = await _refusals(situation, roots, lambda r: c.Send(conversation=r.id, text=text))
        if len(refused) == len(roots):
            raise ConflictError("\n".join(["Not sent.", *refused[:MOST_REFUSALS]]))
        _report(situation, roots, "Sent to", refused)

    await situation.ask(Prompt(f"Message {_count(roots)}", _named(situation, roots), "send", send))


async def archive(situation: Situation, roots: Sequence[Summary]) -> None:
    """If all are archived already, it brings them back."""
    away = not all(root.archived for root in roots)
    done = "Archived" if away else "Brought back"
    await _each(situation, roots, done, lambda r: SetArchived(conversation=r.id, archived=away))


async def delete(situation: Situation, roots: Sequence[Summary]) -> None:
    effect = "History, output, children and any private workspace go. This cannot be undone."
    about = [*plain(effect, "alarm"), BLANK, *_named(situation, roots)]
    if await situation.ask(Confirmation(f"Delete {_count(roots)}?", about, "delete")):
        await _each(situation, roots, "Deleted", lambda root: Delete(conversation=root.id))


async def _each(situation: Situation, roots: Sequence[Summary], done: str, command: _Order) -> None:
    _report(situation, roots, done, await _refusals(situation, roots, command))


async def _refusals(situation: Situation, roots: Sequence[Summary], command: _Order) -> list[str]:
    """One refusal, or one host that is down, holds up none of the rest."""
    refused: list[str] = []

    async def on(host: str) -> None:
        for root in (root for root in roots if root.host == host):
            try:
                await _carry_out(situation, host, command(root))
            except AgconError as error:
                refused.append(f"{one_line(root.title, 40)}: {error}")

    await asyncio.gather(*map(on, {root.host for root in roots}))
    return refused


def _report(situation: Situation, roots: Sequence[Summary], done: str, refused: list[str]) -> None:
    outcome = f"{done} {len(roots) - len(refused)} of {len(roots)}."
    text = "\n".join([outcome, *refused[:MOST_REFUSALS]])
    situation.app.notify(text, severity="warning" if refused else "information")


async def _carry_out(situation: Situation, host: str, command: c.Returns[Summary] | Delete) -> None:
    desk = situation.fleet.desk_of(host)
    if desk.link.remote and not desk.link.is_live:
        raise HostUnreachableError(f"{host} cannot be reached.")
    if isinstance(command, Delete):
        desk.require_operating()
        await desk.link.change(command)
    else:
        await desk.change(command)


def _resumes_unasked(root: Summary) -> bool:
    has_ended = root.state in ("failed", "cancelled") and not root.followed
    is_blocked = any(one.is_decision or one.reruns for one in root.inbox)
    return root.resumes_unasked or (has_ended and not is_blocked)


def _count(roots: Sequence[Summary]) -> str:
    return counted(len(roots), "conversation")


def _named(situation: Situation, roots: Sequence[Summary]) -> list[Piece]:
    many = len(situation.fleet.desks) > 1
    return [
        line(
            figures.STATE_MARKS[root.state],
            (f" {root.title}", ""),
            right=((root.agent, "agent"), (f" on {root.host}" * many, "bold")),
        )
        for root in roots
    ]
