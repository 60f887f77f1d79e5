"""A client and a running host of different versions, as after an upgrade."""

from typing import Literal

import pytest

import agcon as package
from agcon.model.base import Frozen
from agcon.model.errors import UsageError
from agcon.model.inbox import Decision
from agcon.protocol import commands as c
from agcon.protocol import frames, greeting, plain
from agcon.protocol.results import Done
from tests.support.console import console
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


class LaterCommand(Frozen, c.Returns[Done]):
    type: Literal["dance"] = "dance"


class LaterStart(c.Start):
    rehearse: bool = False
    at_most: int | None = None


@pytest.mark.parametrize("version", ["0.0.1", "999.0"])
async def test_another_version_works_and_says_how_to_bring_the_host_level(
    agcon, monkeypatch, version
):
    for module in (greeting, plain):
        monkeypatch.setattr(module, "__version__", version)
    words = f"The host runs agcon {package.__version__}, and this is {version}. `agcon host stop"

    listed = agcon.cli("ls")

    assert (listed.status, words in listed.err) == (0, True)
    async with console(agcon) as operator:
        await operator.sees(words)


async def test_what_only_a_later_host_knows_is_refused_and_never_dropped(agcon, model):
    model.script(Reply("Done."))
    decision = Decision.model_construct(action="defer")
    refused = {
        "command 'dance'": LaterCommand(),
        "start.rehearse": LaterStart(text="go", rehearse=True),
        "start.at_most": LaterStart(text="go", at_most=0),
        "answer.decision.action 'defer'": c.Answer.model_construct(item="x", decision=decision),
    }
    async with await agcon.connect() as client:
        for unknown, command in refused.items():
            with pytest.raises(UsageError, match=f"knows no {unknown}. If the client is newer"):
                await client.call(command)
        assert not model.requests

        started = await client.call(LaterStart(text="go"))
        assert (await client.call(c.Wait(conversation=started.id))).answer == "Done."


def test_a_host_too_old_to_talk_to_is_named_with_the_way_to_end_it(agcon, monkeypatch):
    agcon("ls")
    host = agcon.host()

    with monkeypatch.context() as later:
        later.setattr(frames, "OLDEST_PROTOCOL", 2)
        later.setattr(frames, "PROTOCOL", 2)
        assert f"`kill {host.pid}` leaves running work" in agcon.error("host", "stop", status=4)
