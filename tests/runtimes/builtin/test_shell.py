import asyncio
import shlex
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from agcon.model.values import Process
from agcon.runtimes import output, processes
from agcon.runtimes import running as runner
from tests.support.model_server import Reply, call, shell
from tests.support.waiting import eventually

ESCAPEES = {
    "background": "sleep 600 &",
    "orphan": "(sleep 600 &) ;",
    "orphan with no environment": "(env -i sleep 600 &) ;",
    "own session": f"({shlex.quote(sys.executable)} -Sc "
    "\"import os; os.setsid(); os.execlp('sleep', 'sleep', '600')\" &) ;",
    "deaf": "(trap '' TERM; exec sleep 600) &",
}


def wait_for(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def sleepers(bench):
    """Found by their directory, which is not how the product finds them."""
    wanted = {"cmdline": ["sleep", "600"], "cwd": str(bench.workspace)}
    return [p for p in psutil.process_iter(list(wanted)) if p.info == wanted]


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.3)


@pytest.mark.parametrize(
    ("command", "outcome", "text"),
    [
        ("echo out; echo err >&2; exit 3", "error", "out\nerr\n[exit status 3]"),
        ("kill -9 $$", "error", "[ended by a signal: Killed]"),
        ("cat; read -r line || echo closed", "ok", "closed\n"),
        ("(: </dev/tty) 2>/dev/null || echo no terminal", "ok", "no terminal\n"),
        ("echo a; echo b >/dev/stderr; echo c >/dev/stdout", "ok", "a\nb\nc\n"),
        ("yes | head -1", "ok", "y\n"),
        (r"printf 'a\r\n\033[31mb\033[0m\033[2J\377\n'", "ok", "a\nb\ufffd\n"),
        ("for n in $(seq 20000); do printf '%s\\r' $n; done; echo; echo ok", "ok", "20000\nok\n"),
    ],
)
async def test_a_command_gives_its_output_and_how_it_ended(bench, command, outcome, text):
    (result,) = await bench.use(shell(command))

    assert (result.outcome, result.output, result.output_file) == (outcome, text, None)
    assert not list(bench.output.iterdir())


@pytest.mark.parametrize("command", ["echo \0", "#" * 3_000_000], ids=["NUL", "too long"])
async def test_a_command_that_cannot_start_is_an_error_for_the_model(bench, command):
    (result,) = await bench.use(shell(command))

    assert result.outcome == "error"
    assert not bench.events("tool_started")


async def test_a_command_has_the_callers_environment_without_provider_keys(bench, monkeypatch):
    monkeypatch.setenv("OF_THE_WORKER", "secret")
    bench.settings["api_key_env"] = "MY_KEY"
    keys = ["MY_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AGCON_TOKEN"]
    bench.environment |= dict.fromkeys(keys, "secret") | {"KUBECONFIG": "/k"}

    (result,) = await bench.use(shell("env; pwd"))

    assert "KUBECONFIG=/k\n" in result.output
    assert "secret" not in result.output
    assert result.output.endswith(f"\n{bench.workspace}\n")


async def test_100_mb_go_to_a_file_and_never_through_memory(bench):
    await bench.use(shell("true"))
    tracemalloc.start()
    try:
        (result,) = await bench.use(shell("echo first; yes 漢字漢 | head -c 100000000; echo last"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    spilled = Path(result.output_file)
    assert spilled.stat().st_size == 100_000_011
    spilled.unlink()
    assert peak < 40 * 2**20
    assert len(result.output) < output.RESULT_CHARACTERS + 500
    assert result.output.startswith("first\n")
    assert result.output.endswith("last\n")
    assert "\ufffd" not in result.output


async def test_the_model_reads_spilled_output_without_approval(bench, model):
    (spilled,) = await bench.use(shell("seq 20000"))
    bench.approval = "ask"

    (found,) = await bench.use(call("search", pattern="^12345$", path=spilled.output_file))

    assert found.output.endswith(":12345: 12345")


async def test_endless_output_is_ended_before_it_fills_the_disk(bench, monkeypatch):
    monkeypatch.setattr(runner, "MOST_OUTPUT_BYTES", 1000)

    (result,) = await bench.use(shell("while :; do seq 1000; sleep 0.01; done"))

    assert "[ended after printing over 1,000 bytes" in result.output


async def test_live_output_never_shows_half_a_character(bench):
    command = rf"printf '1%%\r9%% \346\274'; {wait_for('seen')}; printf '\242'"
    running = asyncio.create_task(bench.use(shell(command)))

    await eventually(lambda: bench.tails)
    assert bench.tails == ["9% "]
    (bench.workspace / "seen").touch()

    assert (await running)[0].output == "9% 漢"


async def test_a_command_may_delete_its_own_output_file(bench):
    (result,) = await bench.use(shell(f"echo a; rm -r {shlex.quote(str(bench.output))}; echo b"))

    assert result.output == "a\nb\n"


async def test_a_time_limit_ends_all_that_the_command_started(bench, monkeypatch):
    monkeypatch.setattr(runner, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    running = asyncio.create_task(
        bench.use(shell(f"echo began; {' '.join(ESCAPEES.values())} sleep 600", timeout_s=30))
    )
    await eventually(lambda: len(sleepers(bench)) == len(ESCAPEES) + 1)

    clock.monotonic = lambda: 30
    (result,) = await running

    assert result.output == "began\n[ended after its time limit of 30 s]"
    assert not sleepers(bench)


@pytest.mark.parametrize("kind", ESCAPEES)
async def test_a_background_job_outlives_its_call_and_can_still_be_ended(bench, kind):
    (result,) = await bench.use(shell(f"{ESCAPEES[kind]} echo started"))
    assert result.output == "started\n"
    await eventually(lambda: sleepers(bench))

    await processes.end_all(bench.state.turn.processes)

    assert not sleepers(bench)


async def test_an_ended_script_does_not_go_on_to_its_next_line(bench):
    running = asyncio.create_task(bench.use(*[shell("sleep 600; : > effects")] * 10))
    await eventually(lambda: len(sleepers(bench)) == 10)

    await processes.end_all(bench.state.turn.processes)

    assert {result.output for result in await running} == {"[ended by a signal: Terminated]"}
    assert not (bench.workspace / "effects").exists()


async def test_a_later_user_of_a_recorded_pid_is_left_alone(bench):
    await bench.use(shell("sleep 600 &"))
    (real,) = bench.state.turn.processes
    await eventually(lambda: processes.survivors([real]))

    earlier = Process(pid=real.pid, started_at=real.started_at - 3600, marker="another")

    assert processes.survivors([earlier]) == []


async def test_a_command_and_its_output_go_on_when_the_run_is_cancelled(bench, model):
    model.script(Reply(shell(f"echo before; {wait_for('go')}; echo after")))
    running = asyncio.create_task(bench.say())
    await eventually(lambda: bench.tails)

    running.cancel()
    await asyncio.wait([running])
    (bench.workspace / "go").touch()

    saved = Path(bench.events("tool_started")[0].output_file)
    await eventually(lambda: saved.read_text() == "before\nafter\n")
    assert not bench.events("tool_ended")


async def test_a_command_whose_start_cannot_be_recorded_never_runs(bench, model, monkeypatch):
    record, started = bench.record, []

    async def failing(*events):
        if events[0].type == "tool_started":
            started.append(events[0].process)
            raise RuntimeError("The log is gone.")
        await record(*events)

    monkeypatch.setattr(bench, "record", failing)
    model.script(Reply(shell("touch effects")))

    with pytest.raises(RuntimeError):
        await bench.say()

    await eventually(lambda: not processes.survivors(started))
    assert not (bench.workspace / "effects").exists()
