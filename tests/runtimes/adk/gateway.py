"""A gateway before the real server, which can spoil the next run in one way."""

import contextlib
import threading
import urllib.error
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import loads


class Gateway:
    def __init__(self, server):
        self.server = server
        self.runs = 0
        self.status = None
        """Answer the next run with this, and do not pass it on."""
        self.cut_at = None
        """Hang up on the client at the frame that holds these bytes. The server works on."""
        self.last_words = b""
        self.finishes_first = False
        """Let the server finish before hanging up."""
        self.down = False
        """Answer everything with a 503, once it has hung up."""
        self._has_cut = False
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def _handler(self):
        gateway = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self, body=None):
                if gateway.down and gateway._has_cut:
                    self.begin(503)
                    return
                try:
                    reply = gateway.server.open(self.path, body)
                except urllib.error.HTTPError as refusal:
                    reply = refusal
                with reply, contextlib.suppress(OSError):
                    with contextlib.suppress(OSError):  # Leaving here would abort the run.
                        self.begin(reply.status, reply.headers["Content-Type"])
                    self.pass_on(reply)

            def do_POST(self):
                body = loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path == "/run_sse":
                    gateway.runs += 1
                    status, gateway.status = gateway.status, None
                    if status:
                        return self.begin(status)
                return self.do_GET(body)

            def pass_on(self, reply):
                for line in reply:
                    if self.path == "/run_sse" and gateway.cut_at and gateway.cut_at in line:
                        gateway.cut_at, gateway._has_cut = None, True
                        if gateway.finishes_first:
                            reply.read()
                        self.wfile.write(gateway.last_words)
                        self.connection.shutdown(2)
                        reply.read()
                        return
                    with contextlib.suppress(OSError):  # The server works on without its client.
                        self.wfile.write(line)

            def begin(self, status, kind="text/plain"):
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.end_headers()

            def log_message(self, *_):
                pass

        return Handler
