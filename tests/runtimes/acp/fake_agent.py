"""An ACP agent for what real ones cannot be made to do. Run as `fake_agent.py FOLDER`.

`FOLDER/script.json` maps a method to a list of plays, one for each time that it is called, by
this process or an earlier one. A play is a list of steps, and ends with the usual reply unless a
step gives another. Every frame that it receives is appended to `FOLDER/received.jsonl`.

Like codex-acp, it does not exit when its input closes.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import uuid
from pathlib import Path

FOLDER = Path(sys.argv[1])
answers = queue.Queue()
cancelled = threading.Event()
writing = threading.Lock()


def emit(line):
    with writing:
        print(line, flush=True)


def send(**fields):
    emit(json.dumps({"jsonrpc": "2.0", **fields}))


def usual_reply(method):
    return {
        "initialize": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}},
        "session/new": {"sessionId": str(uuid.uuid4())},
        "session/prompt": {"stopReason": "cancelled" if cancelled.is_set() else "end_turn"},
    }.get(method)


def perform(request, steps):
    session = {"sessionId": request["params"].get("sessionId")}
    for step in steps:
        match step:
            case {"update": update}:
                for _ in range(step.get("times", 1)):
                    send(method="session/update", params=session | {"update": update})
            case {"ask": params}:
                send(id="ask", method="session/request_permission", params=session | params)
                if step.get("waits", True):
                    answers.get()
            case {"line": line}:
                emit(line)
            case {"stderr": text}:
                print(text, file=sys.stderr, flush=True)
            case {"spawn": name, "apart": apart}:
                child = subprocess.Popen(["sleep", "600"], start_new_session=apart)
                (FOLDER / name).write_text(str(child.pid))
            case {"until": "cancelled"}:
                cancelled.wait()
            case {"until": name}:
                while not (FOLDER / name).exists():
                    threading.Event().wait(0.02)
            case {"exit": status}:
                os._exit(status)
            case {"result": _} | {"error": _}:
                return send(id=request["id"], **step)
    return send(id=request["id"], result=usual_reply(request["method"]))


def main():
    log = FOLDER / "received.jsonl"
    for line in sys.stdin:
        frame = json.loads(line) | {"pid": os.getpid(), "variable": os.environ.get("VARIABLE")}
        method = frame.get("method")
        calls = log.read_text().count(f'"method": "{method}"')
        with log.open("a") as file:
            print(json.dumps(frame), file=file)
        if method is None:
            answers.put(frame)
        elif method == "session/cancel":
            cancelled.set()
        else:
            cancelled.clear()
            plays = json.loads((FOLDER / "script.json").read_text()).get(method, [])
            steps = plays[calls] if calls < len(plays) else []
            threading.Thread(target=perform, args=(frame, steps)).start()
    threading.Event().wait(600)


if __name__ == "__main__":
    main()
