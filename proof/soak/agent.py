"""An ACP agent that plays the soak's turns. It runs as a script, on the standard library."""

import json
import signal
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

Json = dict[str, Any]

BUSY = "busy"
"""A file that appears in the workspace once a turn is ready to be stopped."""
ANSWER = "All is **well**: the `totals` match.\n\n- one\n- two\n\n```sh\nls -l\n```\n"
COMMANDS = {
    "allow": "seq 200 | tee count.txt",
    "deny": "touch denied",
    "stop": f"sleep 600 & touch {BUSY}; wait",
}
_OPTIONS = [{"optionId": k, "name": k, "kind": k} for k in ("allow_once", "reject_once")]


def _send(**fields: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def _next_frame() -> Json:
    frame: Json = json.loads(sys.stdin.readline() or sys.exit())
    return frame


def _play(session: str, play: str) -> str:
    """Return the reason for which the turn ended."""

    def update(kind: str, /, **fields: object) -> None:
        change = {"sessionUpdate": kind, **fields}
        _send(method="session/update", params={"sessionId": session, "update": change})

    if command := COMMANDS.get(play):
        call = {"toolCallId": uuid.uuid4().hex, "title": command, "kind": "execute"}
        update("tool_call", **call, rawInput={"command": command})
        asked = {"sessionId": session, "toolCall": call, "options": _OPTIONS}
        _send(id="ask", method="session/request_permission", params=asked)
        if _next_frame()["result"]["outcome"]["optionId"] != "allow_once":
            update("tool_call_update", **call, status="failed")
        elif play == "stop":
            # Left running, as a careless agent would: ending it is the host's job.
            subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        else:
            output = {"type": "text", "text": subprocess.getoutput(command)}
            content = [{"type": "content", "content": output}]
            update("tool_call_update", **call, status="completed", content=content)
    for line in ANSWER.splitlines(keepends=True):
        update("agent_message_chunk", content={"type": "text", "text": line})
    if play == "cut":
        Path(BUSY).touch()
    if play in ("stop", "cut"):
        _next_frame()
        return "cancelled"
    return "end_turn"


def _serve() -> None:
    while True:
        match _next_frame():
            case {"id": request, "method": "initialize"}:
                about = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
                _send(id=request, result=about)
            case {"id": request, "method": "session/new"}:
                _send(id=request, result={"sessionId": uuid.uuid4().hex})
            case {"id": request, "method": "session/load"}:
                _send(id=request, result={})
            case {"id": request, "method": "session/prompt", "params": params}:
                play = params["prompt"][-1]["text"].split()[-1]
                _send(id=request, result={"stopReason": _play(params["sessionId"], play)})


if __name__ == "__main__":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that stopped commands leave no zombies.
    _serve()
