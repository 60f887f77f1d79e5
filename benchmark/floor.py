"""The floor: an input and a transcript of plain lines, with no Markdown, wrapping or storage.

It runs as a script, and its arguments are the command of an ACP agent. Every target is a multiple
of what it takes, so a change here moves them all.
"""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE
from pathlib import Path

from rich.segment import Segment
from textual.app import App, ComposeResult
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Input

FRAME_SECONDS = 1 / 30


class Transcript(ScrollView):
    def __init__(self) -> None:
        super().__init__()
        self.lines = [""]
        self.repaint_due = False

    def add(self, text: str) -> None:
        self.lines[-1:] = (self.lines[-1] + text).split("\n")
        if not self.repaint_due:
            self.repaint_due = True
            self.set_timer(FRAME_SECONDS, self.repaint)

    def repaint(self) -> None:
        self.repaint_due = False
        self.virtual_size = Size(1, len(self.lines))
        self.scroll_end(animate=False, immediate=True, force=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        line = Segment(self.lines[y] if y < len(self.lines) else "", self.rich_style)
        return Strip([line]).adjust_cell_length(self.size.width, self.rich_style)


class Floor(App[None]):
    CSS = "Transcript { height: 1fr; }"
    AUTO_FOCUS = "Input"

    def compose(self) -> ComposeResult:
        yield Transcript()
        yield Input(placeholder="starting")

    def on_mount(self) -> None:
        self.run_worker(self.talk())

    def call(self, method: str, **params: object) -> None:
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        assert self.agent.stdin
        self.agent.stdin.write(json.dumps(request).encode() + b"\n")

    async def talk(self) -> None:
        self.agent = await asyncio.create_subprocess_exec(
            *sys.argv[1:], stdin=PIPE, stdout=PIPE, limit=2**28
        )
        assert self.agent.stdout
        view = self.query_one(Transcript)
        self.call("initialize", protocolVersion=1)
        async for line in self.agent.stdout:
            message = json.loads(line)
            if message.get("id") == "initialize":
                self.call("session/new", cwd=str(Path.cwd()), mcpServers=[])
            elif message.get("id") == "session/new":
                self.session_id = message["result"]["sessionId"]
                self.query_one(Input).placeholder = "floor ready"
            elif update := message.get("params", {}).get("update"):
                body = update.get("content", {"text": update.get("title", "") + "\n"})
                view.add(body[0]["content"]["text"] if isinstance(body, list) else body["text"])

    def on_input_submitted(self, event: Input.Submitted) -> None:
        prompt = [{"type": "text", "text": event.value}]
        self.call("session/prompt", sessionId=self.session_id, prompt=prompt)
        event.input.clear()


if __name__ == "__main__":
    Floor().run()
