"""A private home with a real host, driven through the command line."""

import contextlib
import io
import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psutil
import pytest

from agcon.cli.main import run
from agcon.home import Home
from agcon.protocol.client import Client
from tests.support.waiting import until

AGCON = [sys.executable, "-m", "agcon"]
PRICES = '[prices."m"]\ninput = 2.0\ncached_input = 0.5\noutput = 8.0\n'
CALL_USD = 0.00156
"""What one reply of the scripted model costs at those prices."""


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Rig:
    def __init__(self, folder, model, home=None):
        self.home = home or Home.under(folder / "home")
        self.workspace = folder / "work"
        self.model = model
        self.expects_traceback = False
        self.workspace.mkdir()
        self.home.prepare()
        self.configure(a={})

    def configure(self, extra="", **agents):
        """Write the settings. An agent with no runtime is `builtin`, on the scripted model."""
        builtin = {"runtime": "builtin", "model": "openai-compatible:m", "base_url": self.model.url}
        lines = [f'default_agent = "{next(iter(agents))}"', PRICES, extra]
        for name, keys in agents.items():
            table = keys if "runtime" in keys else builtin | keys
            lines += [f"[agents.{name}]", *(f"{k} = {toml(v)}" for k, v in table.items())]
        self.home.settings.write_text("\n".join(lines), encoding="utf-8")

    def cli(self, *arguments):
        """Run a command in this process, which spares each one an interpreter's start."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            ThreadPoolExecutor(1) as thread,  # An async test has a loop running on this one.
        ):
            status = thread.submit(run, [str(argument) for argument in arguments]).result()
        return Result(status, out.getvalue(), err.getvalue())

    def __call__(self, *arguments, status=0):
        """Run a command with --json, check its exit status, and return what it printed."""
        result = self.cli(*arguments, "--json")
        assert result.status == status, result
        return result.json

    def error(self, *arguments, status):
        return self(*arguments, status=status)["error"]["message"]

    def answer(self, summary, action, *flags, status=0):
        """Settle a summary's only item."""
        (item,) = summary["inbox"]
        return self("answer", item["id"], action, *flags, status=status)

    def events(self, conversation, kind=None):
        lines = self.cli("export", conversation, "--format", "jsonl").out.splitlines()
        events = [json.loads(line)["event"] for line in lines]
        return [event for event in events if kind in (None, event["type"])]

    def until(self, conversation, condition):
        """Wait for a summary that meets the condition."""

        def met():
            summary = self("show", conversation)
            return summary if condition(summary) else None

        return until(met, lambda: self("show", conversation))

    def connect(self, **options):
        return Client.connect(self.home, **options)

    def host(self):
        return psutil.Process(self("host", "status")["pid"])

    def workers(self):
        return children_of(self.host(), lambda one: "agcon.runtimes.worker.main" in one.cmdline())

    def worker(self):
        (worker,) = self.workers()
        return worker

    def kill_host(self):
        host = self.host()
        family = [host, *host.children()]
        host.kill()
        until(lambda: not any(map(is_alive, family)))

    def kill_worker(self):
        """Return once it is dead, so that it does nothing more."""
        worker = self.worker()
        worker.kill()
        until(lambda: not is_alive(worker))

    def host_log(self):
        return self.home.host_log.read_text() if self.home.host_log.exists() else ""

    def clear(self):
        """Leave the host to the next test, with nothing in progress and an empty inbox."""
        if not self.home.socket.exists():
            return
        for summary in self("ls"):
            if summary["state"] not in ("completed", "failed", "cancelled"):
                self.cli("stop", summary["id"])
        for item in self("inbox"):
            self.cli("answer", item["id"], "dismiss", "--detach")

    def close(self):
        """End the host, and every command that this rig's conversations left running."""
        if self.home.socket.exists():
            self.cli("host", "stop", "--force")
        end_host(self.home)


def home_shared_by(scope):
    """The `shared_home` fixture. Each worker has its own, for a "module" or a "package"."""

    @pytest.fixture(scope=scope)
    def shared_home(tmp_path_factory):
        home = Home.under(tmp_path_factory.mktemp("home"))
        yield home
        end_host(home)

    return shared_home


def end_host(home):
    """Kill whatever was started under this home: its host and its agents' commands."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            ours = process.environ().get("AGCON_HOME") == str(home.data_dir)
            if ours and process.pid != os.getpid():
                process.send_signal(signal.SIGKILL)


def children_of(parent, wanted, *, recursive=False):
    """A host's other children come and go, and may end while they are being looked at."""
    found = []
    for child in parent.children(recursive):
        with contextlib.suppress(psutil.Error):
            if wanted(child):
                found.append(child)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
