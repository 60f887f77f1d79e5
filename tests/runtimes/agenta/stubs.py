"""The runner and the platform that the real service talks to, on one loopback port.

The routes and their shapes are those of the SDK's generated client.
"""

import contextlib
import json
import queue
import re
import select
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.runtimes.agenta.stub_runner import RunnerTurn
from tests.runtimes.agenta.stub_session import StubSession
from tests.support.waiting import until

KEY, KEY_VARIABLE = "~key-for-the-stub", "AGENTA_TEST_KEY"
CAPTURED = Path(__file__).with_name("captured")
PAGE = 2


class Stubs:
    def __init__(self, folder, model_url=None):
        self.folder, self.model_url = folder, model_url
        self.sessions, self.runs, self.asked = {}, [], []
        self.bodies = defaultdict(list)
        self.faults = {}
        """By path: a status, or a reply as JSON or raw bytes, or a function to call first."""
        self.revisions, self.listeners = {}, []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def agent(self, **more):
        """The table of an agent. A key that is None is left out."""
        table = {"runtime": "agenta", "url": f"{self.origin}/service", "api_key_env": KEY_VARIABLE}
        table |= {"platform_url": f"{self.origin}/api", "harness": "pi_core"} | more
        return {key: value for key, value in table.items() if value is not None}

    def begin(self, session, text, permissions="ask", tools=()):
        """Start a turn as another client would, and leave it to the runner."""
        request = {"sessionId": session, "messages": [{"role": "user", "content": text}]}
        request |= {"permissions": {"default": permissions}, "detached": True}
        self.start(request | {"customTools": [{"name": name} for name in tools]})

    def rest(self):
        until(lambda: not any(session.turn for session in list(self.sessions.values())))

    def reset(self, model_url):
        self.crash()
        self.sessions, self.runs, self.asked, self.faults = {}, [], [], {}
        self.model_url = model_url

    def close(self):
        self.crash()
        self._http.shutdown()
        self._http.server_close()

    def crash(self):
        """Every turn dies without a word."""
        for session in list(self.sessions.values()):
            self._halt(session, "crashed")

    def hang_up(self):
        """The runner's streams end, and its turns go on."""
        while self.listeners:
            self.listeners.pop().put(None)

    def start(self, request, listener=None):
        """Run one turn on a thread. `listener` is a queue for the runner's stream."""
        key = request["sessionId"]
        session = self.sessions.setdefault(key, StubSession(key, self.folder))

        def emit(event):
            session.keep(turn.id, event)
            if event["type"] == "done":
                session.turn = None
            if listener:
                listener.put({"kind": "event", "event": event})

        def work():
            result = turn.run()
            if listener:
                listener.put({"kind": "result", "result": result})

        self.runs.append(request)
        session.request = request
        session.turn = turn = RunnerTurn(request, self.model_url, session.folder, emit)
        for interaction in session.interactions:
            answered = interaction["token"] in json.dumps(request)
            if interaction["status"] == "pending":
                interaction["status"] = "resolved" if answered else "cancelled"
        if (last := request["messages"][-1])["role"] == "user":
            session.keep(turn.id, {"type": "message", "text": last["content"]}, "user")
        threading.Thread(target=work, daemon=True).start()
        return turn

    def respond(self, interaction_id, answer):
        for session in self.sessions.values():
            for interaction in session.interactions:
                if interaction["id"] == interaction_id and interaction["status"] == "pending":
                    interaction["status"] = "responded"
                    self.start(session.answered(interaction, answer))
                    return {"count": 1, "interaction": interaction}
        return 409

    def platform(self, method, path, query, body):
        key = query.get("session_id") or body.get("query", body).get("session_id")
        session = self.sessions.get(key)
        if path.startswith("/mounts/"):
            return self._files(*path.split("/", 3)[2:], query)
        if found := re.fullmatch("/sessions/interactions/(.+)/respond", path):
            return self.respond(found[1], body["answer"])
        match method, path:
            case "GET", "/access/permissions/check":
                return {"effect": "allow", "credentials": f"ApiKey {KEY}"}
            case "POST", "/sessions/query":
                return self._page(body["windowing"])
            case "GET", "/sessions/streams/":
                return {"stream": session and session.row()}
            case "POST", "/sessions/streams/":
                if session and (turn := self._halt(session, "cancelled")):
                    session.keep(turn.id, {"type": "done", "stopReason": "cancelled"})
                for interaction in session.interactions if session else ():
                    if interaction["status"] == "pending":
                        interaction["status"] = "cancelled"
                return {"mode": "cancel", "session_id": key}
            case "POST", "/sessions/records/query":
                return _counted("records", session.records if session else [])
            case "POST", "/sessions/interactions/query" if key is None:
                rows = (row for one in list(self.sessions.values()) for row in one.interactions)
                wanted = body["query"]["status"]
                return _counted("interactions", (row for row in rows if row["status"] == wanted))
            case "POST", "/sessions/interactions/query":
                return _counted("interactions", session.interactions if session else [])
            case "GET", "/sessions/mounts/":
                return _counted("mounts", [{"id": key, "name": "cwd"}] if session else [])
            case "GET", "/workflows/catalog/types/agent-template":
                schema = json.loads((CAPTURED / "agent_template.json").read_text())
                return {"count": 1, "type": {"key": "agent-template", "json_schema": schema}}
            case "POST", "/workflows/revisions/retrieve":
                revision = self.revisions.get(body["workflow_revision_ref"]["id"])
                return {"count": 1, "workflow_revision": revision} if revision else 404
        return 404

    def _halt(self, session, how):
        turn, session.turn = session.turn, None
        if turn:
            turn.halt(how)
        return turn

    def _page(self, window):
        rows = [session.row() for session in reversed(list(self.sessions.values()))]
        start = int(window.get("next") or 0)
        end = start + min(window["limit"], PAGE)
        more = {"windowing": {"next": str(end)}} if end < len(rows) else {}
        return _counted("sessions", rows[start:end]) | more

    def _files(self, mount, route, query):
        top = self.sessions[mount].folder
        if route == "files/download":
            return (top / query["path"]).read_bytes()
        files = [
            {
                "path": str(path.relative_to(top)),
                "is_folder": path.is_dir(),
                "size": path.stat().st_size,
                "mtime": path.stat().st_mtime_ns // 10**6,
            }
            for path in (top / query.get("path", "")).glob("*")
        ]
        return {"files": files}


def _counted(name, rows):
    rows = list(rows)
    return {"count": len(rows), name: rows}


def _handler(stubs):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            _, _, path, query, _ = urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            stubs.asked.append(self.path)
            stubs.bodies[path].append(body)
            if callable(fault := stubs.faults.get(path)):
                fault = fault()
            with contextlib.suppress(ConnectionError):
                if fault:
                    self.send(fault)
                elif path == "/run":
                    self.stream(body)
                elif self.headers["Authorization"] != f"ApiKey {KEY}":
                    self.send(401)
                else:
                    route = path.removeprefix("/api")
                    self.send(stubs.platform(self.command, route, dict(parse_qsl(query)), body))

        do_GET = do_CONNECT = do_POST  # noqa: N815

        def send(self, reply):
            status = reply if isinstance(reply, int) else 200
            reply = {"detail": "The stub refuses"} if isinstance(reply, int) else reply
            raw = isinstance(reply, bytes)
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if raw else "application/json")
            self.end_headers()
            self.wfile.write(reply if raw else json.dumps(reply).encode())

        def stream(self, request):
            stubs.listeners.append(lines := queue.Queue())
            turn = stubs.start(request, lines)
            self.send_response(200)
            self.end_headers()
            try:
                # A connection that can be read has been closed.
                while turn.halted != "crashed" and not select.select([self.rfile], [], [], 0)[0]:
                    with contextlib.suppress(queue.Empty):
                        line = lines.get(timeout=0.02)
                        if line is None or turn.halted == "crashed":
                            return
                        self.wfile.write(json.dumps(line).encode() + b"\n")
                        if line["kind"] == "result":
                            return
            finally:
                session = stubs.sessions.get(request["sessionId"])
                if not request.get("detached") and session and session.turn is turn:
                    stubs.platform("POST", "/sessions/streams/", {"session_id": session.key}, {})

        def log_message(self, *arguments):
            pass

    return Handler
