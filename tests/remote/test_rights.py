"""What a connection that only watches can do, and who the log says did the rest."""

import asyncio
import json
from typing import get_args

import pytest

from agcon.model.errors import ConflictError, ForbiddenError
from agcon.model.inbox import Decision
from agcon.protocol import commands as c
from agcon.protocol.rights import may_resend, may_watch
from tests.host.scenes import effects, quick
from tests.support.model_server import Reply

ACTING = {
    *("start", "import", "follow_elsewhere", "adopt", "send", "resume", "stop", "handoff"),
    *("set_budget", "answer", "fork", "repair_history", "undo_repair", "restore_file"),
    *("revoke_grant", "rename", "set_archived", "take_back", "delete", "prune", "upload"),
    *("steer_task", "shutdown", "save_agent", "remove_agent", "try_hooks"),
}
LOOKING_TOO_FAR = {"warm", "describe_agent", "list_elsewhere", "find_in_folder", "read_host_log"}
LOOKING_TOO_FAR |= {"read_setup", "read_agent_form", "check_agent"}
EVERY_COMMAND = [kind.model_construct() for kind in get_args(get_args(c.Command)[0])]


def test_every_command_is_classified():
    """A new one is refused to watchers. Allow it in `protocol/rights.py`, or list it above."""
    refused = {one.type for one in EVERY_COMMAND if not may_watch(one)}
    never_resent = {one.type for one in EVERY_COMMAND if not may_resend(one, None)}

    assert refused == ACTING | LOOKING_TOO_FAR
    assert never_resent == ACTING
    assert not any(may_watch(one) for one in EVERY_COMMAND if isinstance(one, c.Change))


def waiting_on(far, agcon):
    far.model.script(Reply(quick()), Reply("Done."))
    return agcon("run", "go", "--host", "far", "--workspace", far.workspace, status=3)


async def test_a_watcher_sees_everything_and_changes_nothing(agcon, far):
    waiting = waiting_on(far, agcon)
    about, before = {"conversation": waiting["id"]}, far.events(waiting["id"])
    attempts = [
        c.Answer(item=waiting["inbox"][0]["id"], decision=Decision(action="allow")),
        *(c.Start(text="go"), c.Send(text="hi", **about), c.Stop(**about), c.Fork(**about)),
        *(c.Delete(**about), c.Prune(older_than_s=0), c.Warm(agent="a"), c.Shutdown(mode="force")),
    ]

    for options in ({"host": "view"}, {"host": "far", "watch_only": True}):
        async with await agcon.connect(**options) as client:
            assert client.welcome.role == "watch"
            assert (await client.call(c.Show(**about))).inbox
            for attempt in attempts:
                with pytest.raises(ForbiddenError, match="may only watch"):
                    await client.call(attempt)
    async with await far.connect(watch_only=True) as on_that_machine:
        with pytest.raises(ForbiddenError):
            await on_that_machine.call(attempts[0])

    error = agcon("stop", waiting["id"], "--host", "view", status=2)["error"]
    assert error["code"] == "forbidden"
    assert "The token 'viewer'" in error["message"]
    assert far.events(waiting["id"]) == before
    assert effects(far) == []


async def test_of_two_operators_one_wins_the_tool_runs_once_and_the_log_names_the_token(agcon, far):
    far.add_token("second")
    waiting = waiting_on(far, agcon)
    answer = c.Answer(item=waiting["inbox"][0]["id"], decision=Decision(action="allow"))

    async with (
        await agcon.connect(host="far") as one,
        await agcon.connect(host=far.remote("second")) as other,
    ):
        results = await asyncio.gather(one.call(answer), other.call(answer), return_exceptions=True)
        await one.call(c.Wait(conversation=waiting["id"]))

    (refusal,) = [result for result in results if isinstance(result, ConflictError)]
    winner = "second" if results[0] is refusal else "ops"
    records = map(
        json.loads, far.cli("export", waiting["id"], "--format", "jsonl").out.splitlines()
    )
    assert f"already settled by {winner}" in str(refusal)
    assert [r["by"] for r in records if r["event"]["type"] == "item_settled"] == [winner]
    assert effects(far) == ["quick"]
