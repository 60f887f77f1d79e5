"""A scripted model on loopback. It is the only thing that the scenarios fake."""

import contextlib
import json
import threading
from collections import deque
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from agcon_conformance.chat import malformed
from agcon_conformance.steps import Framed, Gate, Json, Refusal, Step


class ModelServer:
    """Serves steps in order, on any path, from one script for each model name."""

    def __init__(self) -> None:
        self.requests: list[Json] = []
        self.paths: list[str] = []
        self.headers: list[Message] = []
        self.aside: Callable[[Json], Step | None] = lambda request: None
        """Answers a request that is no part of the script. Such a request is not recorded."""
        self._scripts: dict[str | None, deque[Step]] = {}
        self._gates: list[Gate] = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *steps: Step, model: str | None = None) -> None:
        """Add steps for one model. Without a name they serve any model that has none left."""
        self._scripts.setdefault(model, deque()).extend(steps)

    def reset(self) -> None:
        """Forget the script and the requests, and let every held stream go."""
        self._scripts.clear()
        while self._gates:
            self._gates.pop().set()
        for record in (self.requests, self.paths, self.headers):
            record.clear()

    def close(self) -> None:
        for gate in self._gates:
            gate.set()
        self._http.shutdown()
        self._http.server_close()

    def sent(self, role: str, request: int = -1) -> list[Any]:
        """The content of each message of one role in a Chat Completions request."""
        return [m.get("content") for m in self.requests[request]["messages"] if m["role"] == role]

    def _answer(self, request: Json, path: str, headers: Message) -> Framed | Refusal:
        if aside := self.aside(request):
            return aside(request) if callable(aside) else aside
        step = malformed(request) or self._next_step(request)
        answer = step(request) if callable(step) else step
        self.paths.append(path)
        self.headers.append(headers)
        self.requests.append(request)
        return answer

    def _next_step(self, request: Json) -> Step:
        script = self._scripts.get(request.get("model")) or self._scripts.get(None)
        return script.popleft() if script else Refusal(418, "The script has run out.")

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                size = int(self.headers["Content-Length"] or 1)
                if len(body := self.rfile.read(size)) < size:  # Its client died in mid-request.
                    return
                request = json.loads(body)
                step = server._answer(request, self.path, self.headers)
                with contextlib.suppress(ConnectionError):
                    self.refuse(step) if isinstance(step, Refusal) else self.stream(step)

            def refuse(self, refusal: Refusal) -> None:
                error = {"message": refusal.message, "code": refusal.code}
                self.begin(refusal.status, {"Content-Type": "application/json", **refusal.headers})
                self.wfile.write(json.dumps(refusal.body or {"error": error}).encode())

            def stream(self, step: Framed) -> None:
                self.begin(200, {"Content-Type": "text/event-stream"})
                for frame in step.frames():
                    if isinstance(frame, Gate):
                        server._gates.append(frame)
                        frame.reached.set()
                        frame.wait()
                    elif isinstance(frame, bytes):
                        self.wfile.write(frame)
                    elif isinstance(frame, str):
                        self.wfile.write(f"data: {frame}\n\n".encode())
                    else:
                        name = f"event: {frame['type']}\n" if "type" in frame else ""
                        self.wfile.write(f"{name}data: {json.dumps(frame)}\n\n".encode())

            def begin(self, status: int, headers: dict[str, str]) -> None:
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, format: str, *args: object) -> None:
                pass

        return Handler
