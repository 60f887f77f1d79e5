"""The AX adapter, against a fake of the server whose harness runs a real agent loop."""

import subprocess
import sys
from pathlib import Path

import psutil

from agcon_conformance import Call, Subject, Suite
from tests.support.ports import reserved

ROOT = Path(__file__).parents[2]


class FakeAx(Subject):
    server = holder = None

    def agent(self):
        self.holder = reserved()
        self.port = self.holder.getsockname()[1]
        self.revive()
        url = f"http://127.0.0.1:{self.port}"
        return {"runtime": "ax", "url": url, "event_log": str(self.folder / "log.sqlite")}

    def shell(self, command):
        return Call("bash", {"command": command})

    def processes(self, host):
        return [psutil.Process(self.server.pid)]

    def revive(self):
        self._kill()
        arguments = [self.folder / "log.sqlite", self.model.url, str(self.port)]
        self.server = subprocess.Popen(
            [sys.executable, "-m", "tests.runtimes.ax.agent_loop", *arguments],
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert int(self.server.stdout.readline()) == self.port

    def close(self):
        self._kill()
        if self.holder:
            self.holder.close()

    def _kill(self):
        if self.server:
            self.server.kill()
            self.server.communicate()


class TestAx(Suite):
    subject = FakeAx
