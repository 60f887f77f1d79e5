"""A command and a chat server that keep what they are given."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.rig import toml
from tests.support.waiting import until


def notify(**keys):
    return "[notify]\n" + "\n".join(f"{k} = {toml(v)}" for k, v in ({"fold_s": 0} | keys).items())


class Recorder:
    def __init__(self, folder):
        self._path = folder / "told"
        script = 'printf "%s\\n" "$AGCON_NOTICE_TEXT" >> "$0.text"; cat >> "$0"'
        self.command = ["sh", "-c", script, str(self._path)]

    @property
    def told(self):
        lines = self._path.read_text().split("\n")[:-1] if self._path.exists() else []
        return [notice for line in lines for notice in json.loads(line)["notices"]]

    @property
    def texts(self):
        return self._path.with_suffix(".text").read_text().splitlines()

    def about(self, summary):
        """Wait for a notice about a conversation."""
        return until(lambda: [one for one in self.told if one["conversation"] == summary["id"]])


class Chat(ThreadingHTTPServer):
    def __init__(self):
        self.posts, self.statuses = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/the-secret-part"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()

    def log_message(self, *_):
        pass
