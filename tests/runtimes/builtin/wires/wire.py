"""What the wires share. Every reply reports 1,000 input tokens, 400 cached, and 20 output."""

import json
import re
from dataclasses import dataclass

from tests.support.model_server import Refusal, Stream

KEY = "the-callers-own-key"
SIGNATURE = "c2lnbmVkLz8+IHJlYXNvbmluZw=="


@dataclass
class Thought:
    text: str


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def json_of(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def is_plain(name):
    return bool(re.fullmatch(r"[a-zA-Z0-9_-]+", name))


class Wire:
    path = "/v1"

    def connect(self, bench):
        bench.settings = {"model": self.model, "base_url": bench.model.origin + self.path}
        bench.environment[self.key_variable] = KEY
        return self

    def reply(self, *parts, ending="stop"):
        """`ending` is stop, length, filter, or None for a stream that just stops."""

        def step(request):
            if fault := self.fault_in(request):
                return self.refusal(400, fault)
            return Stream(*self.frames(parts, ending))

        return step

    def refusal(self, status, message, code=None, headers=None):
        return Refusal(status, message, code, headers or {})

    def fault_in(self, request):
        return None
