"""The simulated operator: starts jobs, steers them, and settles whatever reaches the inbox.

A command whose connection breaks is sent again under the same request id, until it is answered.
"""

import asyncio
import contextlib
import itertools
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from agcon.home import Home
from agcon.model.base import ConversationId, Frozen
from agcon.model.errors import (
    AgconError,
    ConflictError,
    ConnectionLostError,
    HostUnreachableError,
    UsageError,
)
from agcon.model.inbox import Action, Decision, Item
from agcon.model.summary import Summary
from agcon.model.usage import Caps
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from proof.crashes import jobs
from proof.crashes.ledger import ALLOWED, CAP, REFUSED, WAIVED, Ledger

R = TypeVar("R", bound=Frozen)

POLL_SECONDS = 0.02
_CHOICES: dict[str, tuple[Action, ...]] = {
    "approval": ("allow", "allow", "allow", "always", "always", "edit", "deny"),
    "question": ("reply",),
    "unknown_outcome": ("rerun", "rerun", "done", "failed", "kill"),
    "interrupted": ("resume",),
    "handoff": ("accept", "accept", "redirect", "deny"),
    "budget": ("raise",),
    "stalled": ("wait",),
}


class StuckError(AgconError):
    """A conversation has come to a state from which no answer leads on."""


@dataclass(frozen=True)
class Said:
    """A message or a decision, and what the host made of it."""

    job: str
    acknowledged: bool
    """Otherwise it was refused."""
    text: str | None
    """Words that no other message has, and that the model has to get."""
    item: Item | None = None
    decision: Decision | None = None


class Operator:
    def __init__(self, seed: str, home: Home, ledger: Ledger) -> None:
        self.said: list[Said] = []
        self.given_up: list[str] = []
        self.begins_jobs = True
        self.changing = 0
        """Commands that the host may be carrying out."""
        self._seed, self._home, self._ledger = seed, home, ledger
        self._client: Client | None = None
        self._asked: Counter[tuple[str, str, str | None]] = Counter()
        self._connecting, self._free = asyncio.Lock(), asyncio.Event()
        self._free.set()
        self._jobs, self._numbers = itertools.count(1), itertools.count(1)

    def new_job(self) -> str:
        return f"j{next(self._jobs)}"

    @contextlib.contextmanager
    def hands_off(self) -> Iterator[None]:
        self._free.clear()
        try:
            yield
        finally:
            self._free.set()

    async def work(self) -> None:
        """One job after another."""
        while self.begins_jobs:
            text = jobs.prompt(job := self.new_job())
            if not (started := await self._say(job, c.Start(text=text), text)):
                raise StuckError(f"The host refused to start {job}.")
            await self.attend(job, started.id)

    async def attend(self, job: str, conversation: ConversationId) -> None:
        """Until it has completed, or cannot."""
        try:
            await self._attend(job, conversation)
        except AgconError as error:
            self.given_up.append(f"{job}: {error}")

    async def _attend(self, job: str, conversation: ConversationId) -> None:
        chance = random.Random(f"{self._seed} {job} operator")
        while True:
            if is_hasty := chance.random() < 0.3:  # So that commands also meet work under way.
                await asyncio.sleep(chance.uniform(0, 0.1))
            summary = await self.ask((c.Show if is_hasty else c.Wait)(conversation=conversation))
            if summary.state == "completed":
                return
            if chance.random() < (0.4 if is_hasty else 0.05):
                text = self._words()
                await self._say(job, c.Send(conversation=conversation, text=text), text)
            elif summary.inbox:
                await self._settle(job, chance.choice(summary.inbox))
            elif summary.at_rest:
                raise StuckError(f"It is {summary.state}, with nothing in the inbox.")

    async def ask(self, query: c.Returns[R]) -> R:
        while True:
            client = await self._connected()
            with self._noticing_loss(client):
                return await client.call(query)

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _settle(self, job: str, item: Item) -> None:
        if item.kind not in _CHOICES:
            raise StuckError(f"It has a `{item.kind}` item: {item.detail or item.title}")
        # By what it is about, so that the seed gives the same answer whatever the timing.
        self._asked[about := (job, item.kind, jobs.effect_of(item.arguments))] += 1
        chance = random.Random(f"{self._seed} {about} {self._asked[about]}")
        action = chance.choice([one for one in _CHOICES[item.kind] if one in item.actions])
        decision = self._decision(item, action, chance)
        effect = jobs.effect_of(decision.arguments or item.arguments)
        permits = effect if action in ("allow", "always", "edit", "rerun") else None
        if permits:
            self._ledger.note(ALLOWED, permits, item.id)
        elif effect and action in ("done", "failed"):
            self._ledger.note(WAIVED, effect)
        elif decision.caps:
            self._ledger.note(CAP, job, decision.caps.model_calls)
        answer = c.Answer(item=item.id, decision=decision)
        if not await self._say(job, answer, decision.text, item):
            if permits:
                self._ledger.note(REFUSED, permits, item.id)
            await asyncio.sleep(POLL_SECONDS)

    def _decision(self, item: Item, action: Action, chance: random.Random) -> Decision:
        match action:
            case "edit":
                edited = jobs.EFFECT.sub(r"\g<0>edited", json.dumps(item.arguments))
                return Decision(action=action, arguments=json.loads(edited))
            case "deny" | "reply" | "done" | "failed":
                return Decision(action=action, text=self._words())
            case "redirect":
                (agent,) = (one for one in jobs.others(item.agent) if one != item.target)
                return Decision(action=action, agent=agent)
            case "raise":
                cap = int(item.caps[0].spent) + chance.randint(2, 5)
                return Decision(action=action, caps=Caps(model_calls=cap))
        return Decision(action=action)

    def _words(self) -> str:
        return f"(remark {next(self._numbers)})"

    async def _say(
        self, job: str, command: c.Returns[Summary], text: str | None, item: Item | None = None
    ) -> Summary | None:
        """None if it is refused, as when the state has moved on since the operator looked."""
        try:
            summary = await self._change(command, f"request-{next(self._numbers)}")
        except (ConflictError, UsageError) as error:
            if isinstance(error, UsageError) and not (item and item.kind == "budget"):
                raise  # Only a new cap can be too low by the time that it arrives.
            summary = None
        decision = command.decision if isinstance(command, c.Answer) else None
        self.said.append(Said(job, summary is not None, text, item, decision))
        return summary

    async def _change(self, command: c.Returns[Summary], request: str) -> Summary:
        while True:
            client = await self._connected()
            while not self._free.is_set():
                await self._free.wait()
            self.changing += 1
            try:
                with self._noticing_loss(client):
                    return await client.call(command, request_id=request)
            finally:
                self.changing -= 1

    @contextlib.contextmanager
    def _noticing_loss(self, client: Client) -> Iterator[None]:
        try:
            yield
        except ConnectionLostError:
            if self._client is client:
                self._client = None

    async def _connected(self) -> Client:
        async with self._connecting:
            while self._client is None:
                try:
                    self._client = await Client.connect(self._home, start=False)
                except HostUnreachableError:
                    await asyncio.sleep(POLL_SECONDS)
            return self._client
