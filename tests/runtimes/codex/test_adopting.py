"""A checkpoint that holds only a thread's id is enough to continue a thread from elsewhere."""

import asyncio
import json
import os
from subprocess import DEVNULL, PIPE

import pytest

from agcon.model import events as ev
from agcon.model.agents import Agent
from agcon.model.values import Message
from agcon.runtimes.codex import CodexRuntime
from agcon.runtimes.interface import Assignment, Completed
from agcon_conformance import Response
from tests.runtimes.builtin.bench import Bench
from tests.runtimes.codex import scripting
from tests.runtimes.record import heard

pytestmark = pytest.mark.outside


class Host(Bench):
    def report(self, *events):
        self.commit(*events)

    async def take_messages(self, *, wait=False):
        if wait:
            await asyncio.Event().wait()
        return await super().take_messages()


async def test_a_thread_of_codex_exec_goes_on_and_its_past_is_not_charged(tmp_path, model):
    host, own = Host(tmp_path, model), scripting.home(tmp_path, model, tail=scripting.OWN_SIGN_IN)
    model.script(Response("The disk is full."), Response("Cleared."))
    earlier = await asyncio.create_subprocess_exec(
        *(scripting.program(), "exec", "--json", "--skip-git-repo-check", "Why is it down?"),
        cwd=host.workspace,
        env=own | {"PATH": os.environ["PATH"]},
        stdin=DEVNULL,
        stdout=PIPE,
    )
    thread = json.loads((await earlier.communicate())[0].splitlines()[0])["thread_id"]
    host.commit(ev.ExecutionStarted(), ev.MessageQueued(message=Message(text="Clear it.")))
    settings = {"env": own, "instructions": "Be brief."}
    host.assignment = Assignment(
        conversation="c",
        execution=host.state.turn.id,
        reason="start",
        agent=Agent(id="a", runtime="codex", name="A", settings=settings),
        targets=(),
        workspace=host.state.workspace,
        output_dir=str(host.output),
        environment=host.environment,
        checkpoint={"thread": thread},
        open_calls=(),
    )
    runtime = CodexRuntime()

    try:
        assert await runtime.run(host) == Completed(answer="Cleared.")
    finally:
        await runtime.close()

    assert [heard(model, text) for text in ("The disk is full.", "Be brief.")] == [1, 1]
    assert (host.shown(), host.state.tally.tokens.input) == (["Cleared."], 1000)
    assert host.events("world_shown")
