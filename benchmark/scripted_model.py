"""A model on loopback that plays the load agent's streams, for Codex, which is no ACP client."""

import contextlib
import itertools
import json
import re
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmark.load_agent import Json, marker, stream


@contextlib.contextmanager
def scripted_model() -> Iterator[str]:
    """Serve the Responses API, and give its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for frame in _frames(request["input"][-1]["content"][-1]["text"]):
                self.wfile.write(f"data: {json.dumps(frame)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def _frames(prompt: str) -> Iterator[Json]:
    asked = re.fullmatch(r"stream (\d+) ([\d.]+)", prompt)
    chunks = stream(int(asked[1]), float(asked[2])) if asked else ()
    item, sent = {"type": "message", "role": "assistant", "id": "message"}, []
    yield {"type": "response.created", "response": {"id": "response"}}
    yield {"type": "response.output_item.added", "item": {**item, "content": []}}
    for chunk in itertools.chain(chunks, [f"\n\n{marker(prompt)}\n"]):
        sent.append(chunk)
        yield {"type": "response.output_text.delta", "item_id": "message", "delta": chunk}
    content = [{"type": "output_text", "text": "".join(sent)}]
    yield {"type": "response.output_item.done", "item": {**item, "content": content}}
    yield {"type": "response.completed", "response": {"id": "response"}}
