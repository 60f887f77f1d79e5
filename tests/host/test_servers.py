"""What the host does for any runtime on a server: its files, its reruns and its waiting work."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from agcon.protocol import commands, files, frames
from tests.host.scenes import only_item
from tests.support.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.shared_host


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("depot.py"), folder)
    (metadata := folder / "depot-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: depot\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[agcon.runtimes]\ndepot = depot:Depot\n")
    return folder


class Server:
    def __init__(self, agcon, path):
        self.agcon, self.path = agcon, path
        self.declare()
        self.hold()

    def agent(self, **declares):
        return {"runtime": "depot", "server": str(self.path), "declares": declares}

    def declare(self, **declares):
        self.agcon.configure(d=self.agent(**declares))

    def hold(self, **state):
        self.path.with_suffix(".new").write_text(json.dumps(state))
        self.path.with_suffix(".new").replace(self.path)


@pytest.fixture
def server(agcon, site, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    return Server(agcon, tmp_path / "server.json")


def test_served_files_are_listed_read_and_compared_by_turn(agcon, server):
    server.hold(files={"out/report.md": "one\n", "old.txt": "x\n"})
    conversation = agcon("run", "first")["id"]
    assert agcon.cli("cat", conversation, "out/report.md").out == "one\n"
    server.hold(files={"out/report.md": "two\n"})

    agcon("send", conversation, "second")

    diff = agcon.cli("diff", conversation, "--turn", 2).out
    assert ("-one\n+two\n" in diff, "-x\n" in diff) == (True, True)
    assert "only reads" in agcon.error("restore", conversation, "old.txt", status=5)
    assert "only reads" in agcon.error("restore", conversation, "old.txt", "--dry-run", status=5)


def test_a_dead_server_leaves_the_last_copy_and_says_so(agcon, server):
    server.hold(files={"report.md": "one\n"})
    conversation = agcon("run", "first")["id"]
    server.path.unlink()

    listed = agcon.cli("files", conversation)

    assert "report.md" in listed.out
    assert "These are the files as of" in listed.err
    assert "The depot is closed." in listed.err
    assert agcon.cli("cat", conversation, "report.md").out == "one\n"
    for flags in ((), ("--output", "copy")):
        copied = agcon.cli("cat", conversation, "report.md", *flags)
        assert "These are the files as of" in copied.err
    assert "The depot is closed." in agcon("cat", conversation, "report.md")["problem"]


def test_a_secret_in_a_served_file_is_never_stored(agcon, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-served-0123456789")
    server.hold(files={"env.txt": "key sk-served-0123456789\n"})
    conversation = agcon("run", "first")["id"]

    assert agcon.cli("cat", conversation, "env.txt").out == f"key {'*' * 20}\n"
    assert "holds a secret" in agcon.error(
        "cat", conversation, "env.txt", "--output", "copy", status=5
    )
    kept = agcon.home.conversation_dir(conversation).rglob("env.txt")
    assert [path.read_text() for path in kept] == [f"key {'*' * 20}\n"]


async def test_a_follower_hears_of_served_files_and_of_a_handoff(agcon, server):
    agcon.configure(d=server.agent(), e=server.agent(workspace="directory"))
    conversation = agcon("run", "first")["id"]

    pushes = asyncio.Queue()

    async def told_until(names):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while push := await pushes.get():
                if isinstance(push, frames.FilesChanged):
                    found = await client.call(files.ListDirectory(conversation=conversation))
                    if [entry.name for entry in found.entries] == names:
                        return

    async with await agcon.connect(on_push=pushes.put_nowait) as client:
        await client.call(commands.Follow(conversation=conversation, files=True))
        server.hold(files={"report.md": "one\n"})
        agcon("send", conversation, "second")
        await told_until(["report.md"])
        agcon("handoff", conversation, "e")
        (agcon.home.private_workspace(conversation) / "local.txt").write_text("here\n")
        await told_until(["local.txt"])


def test_a_handoff_lists_the_files_that_stay_behind(agcon, server):
    kinds = {"d": "directory", "s": "served", "t": "served", "u": "unavailable"}
    agcon.configure(**{name: server.agent(workspace=kind) for name, kind in kinds.items()})
    server.hold(files={"theirs.txt": "x\n"})
    (agcon.workspace / "ours.txt").write_text("x\n")
    conversation = agcon("run", "first")["id"]

    def hand_to(agent):
        left = agcon("handoff", conversation, agent, "--preview")["left_behind"]
        agcon("handoff", conversation, agent)
        return left[1:], agcon.cli("files", conversation).out.split()[-2]

    assert hand_to("s") == (["the workspace's files"], "theirs.txt")
    assert hand_to("t") == (["the files on the server of s"], "theirs.txt")
    assert hand_to("u") == (["the files on the server of t"], "ours.txt")
    assert hand_to("d") == (["any files on the server of u"], "ours.txt")


def test_a_conversation_from_a_server_gets_a_directory_of_its_own(agcon, server):
    agcon.configure(s=server.agent(), d=server.agent(workspace="directory"))
    conversation = agcon("run", "first")["id"]

    workspace = agcon("handoff", conversation, "d")["workspace"]

    assert workspace == {"kind": "private", "path": str(agcon.home.private_workspace(conversation))}


def test_a_resume_that_may_rerun_calls_names_them_and_needs_force(agcon, server):
    server.declare(reruns=True)
    failed, warning = agcon("run", "fail", status=1), "may run again: drain; deploy."
    item = only_item(failed, "failed")

    assert warning in item["detail"]
    assert warning in agcon.error("resume", failed["id"], status=5)
    assert warning in agcon.error("answer", item["id"], "resume", status=5)
    assert agcon("resume", failed["id"], "--force")["answer"] == "Went on."


def test_going_on_with_a_message_reruns_nothing_and_needs_no_force(agcon, server):
    server.declare(reruns=True)
    first, second, third = (agcon("run", "fail", status=1) for _ in range(3))

    assert agcon("send", first["id"], "hello")["answer"] == "hello"
    assert agcon("resume", second["id"], "--text", "hello")["answer"] == "hello"
    assert agcon.answer(third, "resume", "--text", "hello")["answer"] == "hello"
    assert "did complete" in agcon.answer(agcon("run", "lose", status=3), "done")["answer"]


def test_resuming_all_leaves_out_what_needs_force(agcon, server):
    agcon.configure(d=server.agent(reruns=True), e=server.agent())
    risky, safe = (agcon("run", "--agent", one, "drop", status=3)["id"] for one in "de")

    result = agcon.cli("resume", "--all", "--yes", "--json")

    assert ([one["id"] for one in result.json], result.err, result.status) == ([safe], "", 3)
    assert agcon("show", risky)["state"] == "pending"


def test_a_stop_says_what_a_resume_would_run_again(agcon, server):
    server.declare(reruns=True)
    conversation = agcon("run", "hang", "--detach")["id"]
    agcon.until(conversation, lambda now: "deploy" in now["activity"])

    agcon("stop", conversation)

    assert agcon.events(conversation, "noted")[-1]["text"].endswith("run again: drain; deploy.")
    assert "deploy" in agcon.error("resume", conversation, status=5)


def test_an_approval_of_a_servers_call_survives_a_pause_and_a_refusal(agcon, server):
    waiting = agcon("run", "ask", status=3)
    server.hold(refuses=True)

    failed = agcon.answer(waiting, "allow", status=1)

    assert only_item(failed, "failed")["actions"] == ["resume", "redirect", "dismiss"]
    server.hold()
    assert agcon.answer(failed, "resume")["answer"] == "deploy cleared=True"


def test_adopting_work_that_waits_puts_its_item_in_the_inbox(agcon, server):
    assert agcon("follow", "job", "--detach")["state"] == "waiting"

    adopted = agcon("adopt", "job")

    assert (adopted["state"], only_item(adopted, "approval")["tool"]) == ("waiting", "deploy")
    assert agcon.answer(adopted, "allow")["answer"] == "deploy cleared=True"


def test_servers_with_the_same_key_are_kept_apart_and_a_blind_one_is_named(agcon, server):
    other = server.agent() | {"server": "/another"}
    agcon.configure(d=server.agent(), e=other, blind=server.agent(lists_elsewhere=False))

    adopted = agcon("adopt", "job", "--agent", "d")["id"]

    assert {one["agent"]: one["adopted_as"] for one in agcon("elsewhere")} == {
        "d": adopted,
        "e": None,
    }
    assert "server of blind cannot be listed" in agcon.cli("elsewhere").err


def test_an_agent_that_only_has_tasks_takes_no_conversation(agcon, server):
    agcon.configure(d=server.agent(), t=server.agent(only_tasks=True))
    conversation = agcon("run", "first")["id"]

    assert "only has tasks" in agcon.error("run", "--agent", "t", "hello", status=2)
    assert "only has tasks" in agcon.error("handoff", conversation, "t", status=2)
    assert agcon("handoff", conversation, "--preview") == []
    assert [one["ready"] for one in agcon("agents") if one["id"] == "t"] == [True]
