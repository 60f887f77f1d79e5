"""Writing a script for `fake_agent.py`, and reading what it was sent."""

import json
import sys
from pathlib import Path

import psutil

from tests.support.waiting import until

OPTIONS = [
    {"optionId": "forever", "name": "Always", "kind": "allow_always"},
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]


class Fake:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "received.jsonl").touch()
        self._script = {}
        self.on("initialize")

    def agent(self, **keys):
        program = Path(__file__).with_name("fake_agent.py")
        command = [sys.executable, "-I", "-S", str(program), str(self.folder)]
        return {"runtime": "acp", "command": command, **keys}

    def on(self, method, *plays):
        self._script.setdefault(method, []).extend(plays)
        (self.folder / "script.json").write_text(json.dumps(self._script))

    def turns(self, *plays):
        self.on("session/prompt", *plays)

    def release(self, name):
        (self.folder / name).touch()

    def received(self, method):
        """Frames of one method. With None, the answers to its own requests."""
        *lines, _ = (self.folder / "received.jsonl").read_text().split("\n")
        return [frame for frame in map(json.loads, lines) if frame.get("method") == method]

    def prompts(self):
        return [frame["params"]["prompt"][0]["text"] for frame in self.received("session/prompt")]

    def choices(self):
        outcomes = [frame["result"]["outcome"] for frame in self.received(None)]
        return [outcome.get("optionId", outcome["outcome"]) for outcome in outcomes]

    def process(self):
        return psutil.Process(self.received("initialize")[-1]["pid"])

    def spawned(self, name):
        path = self.folder / name
        return psutil.Process(int(until(lambda: path.exists() and path.read_text())))


def update(kind, /, **fields):
    return {"update": {"sessionUpdate": kind, **fields}}


def say(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def start(call, command):
    fields = {"title": command, "kind": "execute", "rawInput": {"command": command}}
    return update("tool_call", toolCallId=call, status="in_progress", **fields)


def end(call, status="completed"):
    return update("tool_call_update", toolCallId=call, status=status)


def ask(call, command, options=OPTIONS):
    fields = {"title": command, "kind": "execute", "rawInput": {"command": command}}
    return {"ask": {"toolCall": {"toolCallId": call, **fields}, "options": options}}


def cost(total):
    return update("usage_update", used=10, size=100, cost={"amount": total, "currency": "USD"})


def error(code, message):
    return {"error": {"code": code, "message": message}}


def texts(agcon, summary):
    """Each block of text, as it is stored."""
    blocks = {}
    for event in agcon.events(summary["id"]):
        if event["type"] in ("text_started", "text_appended"):
            blocks[event["id"]] = blocks.get(event["id"], "") + event["text"]
    return list(blocks.values())
