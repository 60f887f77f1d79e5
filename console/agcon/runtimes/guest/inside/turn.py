"""`Turn` and its values as plain JSON, in the shapes of `worker.wire`. The host checks them."""

import time
import uuid
from typing import Any

from agcon.runtimes.transport.jsonrpc import Peer

Json = dict[str, Any]

PULSE_SECONDS = 0.25
PAUSED: Json = {"kind": "paused"}


class UnfitError(Exception):
    """The user's code or settings cannot be used. The message says what to do."""


class Turn:
    def __init__(self, peer: Peer, params: Json) -> None:
        self.assignment: Json = params["assignment"]
        self.process: Json = params["process"]
        """This worker, as a `Process` that stands for it and for all that it starts."""
        self._peer = peer
        self._pulsed_at = 0.0

    async def record(self, *events: Json) -> None:
        await self._query("record", events=events)

    def report(self, *events: Json) -> None:
        self._peer.notify("turn", {"method": "report", "events": events})

    def write(self, block: str, channel: str, text: str, model_call: str | None) -> None:
        said = {"block": block, "channel": channel, "text": text, "model_call": model_call}
        self._peer.notify("turn", {"method": "write", **said})

    def pulse(self) -> None:
        if time.monotonic() - self._pulsed_at > PULSE_SECONDS:
            self._pulsed_at = time.monotonic()
            self._peer.notify("turn", {"method": "pulse"})

    async def take_messages(self) -> list[Json]:
        return list((await self._query("take_messages", wait=False))["messages"])

    async def begin_model_call(self, model: str, *, inferred: bool = False) -> str | None:
        answer = await self._query("begin_model_call", model=model, inferred=inferred)
        return str(answer["model_call"]) if answer["model_call"] else None

    async def consult(self, question: Json, *, hold: bool) -> Json | None:
        """With `hold` it is `Turn.ask`, and without it `Turn.post`."""
        answer = await self._query("consult", question=question, hold=hold)
        return dict(answer["decision"]) if answer["decision"] else None

    async def restricts(self, call: Json) -> bool:
        """Whether the agent's rules ask about this call, or deny it."""
        rules = self.assignment["agent"]["rules"]
        return bool((rules["ask"] or rules["deny"]) and await self._peer.request("restricts", call))

    async def delegate(self, call: str, target: str, task: str) -> None:
        await self._query("delegate", call=call, target=target, task=task)

    async def _query(self, method: str, **fields: object) -> Json:
        return dict(await self._peer.request("turn", {"method": method, **fields}))


def new_entry() -> str:
    return f"e{uuid.uuid4().hex[:15]}"


def noted(text: str, level: str = "info") -> Json:
    return {"type": "noted", "text": text, "level": level}


def proposed(entry: str, **call: object) -> Json:
    return {"type": "tool_proposed", "id": entry, "call": call}


def ended(entry: str, outcome: str, output: str, **more: object) -> Json:
    result = {"outcome": outcome, "output": output, **more}
    return {"type": "tool_ended", "id": entry, "result": result}


def failed(message: str, cause: str = "failed", retry_after: float | None = None) -> Json:
    return {"kind": "failed", "message": message, "cause": cause, "retry_after": retry_after}
