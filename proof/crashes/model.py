"""The scripted model. It answers from a request's history alone, and keeps its own accounts."""

import itertools
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from agcon.sdk import Tokens
from agcon_conformance import ModelServer, Refusal, Reply, Step
from agcon_conformance.chat import malformed
from agcon_conformance.steps import Frame, Json
from proof.crashes import jobs
from proof.crashes.ledger import ASKED, FREE, Ledger

FRAME_SECONDS = 0.015

_STAMP = re.compile(r"\[reply (\d+)\]")
_HANDED_OFF = re.compile(r"Handed off to (\w+)\.")


@dataclass
class Request:
    number: int
    job: str
    agent: str
    holder: str | None
    """Who has the conversation, going by the results in its history. None before any handoff."""
    heard: str
    """All that the history holds from others."""
    replies: set[int]
    """The earlier replies that it holds."""
    is_final: bool = False
    served: bool = False
    """Its usage was sent."""

    @property
    def tokens(self) -> Tokens:
        """No two requests cost the same, so a figure in the log names its request."""
        return Tokens(input=1_000 + self.number, cached=self.number, output=10 + self.number % 7)

    @property
    def text(self) -> str:
        return f"[reply {self.number}] {'Done with' if self.is_final else 'Working on'} {self.job}."


class Model:
    def __init__(self, seed: str, ledger: Ledger) -> None:
        self.requests: list[Request] = []
        self.streaming: set[int] = set()
        self._seed, self._ledger, self._numbers = seed, ledger, itertools.count(1)
        self.server = ModelServer()
        self.server.aside = self._answer

    def _answer(self, body: Json) -> Step:
        if refusal := malformed(body):
            return refusal
        said = {
            role: [str(one.get("content")) for one in body["messages"] if one["role"] == role]
            for role in ("user", "tool", "assistant")
        }
        if not (job := jobs.JOB.search(said["user"][0])):
            return Refusal(400, "The history has lost its first message.")
        holders = _HANDED_OFF.findall("\n".join(said["tool"]))
        request = Request(
            number=next(self._numbers),
            job=job[1],
            agent=body["model"],
            holder=holders[-1] if holders else None,
            heard="\n".join([*said["user"], *said["tool"]]),
            replies=set(map(int, _STAMP.findall("\n".join(said["assistant"])))),
        )
        step = sum(bool(message.get("tool_calls")) for message in body["messages"])
        calls = jobs.calls(self._seed, request.job, step, request.agent, self._ledger)
        request.is_final = not calls
        self.requests.append(request)
        self._ledger.note(ASKED, request.job)
        for call in calls if request.agent == jobs.RUNNER else ():
            if effect := jobs.EFFECT.search(call.text):
                self._ledger.note(FREE, effect[0])
        words = re.findall(r"\S+ ?", request.text)
        return _Paced(Reply(*words, *calls, usage=request.tokens), request, self.streaming)


@dataclass
class _Paced:
    """Slow enough for kills to land in it."""

    reply: Reply
    request: Request
    streaming: set[int]

    def frames(self) -> Iterator[Frame]:
        self.streaming.add(self.request.number)
        try:
            for frame in self.reply.frames():
                time.sleep(FRAME_SECONDS)
                self.request.served |= isinstance(frame, dict) and "usage" in frame
                yield frame
        finally:
            self.streaming.discard(self.request.number)
