"""The example's two tools. Yours might be `kubectl logs` and your tracker's own client."""

import os
import shutil
import sys
from urllib.request import ProxyHandler, Request, build_opener

url = os.environ.get("OPS_URL", "http://127.0.0.1:8377")
if sys.argv[1] == "logs":
    request = Request(f"{url}/logs/{sys.argv[2]}")
else:  # agcon puts the call's arguments on standard input, as JSON.
    headers = {"Authorization": f"Bearer {os.environ['TRACKER_TOKEN']}"}
    request = Request(f"{url}/reports", sys.stdin.buffer.read(), headers)
try:
    with build_opener(ProxyHandler({})).open(request) as reply:
        shutil.copyfileobj(reply, sys.stdout.buffer)
except OSError as error:
    sys.exit(f"{url}: {error}")
