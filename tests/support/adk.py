"""The real `adk api_server` on loopback, with a scripted model. See `adk_apps` for what it serves.

with AdkServer(folder, model) as server:
    agcon.configure(ops=server.agent())
"""

import json
import os
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import psutil

from tests.support.ports import reserved
from tests.support.waiting import until

APPS = Path(__file__).with_name("adk_apps")
TOKEN_VARIABLE = "OPS_ADK_TOKEN"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class AdkServer:
    """`start` returns at once, so that other start-up can overlap. `agent` and `wait` block."""

    program, module, apps = "adk", "with_adk", ("ops", "plain")

    def __init__(self, folder, model, token=None):
        self.folder, self.model, self.token = folder / self.program, model, token
        self.process = None
        self._reserved = reserved()
        self.port = self._reserved.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        for app in self.apps:
            (self.folder / "apps" / app).mkdir(parents=True)
            code = f"import {self.module}\n\napp = {self.module}.build({app!r})\n"
            (self.folder / "apps" / app / "agent.py").write_text(code)
        (self.folder / ".adk").mkdir()
        (self.folder / ".adk" / "config.json").write_text('{"telemetry": false}')

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.close()

    def agent(self, app=None, **keys):
        """An `[agents.ID]` table. With a token, the caller sets `TOKEN_VARIABLE`."""
        self.wait()
        table = {"runtime": "adk", "url": self.url, "app": app or self.apps[0]}
        return table | ({"api_key_env": TOKEN_VARIABLE} if self.token else {}) | keys

    def environment(self):
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "PYTHONPATH": str(APPS),
            "MODEL_URL": self.model.url,
            "NO_GCE_CHECK": "true",
        } | ({"ADK_API_TOKEN": self.token} if self.token else {})

    def start(self):
        program = shutil.which(self.program)
        assert program, f"{self.program} is not on PATH: run .ci/outside/adk.sh DIR, add DIR/bin"
        store = f"sqlite:///{self.folder}/sessions.db"
        options = ["--port", str(self.port), "--no-reload", "--session_service_uri", store]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [program, "api_server", *options, "apps"],
                cwd=self.folder,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait(self):
        def answers():
            assert self.process.poll() is None, self.log()
            try:
                return self.call("/list-apps")
            except OSError:
                return None

        until(answers, self.log)
        self.call(f"/apps/{self.apps[0]}/app-info")  # Its import may outlast a survey.

    def kill(self):
        """With the commands that it runs."""
        if self.process and self.process.poll() is None:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            self.process.wait()
            for child in family:
                try:
                    child.kill()
                except psutil.NoSuchProcess:
                    continue

    def restart(self):
        self.kill()
        self.start()
        self.wait()

    def close(self):
        self.kill()
        self._reserved.close()

    def log(self):
        return (self.folder / "log").read_text()[-4000:]

    def open(self, path, body=None):
        """A request as another client of the server would make it."""
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self.token}"} if self.token else {}
        data = None if body is None else json.dumps(body).encode()
        return _DIRECT.open(urllib.request.Request(self.url + path, data, headers), timeout=120)

    def call(self, path, body=None):
        with self.open(path, body) as response:
            return json.load(response)

    def begin(self, user, session, text, app=None):
        """Start work as somebody else. Reading the response to its end waits for a pause."""
        app = app or self.apps[0]
        self.call(f"/apps/{app}/users/{urllib.parse.quote(user)}/sessions", {"sessionId": session})
        message = {"role": "user", "parts": [{"text": text}]}
        run = {"appName": app, "userId": user, "sessionId": session, "newMessage": message}
        return self.open("/run_sse", run | {"streaming": True})


class VeadkServer(AdkServer):
    program, module, apps = "adk-veadk", "with_veadk", ("on_adk", "on_codex", "on_piagent")

    def environment(self):
        pi = shutil.which("pi")
        assert pi, "pi is not on PATH: run .ci/outside/pi.sh DIR, and add DIR/bin"
        (self.folder / "work").mkdir(exist_ok=True)
        return super().environment() | {
            "MODEL_AGENT_API_BASE": self.model.url,
            "MODEL_AGENT_NAME": "scripted",
            "MODEL_AGENT_PROVIDER": "openai",
            "MODEL_AGENT_API_KEY": "none",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "PIAGENT_BINARY": pi,
            "PIAGENT_WORKDIR": str(self.folder / "work"),
            "PI_OFFLINE": "1",
            "PI_TELEMETRY": "0",
        }
