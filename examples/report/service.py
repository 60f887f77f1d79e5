"""A stand-in for a log store and a tracker, on loopback. It prints each report that it is sent."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKEN = os.environ["TRACKER_TOKEN"]
DEPLOYED = 40 * 60


def log(service):
    for second in range(3600):
        at = f"09:{second // 60:02}:{second % 60:02}"
        failing = second > DEPLOYED and second % 4 == 0
        if service == "checkout":
            yield f"{at} POST /checkout {'502 upstream=payments' if failing else '200'}\n"
        elif second == DEPLOYED:
            yield f"{at} INFO deployed v41 db_pool_size=5 (was 50)\n"
        else:
            yield f"{at} {'ERROR no free database connection' if failing else 'INFO charged'}\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, "".join(log(self.path.removeprefix("/logs/"))))

    def do_POST(self):
        report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(401, "Unknown token")
        print(json.dumps(report), flush=True)
        # Careless on purpose, as some services are: agcon has to mask this.
        return self.answer(201, f"Filed INC-1 with token {TOKEN}")

    def answer(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8377), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
