"""Trying an agent or a host for real."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable
from pathlib import Path
from typing import Protocol, TypeVar

from agcon.home import Home
from agcon.model.base import AgentId, Frozen
from agcon.model.deadlines import within
from agcon.model.errors import AgconError
from agcon.model.hosts import Remote
from agcon.model.summary import Summary
from agcon.model.text import one_line
from agcon.model.usage import usage_in_words
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from agcon.protocol.hosting import Check, CheckHost
from agcon.protocol.keeping import Delete
from agcon.protocol.tokens import looseness

R = TypeVar("R", bound=Frozen)

PROMPT = "This is a connection test. Use no tool, and reply with the one word OK."
TURN_SECONDS = 120
PARTING_SECONDS = 10


class Call(Protocol):
    def __call__(self, command: c.Returns[R], /) -> Awaitable[R]: ...


async def try_turn(call: Call, agent: AgentId) -> Check:
    """One turn in a private workspace. Its conversation is deleted, and its spend still counts."""
    began = time.monotonic()
    try:
        summary = await call(c.Start(text=PROMPT, agent=agent))
    except AgconError as error:
        return Check(check="turn", ok=False, detail=str(error))
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(TURN_SECONDS):
                summary = await call(c.Wait(conversation=summary.id))
        return _verdict(summary, time.monotonic() - began)
    finally:
        for step in (c.Stop(conversation=summary.id), Delete(conversation=summary.id)):
            with contextlib.suppress(AgconError, TimeoutError):
                await within(call(step), PARTING_SECONDS)


async def try_host(home: Home, remote: Remote) -> list[Check]:
    name = f"host {remote.name}"
    try:
        async with await Client.connect(home, host=remote) as client:
            began = time.monotonic()
            status = await client.call(c.Status())
            delay_ms = (time.monotonic() - began) * 1_000
            welcome, theirs = client.welcome, (await client.call(CheckHost())).checks
    except AgconError as error:
        return [Check(check=name, ok=False, detail=str(error))]
    facts = f"agcon {welcome.version}, {remote.url}, may {welcome.role}, {delay_ms:.0f} ms away"
    checks = [Check(check=name, detail=facts)]
    loose = remote.token_file and looseness(Path(remote.token_file).expanduser())
    warnings = (loose, status.settings_problem, status.notify_problem)
    checks += [Check(check=name, warning=True, detail=one) for one in warnings if one]
    amiss = (one for one in theirs if one.warning or not one.ok)
    return checks + [one.model_copy(update={"check": f"{name}, {one.check}"}) for one in amiss]


def _verdict(summary: Summary, seconds: float) -> Check:
    if summary.state == "completed":
        answer, spent = one_line(summary.answer or "", 80), usage_in_words(summary.usage)
        return Check(check="turn", detail=f'it answered "{answer}" in {seconds:.1f} s; {spent}')
    item = next(iter(summary.inbox), None)
    if item and item.kind in ("approval", "question", "handoff"):
        detail = f"The model answers, but with a request, which was not granted: {item.title}"
        return Check(check="turn", warning=True, detail=detail)
    reason = summary.error or (item and item.title) or f"There was no answer in {seconds:.0f} s."
    return Check(check="turn", ok=False, detail=reason)
