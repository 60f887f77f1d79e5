"""Agenta's real agent service between the stub runner and the stub platform."""

import json
import os
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

from agcon_conformance import Call
from tests.runtimes.agenta.stub_runner import DIRECT
from tests.runtimes.agenta.stubs import KEY, KEY_VARIABLE, Stubs

ENVIRONMENT = {KEY_VARIABLE: KEY}


def bash(command):
    return Call("bash", {"command": command})


class Deployment:
    def __init__(self, folder, model_url=None):
        python = shutil.which("python-agenta")
        assert python, "python-agenta is not on PATH. Run .ci/outside/agenta.sh DIR."
        self.stubs = Stubs(folder / "mounts", model_url)
        self._log = folder / "service.log"
        origin = self.stubs.origin
        # Whatever it might send to another machine goes to the stubs, which refuse it.
        fence = {"HTTP_PROXY": origin, "HTTPS_PROXY": origin, "NO_PROXY": "127.0.0.1"}
        with socket.create_server(("127.0.0.1", 0)) as listener, self._log.open("w") as log:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/services/agent/v0"
            self.process = subprocess.Popen(
                [
                    python,
                    "-P",
                    Path(__file__).with_name("service.py"),
                    origin,
                    str(listener.fileno()),
                ],
                pass_fds=[listener.fileno()],
                env={"PATH": os.environ["PATH"], "HOME": str(folder), **fence},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.post("/inspect", {})  # It waits on the socket until the service is up.
        except OSError as error:
            self.close()
            raise AssertionError(self._log.read_text()) from error

    def agent(self, **more):
        return self.stubs.agent(url=self.url, **more)

    def post(self, route, body):
        headers = {"Authorization": f"ApiKey {KEY}", "Content-Type": "application/json"}
        headers |= {"Accept": "text/event-stream"} if route == "/invoke" else {}
        request = urllib.request.Request(self.url + route, json.dumps(body).encode(), headers)
        with DIRECT.open(request, timeout=180) as reply:
            return reply.read().decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.stubs.close()
