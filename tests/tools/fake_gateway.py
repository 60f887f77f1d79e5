"""Agenta's `/tools/resolve` and `/tools/call`, as its source describes them. Not the real one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.tools.shed import SECRETS

HANG_UP = object()


def reference(action, **more):
    parts = {"provider": "composio", "integration": "github", "connection": "work"}
    return {"type": "gateway", **parts, "action": action, **more}


class FakeGateway:
    def __init__(self):
        self.requests = []
        self.alter = lambda specs: specs
        self.replies = {}
        """By route: a status and a body to send in place of the usual one."""
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        url = f"http://127.0.0.1:{self._http.server_port}/api"
        self.table = {"url": url, "secret": "TOKEN", "project": "p1"}
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    @property
    def calls(self):
        return [body["data"]["function"] for path, body in self.requests if "/call" in path]

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def _resolve(self, body):
        specs = [
            {
                "name": tool.get("name") or f"{tool['integration']}__{tool['action']}",
                "description": f"Does {tool['action']}",
                "input_schema": {"type": "object", "properties": {"title": {"type": "string"}}},
                "call_ref": "tools.{provider}.{integration}.{action}.{connection}".format(**tool),
                "read_only": tool["action"].startswith("LIST"),
            }
            for tool in body["tools"]
        ]
        return 200, {"count": len(specs), "builtins": [], "custom": self.alter(specs)}

    def _call(self, body):
        data = body["data"]
        content = json.dumps({"ran": data["function"]["name"]})
        message = {"role": "tool", "tool_call_id": data["id"], "content": content}
        return 200, {"call": {"id": "1", "status": {"code": "STATUS_CODE_OK"}, "data": message}}

    def _handler(self):
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                gateway.requests.append((self.path, body))
                route = self.path.partition("?")[0].removeprefix("/api/tools/")
                reply = gateway.replies.get(route) or getattr(gateway, f"_{route}")(body)
                if self.headers["Authorization"] != f"ApiKey {SECRETS['TOKEN']}":
                    reply = 401, {"detail": f"Unknown: {self.headers['Authorization']}"}
                if reply is not HANG_UP:
                    self.send_response(reply[0])
                    self.end_headers()
                    self.wfile.write(json.dumps(reply[1]).encode())

            def log_message(self, format, *args):
                pass

        return Handler
