"""A relay before the scripted model, under a turn that keeps what it is told."""

from types import SimpleNamespace

import aiohttp
import pytest

from agcon.model.base import new_entry_id
from agcon.runtimes.relay import Relay, Upstream

KEY = "sk-the-real-key-0123456789"


class Ledger:
    def __init__(self, execution="e1", calls=100):
        agent = SimpleNamespace(id="coder")
        self.assignment = SimpleNamespace(conversation="c1", execution=execution, agent=agent)
        self.begun, self.ended, self.refused, self.pulses = [], [], 0, 0
        self._allowed = calls

    async def begin_model_call(self, model):
        if len(self.begun) >= self._allowed:
            self.refused += 1
            return None
        self.begun.append(model)
        return new_entry_id()

    def report(self, *events):
        self.ended += events

    def pulse(self):
        self.pulses += 1


@pytest.fixture
async def relay():
    relay = Relay()
    yield relay
    await relay.close()


@pytest.fixture
def upstream(model):
    return Upstream.of("coder", "openai", model.url, "MY_KEY", {"MY_KEY": KEY})


@pytest.fixture
async def post():
    async with aiohttp.ClientSession() as client:

        def post(meter, path="/chat/completions", *, headers=None, method="POST", **body):
            headers = {"Authorization": f"Bearer {meter.token}"} if headers is None else headers
            return client.request(
                method, meter.url + path, json={"model": "m"} | body, headers=headers
            )

        yield post
