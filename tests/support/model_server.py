"""A scripted model on loopback. It is the only thing that the tests fake."""

import contextlib
import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 20,
    "total_tokens": 1020,
    "prompt_tokens_details": {"cached_tokens": 400},
}
_call_numbers = itertools.count(1)


@dataclass
class Call:
    name: str
    arguments: dict | str
    id: str | None = field(default_factory=lambda: f"call_{next(_call_numbers)}")


def call(name, **arguments):
    return Call(name, arguments)


def shell(command, **more):
    return call("shell", command=command, **more)


class Gate(threading.Event):
    """In a reply, holds the stream until it is set."""

    def __init__(self):
        super().__init__()
        self.reached = threading.Event()


@dataclass
class Reasoning:
    text: str


class Reply:
    """A Chat Completions stream of text, `Reasoning`, `Call`s and `Gate`s, in that wire's form."""

    def __init__(self, *parts, usage=USAGE):
        self.parts, self.usage = parts, usage

    def frames(self):
        calls = 0
        for part in self.parts:
            match part:
                case str():
                    yield chunk({"content": part})
                case Reasoning():
                    yield chunk({"reasoning_content": part.text})
                case Call(name, arguments, call_id):
                    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
                    function = {"name": name, "arguments": text}
                    delta = {"index": calls, "id": call_id, "type": "function"}
                    yield chunk({"tool_calls": [delta | {"function": function}]})
                    calls += 1
                case _:
                    yield part
        yield chunk({}, finish_reason="tool_calls" if calls else "stop")
        if self.usage:
            yield chunk({}) | {"choices": [], "usage": self.usage}
        yield "[DONE]"


class Stream:
    """Any event stream. A frame is a `Gate`, a JSON object, a data line's text, or raw bytes."""

    def __init__(self, *frames):
        self._frames = frames

    def frames(self):
        return self._frames


@dataclass
class Refusal:
    status: int
    message: str
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: dict | None = None


def chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "r", "object": "chat.completion.chunk", "created": 1, "choices": [choice]}


class ModelServer:
    """Serves steps in order, from one script for each model name.

    A step is a `Reply`, a `Stream`, a `Refusal`, or a function from the request to one of them.
    """

    def __init__(self):
        self.requests = []
        self.paths = []
        self.headers = []
        self._scripts = {}
        self._gates = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *steps, model=None):
        """Add steps for one model. Without a name they serve any model that has none left."""
        self._scripts.setdefault(model, deque()).extend(steps)

    def close(self):
        for gate in self._gates:
            gate.set()
        self._http.shutdown()
        self._http.server_close()

    def sent(self, role, request=-1):
        """The content of each message of one role in a Chat Completions request."""
        return [m.get("content") for m in self.requests[request]["messages"] if m["role"] == role]

    def _next_step(self, request):
        script = self._scripts.get(request.get("model")) or self._scripts.get(None)
        step = script.popleft() if script else Refusal(418, "The script has run out.")
        return step(request) if callable(step) else step

    def _handler(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                step = _unpaired(request) or server._next_step(request)
                server.paths.append(self.path)
                server.headers.append(self.headers)
                server.requests.append(request)
                with contextlib.suppress(ConnectionError):
                    self.refuse(step) if isinstance(step, Refusal) else self.stream(step)

            def refuse(self, refusal):
                error = {"message": refusal.message, "code": refusal.code}
                self.begin(refusal.status, {"Content-Type": "application/json", **refusal.headers})
                self.wfile.write(json.dumps(refusal.body or {"error": error}).encode())

            def stream(self, step):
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

            def begin(self, status, headers):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        return Handler


def _unpaired(request):
    """Refuse what real providers refuse: a call with no result, broken JSON, an empty message."""
    waiting = []
    for message in [*request.get("messages", []), {"role": "end"}]:
        if message["role"] == "tool" and message["tool_call_id"] in waiting:
            waiting.remove(message["tool_call_id"])
        elif waiting or message["role"] == "tool":
            return Refusal(400, f"tool_calls and results do not pair up: {waiting}")
        elif message["role"] == "user" and not message["content"]:
            return Refusal(400, "messages must not be empty")
        for made in message.get("tool_calls") or []:
            try:
                json.loads(made["function"]["arguments"])
            except ValueError:
                return Refusal(400, "tool_calls hold arguments that are not JSON")
            waiting.append(made["id"])
    return None
