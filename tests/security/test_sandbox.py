"""The boundary, tried from inside, against files and listeners that each test makes."""

import os
import shutil
import socket
from pathlib import Path

import psutil
import pytest

from agcon.protocol.commands import Start
from agcon.runtimes import processes
from agcon.runtimes.builtin.tools.paths import Paths
from agcon.runtimes.sandbox import files
from agcon.runtimes.sandbox.layout import Layout
from tests.runtimes.builtin.bench import told
from tests.support.model_server import Reply, call, shell
from tests.support.rig import is_alive
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.outside


@pytest.fixture(autouse=True)
def bubblewrap():
    assert shutil.which("bwrap"), "Install bubblewrap: see .ci/outside/system.sh"


@pytest.fixture
def confined(bench):
    bench.settings["sandbox"] = "workspace"
    return bench


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "user" / "credentials").write_text("not for agents")
    return tmp_path.resolve() / "user" / "credentials"


def endings(results):
    return [result.outcome for result in results]


def sleeper(seconds):
    return next(
        (p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]),
        None,
    )


async def test_commands_and_file_tools_reach_the_workspace_and_nothing_else(confined, outside):
    (confined.workspace / "link").symlink_to(outside)
    (confined.workspace / "folder").symlink_to(outside.parent)
    confined.environment["CLOUD_PASSWORD"] = "not for agents"

    *refused, searched, variables, made, written, edited = await confined.use(
        shell(f"cat {outside}"),
        shell("cat link"),
        shell(f"ln {outside} hard"),
        shell(f"test -e /proc/{os.getpid()}/environ"),
        call("read_file", path=str(outside)),
        call("read_file", path="link"),
        call("search", pattern="agents", path="folder"),
        call("write_file", path="folder/new", content="x"),
        call("edit_file", path="link", old_text="not", new_text="all"),
        call("write_file", path=str(confined.output / "new"), content="x"),
        shell(f"touch {confined.output}/new"),
        call("search", pattern="agents"),
        shell("env; grep CapEff /proc/self/status"),
        shell(f"echo x > ~/new && echo x > {outside} && echo x > /tmp/x && echo made > a"),
        call("write_file", path="deep/b", content="written"),
        call("edit_file", path="a", old_text="made", new_text="edited"),
    )

    assert endings(refused) == ["error"] * len(refused)
    assert endings([made, written, edited]) == ["ok"] * 3
    assert searched.output == "No matches."
    assert "CapEff:\t0000000000000000" in variables.output
    assert "not for agents" not in "".join(confined.model.sent("tool"))
    assert [path.read_text() for path in outside.parent.iterdir()] == ["not for agents"]
    assert (confined.workspace / "a").read_text() == "edited\n"
    assert (confined.workspace / "deep" / "b").read_text() == "written"
    assert "network: closed by a sandbox\nfiles: in a sandbox; write in" in told(confined.model)[0]


async def test_read_only_changes_nothing(confined):
    confined.settings["sandbox"] = "read-only"
    (confined.workspace / "a").write_text("as it was")

    *refused, by_command, by_tool = await confined.use(
        shell("echo x > a"),
        shell("touch b"),
        call("write_file", path="b", content="x"),
        call("edit_file", path="a", old_text="was", new_text="is"),
        shell("cat a"),
        call("read_file", path="a"),
    )

    assert endings(refused) == ["error"] * 4
    assert by_command.output == by_tool.output == "as it was"
    assert [path.name for path in confined.workspace.iterdir()] == ["a"]


@pytest.mark.parametrize("network", [None, True])
async def test_a_listener_is_reached_only_with_network(confined, network):
    confined.settings["network"] = network
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)

        (result,) = await confined.use(shell(f": >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"))

        assert result.outcome == ("ok" if network else "error")
        if network:
            listener.accept()[0].close()
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_further_roots_and_variables_are_those_that_the_settings_name(confined, tmp_path):
    for name in ("user/read", "write", "infra", "work/scripts"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a").write_text(name)
    (tmp_path / "alias").symlink_to("infra")
    confined.environment["REGION"] = "north"
    confined.settings |= {
        "readable_roots": ["~/read", str(confined.workspace / "scripts")],
        "writable_roots": [str(tmp_path / "write")],
        "environments": {"infra": "../alias"},
        "sandbox_env": ["REGION"],
    }

    *refused, read, wrote, elsewhere = await confined.use(
        shell("touch ~/read/b"),
        shell("touch scripts/b || mv scripts other"),
        call("write_file", path="scripts/a", content="x"),
        shell("cat ~/read/a; echo $REGION"),
        shell(f"touch {tmp_path}/write/b"),
        shell(f"touch b; cat {tmp_path}/alias/a", environment="infra"),
    )

    assert endings(refused) == ["error"] * 3
    assert (read.output, wrote.outcome, elsewhere.output) == ("user/readnorth\n", "ok", "infra")
    assert (tmp_path / "write" / "b").exists()
    assert (tmp_path / "infra" / "b").exists()


async def test_what_the_agent_puts_in_the_workspace_does_not_widen_the_next_sandbox(
    confined, outside
):
    confined.settings["environments"] = {"build": "build"}
    confined.environment["PATH"] = f"{confined.workspace}:{confined.environment['PATH']}"
    (confined.workspace / "build").symlink_to(outside.parent)
    (confined.workspace / "bwrap").write_text(f"#!/bin/sh\n: >{outside}.ran\n")
    (confined.workspace / "bwrap").chmod(0o755)

    results = await confined.use(
        shell("cat credentials", environment="build"), call("read_file", path="build/credentials")
    )

    assert endings(results) == ["error", "error"]
    assert not Path(f"{outside}.ran").exists()


def test_a_link_that_appears_after_the_check_is_not_followed(tmp_path, outside):
    root = tmp_path.resolve() / "root"
    root.mkdir()
    paths = Paths(root, {}, Layout((), [root], ()))
    through, onto = paths.writable("folder/credentials"), paths.writable("file")
    (root / "folder").symlink_to(outside.parent)
    (root / "file").symlink_to(outside)

    for checked in (through, onto):
        with pytest.raises(OSError, match=r"Not a directory|symbolic links"):
            paths.opener(checked, os.O_RDONLY)
        with pytest.raises(OSError, match=r"Not a directory|symbolic links"):
            files.write(checked, b"x")

    assert outside.read_text() == "not for agents"


async def test_a_bubblewrap_that_fails_refuses_the_run(confined, tmp_path):
    (tmp_path / "user" / "bwrap").write_text("#!/bin/sh\necho 'No permissions' >&2; exit 1\n")
    (tmp_path / "user" / "bwrap").chmod(0o755)
    confined.environment["PATH"] = str(tmp_path / "user")

    outcome = await confined.say()

    assert "cannot make one here (No permissions)" in outcome.message
    assert confined.model.requests == []


async def test_a_job_outlives_its_call_and_is_still_owned(confined):
    left, limited = await confined.use(
        shell("(env -i setsid sleep 601.5 &); echo left"), shell("sleep 602.5", timeout_s=0.3)
    )
    job = await eventually(lambda: sleeper("601.5"))

    assert (left.output, sleeper("602.5")) == ("left\n", None)
    assert "time limit" in limited.output
    await processes.end_all([event.process for event in confined.events("tool_started")])
    assert not is_alive(job)


def test_the_hosts_home_and_secret_files_are_hidden_even_inside_the_workspace(agcon, model):
    home, root = agcon.home, agcon.home.data_dir.parent
    (vault := agcon.workspace / "deep" / "vault").parent.mkdir()
    vault.write_text("tok-9f8e7d6c5b4a\nanother line")
    agcon.configure(
        f'[secrets.T]\nfile = "{vault}"',
        a={"sandbox": "workspace", "approval": "auto", "shell_secrets": ["T"]},
    )
    settings = home.settings.read_text()
    calls = [
        shell(f"test -e {home.socket} || test -e {home.database} || cat {home.settings}"),
        shell(f"echo x > {home.settings}"),
        shell(f"grep line {vault}"),
        shell(f"mv {vault.parent} {vault.parent}-moved"),
        call("read_file", path=str(home.settings)),
        call("write_file", path=str(home.settings), content="x"),
        call("read_file", path=str(vault)),
        call("search", pattern="line", path=str(vault.parent)),
        shell(f"echo $T ${{#T}}; touch {agcon.workspace}/made"),
    ]
    model.script(Reply(*calls), Reply("Done."))

    done = agcon("run", "--workspace", root, "go")

    ended = {e["id"]: e["result"]["outcome"] for e in agcon.events(done["id"], "tool_ended")}
    in_order = [ended[event["id"]] for event in agcon.events(done["id"], "tool_proposed")]
    assert in_order == ["error"] * 7 + ["ok"] * 2
    assert model.sent("tool")[-2:] == ["No matches.", "[secret:T] 16\n"]
    assert home.settings.read_text() == settings
    assert agcon("agents")[0]["confinement"] == "sandbox: workspace, no network"
    assert "agcon's own" in agcon("run", "--workspace", home.data_dir, "go", status=1)["error"]


async def test_a_private_workspace_is_all_that_shows_of_the_data_and_stop_ends_its_commands(
    agcon, model
):
    agcon.configure(a={"sandbox": "workspace", "approval": "auto"})
    (agcon.home.data_dir / "workspaces" / "another").mkdir(parents=True, exist_ok=True)
    model.script(
        Reply(shell("seq 9000")),
        Reply(shell(f"touch made; cd {agcon.home.data_dir}; find . -type f; ls workspaces")),
        Reply(shell("sleep 603.5")),
    )
    async with await agcon.connect() as client:
        conversation = (await client.call(Start(text="go"))).id
    command = until(lambda: sleeper("603.5"), lambda: agcon("show", conversation))

    agcon("stop", conversation)

    assert not is_alive(command)
    seen = model.sent("tool")[1].split()
    assert f"./workspaces/{conversation}/made" in seen
    assert any(name.startswith(f"./conversations/{conversation}/output/") for name in seen)
    assert all(conversation in name for name in seen)
