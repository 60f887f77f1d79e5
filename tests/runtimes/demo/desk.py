"""The script with the real tools and no host: the test plays both the operator and the log."""

import os
import re
import subprocess
import sys
import threading

from agcon.model.base import new_entry_id
from agcon.model.demo import DEMO_MODEL, DEMO_PROMPT, DEMO_RECOVERY
from agcon.model.entries import MessageEntry, ModelCallEntry, RepairEntry, ToolEntry
from agcon.model.history import visible_history
from agcon.model.values import Repair, ToolCall, ToolResult
from agcon.runtimes.builtin.tools import catalog, reading, writing
from agcon.runtimes.builtin.tools.paths import Paths
from agcon.runtimes.demo.notebook import Notebook, step_of
from agcon.runtimes.demo.script import next_reply
from agcon.runtimes.interface import Target

MOST_REPLIES = 25
DENIED = ToolResult(outcome="denied", output="The operator denied this.", by_operator=True)
STOPPED = ToolResult(outcome="cancelled", output="Not run. The operator stopped the turn.")


def verdict(outcome, words):
    return ToolResult(outcome=outcome, output=words, by_operator=True)


def failed_orders(workspace):
    """Counted without any of the demo's own code."""
    lines = (workspace / "logs/checkout.log").read_text().splitlines()
    return [re.search(r"order=(\d+)", line)[1] for line in lines if " ERROR " in line]


def outbox(workspace):
    path = workspace / "outbox/requeued.txt"
    return path.read_text().split() if path.exists() else []


class Desk:
    def __init__(self, workspace, prompt=DEMO_PROMPT):
        self.workspace, self.python = workspace, sys.executable
        self.agent, self.entries, self.replies = "demo", [], []
        self.say(prompt)

    @property
    def said(self):
        return "\n\n".join(reply.text for reply in self.replies)

    @property
    def steps(self):
        return [call.step for reply in self.replies for call in reply.calls]

    def read(self, path):
        return (self.workspace / path).read_text()

    def change(self, path, old, new):
        assert old in self.read(path)
        (self.workspace / path).write_text(self.read(path).replace(old, new))

    def say(self, text):
        self._add(MessageEntry, text=text, origin="operator")

    def hand_off(self, agent):
        self.agent = agent
        self._add(MessageEntry, text=f"You ({agent}) take over.", origin="note")

    def repair(self, **repair):
        self._add(RepairEntry, repair=Repair(**repair))

    def play(self, until=None):
        """Allow every call, up to the end of the turn or to the call for a step. Returns that."""
        for _ in range(MOST_REPLIES):
            for entry in self.open_calls():
                if step_of(entry) == until:
                    return entry
                self.run(entry)
            if not (reply := self.reply()).calls:
                assert until is None, f"The turn ended before {until}: {reply.text}"
                return reply.text
        raise AssertionError(f"The script loops: {self.steps}")

    def open_calls(self):
        history = visible_history(self.entries)
        return [entry for entry in history if isinstance(entry, ToolEntry) and not entry.result]

    def reply(self):
        targets = [Target(id=DEMO_RECOVERY, name="Recovery")] if self.agent == "demo" else []
        reply = next_reply(Notebook(visible_history(self.entries), self.agent, targets))
        self.replies.append(reply)
        self._add(ModelCallEntry, model=DEMO_MODEL, ended_at=0)
        for call in reply.calls:
            proposed = ToolCall(name=call.tool, arguments=call.arguments, provider_id=call.new_id())
            self._add(ToolEntry, call=proposed)
        return reply

    def run(self, entry, **edits):
        if edits:
            entry.edited_arguments = entry.call.arguments | edits
        entry.started_at = 1
        try:
            tool = catalog.parse(entry.call.model_copy(update={"arguments": entry.arguments}))
            entry.result = self._carry_out(tool)
        except catalog.ToolError as error:
            entry.result = ToolResult(outcome="error", output=str(error))

    def crash(self, entry):
        """Run the requeue under a shell that stands in for the worker, and dies for it."""
        entry.started_at = 1
        command = f"AGCON_DEMO_VICTIM=$$ {entry.arguments['command']}; echo survived"
        return self._shell(command)

    def _carry_out(self, tool):
        paths, stopped = Paths(self.workspace, {}), threading.Event()
        match tool:
            case catalog.Shell():
                ran = self._shell(tool.command)
                return ToolResult(outcome="error" if ran.returncode else "ok", output=ran.stdout)
            case catalog.Handoff():
                self.hand_off(tool.target)
                return ToolResult(outcome="ok", output=f"Handed off to {tool.target}.")
            case catalog.ReadFile():
                return ToolResult(outcome="ok", output=reading.read(tool, paths, stopped))
            case catalog.Search():
                return ToolResult(outcome="ok", output=reading.search(tool, paths, stopped))
        return writing.write(tool, paths)

    def _shell(self, command):
        return subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=self.workspace,
            env=os.environ | {"PYTHON": str(self.python), "AGCON_DEMO_PACE": "0"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _add(self, kind, **fields):
        place = len(self.entries)
        self.entries.append(
            kind(id=new_entry_id(), position=place, seq=place, at=0, agent=self.agent, **fields)
        )
