"""Running `agents.py`, and acting as another client of it."""

import json
import os
import shutil
import socket
import subprocess
import urllib.request
import uuid
from pathlib import Path

from tests.support.ports import reserved
from tests.support.waiting import PATIENCE_SECONDS, until


class SdkServer:
    def __init__(self, *arguments):
        self._python = shutil.which("python-a2a")
        assert self._python, "python-a2a is not on PATH. See .ci/outside/a2a.sh."
        self._arguments, self._reserved = arguments, reserved()
        self.origin = f"http://127.0.0.1:{self._reserved.getsockname()[1]}"
        self._start()

    def _start(self):
        with socket.create_server(self._reserved.getsockname()) as listener:
            descriptor = listener.fileno()
            script = Path(__file__).with_name("agents.py")
            self.process = subprocess.Popen(
                [self._python, "-I", script, str(descriptor), *self._arguments],
                env={"PATH": os.defpath, "OTEL_INSTRUMENTATION_A2A_SDK_ENABLED": "false"},
                pass_fds=[descriptor],
            )
        self.spoil()

    def _kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self._kill()
        self._start()

    def close(self):
        self._kill()
        self._reserved.close()

    def agent(self, name="new", **keys):
        return {"runtime": "a2a", "url": f"{self.origin}/{name}", **keys}

    def spoil(self, *faults):
        """Break the replies to the next messages. It returns all that the agents have heard."""
        return self._post("/control", faults)

    def heard(self, part):
        return [one for one in self.spoil() if part in one["text"]]

    def call(self, name, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._post(f"/{name}/", request)["result"]

    def send(self, name, text, until_state, **place):
        """The task, once it is in that state."""
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
        at_once = {"returnImmediately": True}
        sent = self.call(name, "SendMessage", message=message | place, configuration=at_once)
        until(lambda: self.state(name, sent["task"]["id"]) == until_state)
        return sent["task"]["id"]

    def state(self, name, task):
        return self.call(name, "GetTask", id=task)["status"]["state"].removeprefix("TASK_STATE_")

    def _post(self, path, body):
        data, headers = json.dumps(body).encode(), {"A2A-Version": "1.0"}
        request = urllib.request.Request(self.origin + path, data, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)
