"""A real `codex app-server` on loopback, as somebody else would run it."""

import contextlib
import os
import secrets
import socket
import subprocess
import weakref

from tests.runtimes.codex import scripting
from tests.support import ports
from tests.support.waiting import until

TOKEN_VARIABLE = "CODEX_SERVER_TOKEN"


class Server:
    def __init__(self, folder, model, name="m", path=None):
        self.token = secrets.token_hex(16)
        self._folder = folder
        self._environment = scripting.home(folder, model, name=name) | {"PATH": os.environ["PATH"]}
        (folder / "token").write_text(self.token)
        self._port = ports.reserved()
        weakref.finalize(self, self._port.close)
        self._path, self._address = path, path or self._port.getsockname()
        self.url = f"unix://{path}" if path else f"ws://127.0.0.1:{self._address[1]}"
        self.start()

    def agent(self, **keys):
        guarded = {} if self._path else {"token_env": TOKEN_VARIABLE}
        return {"runtime": "codex", "url": self.url, **guarded, **keys}

    def start(self):
        guarded = ["--ws-auth", "capability-token", "--ws-token-file", self._folder / "token"]
        self.process = subprocess.Popen(
            [
                scripting.program(),
                "app-server",
                "--listen",
                self.url,
                *([] if self._path else guarded),
            ],
            env=self._environment,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(self._listens)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None, "The server did not start."
        with socket.socket(socket.AF_UNIX if self._path else socket.AF_INET) as probe:
            if probe.connect_ex(self._address):
                return False
            return bool(self._path) or _is_ready(probe)


def _is_ready(probe):
    with contextlib.suppress(ConnectionError):
        probe.sendall(b"GET /readyz HTTP/1.0\r\n\r\n")
        return b" 200 " in probe.recv(100)
    return False
