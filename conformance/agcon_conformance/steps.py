"""What a scripted model can be told to do, on any wire."""

import itertools
import json
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

from agcon.sdk import Tokens

Json: TypeAlias = dict[str, Any]

TOKENS = Tokens(input=1000, cached=400, output=20)
"""What a reply reports unless it is given other figures."""

_call_numbers = itertools.count(1)


@dataclass
class Call:
    """A tool call. Arguments that are a string are sent as they stand."""

    name: str
    arguments: Json | str
    id: str | None = field(default_factory=lambda: f"call_{next(_call_numbers)}")

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


class Gate(threading.Event):
    """In a reply, holds the stream until it is set."""

    def __init__(self) -> None:
        super().__init__()
        self.reached = threading.Event()


@dataclass
class Reasoning:
    text: str


Part: TypeAlias = str | Call | Gate
Frame: TypeAlias = Gate | Json | str | bytes


class Framed(Protocol):
    def frames(self) -> Iterable[Frame]: ...


class Stream:
    """Any event stream. A frame is a `Gate`, a JSON object, a data line's text, or raw bytes."""

    def __init__(self, *frames: Frame) -> None:
        self._frames = frames

    def frames(self) -> Iterable[Frame]:
        return self._frames


@dataclass
class Refusal:
    """A JSON response that is not streamed: OpenAI's error object, unless `body` replaces it."""

    status: int
    message: str
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    body: Json | None = None


Step: TypeAlias = Framed | Refusal | Callable[[Json], Framed | Refusal]
"""The answer to one request, or a function from the request to that answer."""
