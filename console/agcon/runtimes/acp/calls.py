"""One tool call, put together from updates that each hold only what has changed."""

import json
from collections import deque

from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.diffs import file_diff
from agcon.model.text import one_line
from agcon.model.values import FileDiff, ToolCall, ToolResult
from agcon.runtimes.acp.arguments import arguments_of
from agcon.runtimes.acp.content import as_text
from agcon.runtimes.acp.wire import ToolContent, ToolUpdate
from agcon.runtimes.arguments import relative
from agcon.runtimes.attachments import Save
from agcon.runtimes.results import TAIL_CHARACTERS, with_status

TERMINAL_CHARACTERS = 32 * 2**20
_READ_ONLY = ("read", "search", "think")


class Call:
    def __init__(self, first: ToolUpdate, model_call: EntryId, workspace: str) -> None:
        self.id = new_entry_id()
        self.provider_id = first.tool_call_id
        self.kind = "other"
        self.started = False
        self.asking = False
        self.refused = False
        self._model_call, self._workspace = model_call, workspace
        self._name = self._title = self._first_title = ""
        self._input: JsonObject = {}
        self._paths: list[str] = []
        self._asked_about: ToolCall | None = None
        self._description: ToolCall | None = None
        self._basis: tuple[object, ...] = ()
        self._content: tuple[ToolContent, ...] = ()
        self._edits: list[ToolContent] = []
        self._raw_output: object = None
        self._terminal: deque[str] = deque()
        self._terminal_size = self._terminal_dropped = 0
        self._terminal_tail = ""

    @property
    def runs_command(self) -> bool:
        """Codex gives a command such as `tail -f` the kind `read`."""
        return self.kind == "execute" or "command" in self._input

    def absorb(self, update: ToolUpdate) -> None:
        self._absorb_heading(update)
        if update.raw_input is not None:
            self._input = self._arguments(update)
        if update.content is not None:
            self._content = update.content
            # The diff that was approved is whole, where opencode's last one is a fragment.
            if not (self._asked_about and self._edits):
                self._edits = _edits(update) or self._edits
        if update.raw_output is not None:
            self._raw_output = update.raw_output
        if update.meta and update.meta.terminal_output:
            self._add_terminal_output(update.meta.terminal_output.data)

    def absorb_request(self, update: ToolUpdate) -> None:
        """From here on the call is on record as the operator sees it, whatever updates say."""
        self._absorb_heading(update)
        self._input |= self._arguments(update)
        self._edits = _edits(update) or self._edits
        arguments = self._with_path(self._input)
        if not self._input:
            # Without these, `always` on one call would cover every call of its kind.
            patches = "".join(diff.patch for diff in self.diffs())
            said = {"title": self._title, "detail": _text(update.content or ()), "content": patches}
            arguments |= {name: text for name, text in said.items() if text}
        self._asked_about = self._described(arguments or {"call": self.id}, read_only=False)

    def describe(self) -> ToolCall:
        if self._asked_about:
            return self._asked_about
        arguments = self._with_path(self._input)
        # Every update asks twice, and few of them change it.
        basis = (self.kind, self._name, self._title, arguments)
        if self._description is None or basis != self._basis:
            self._basis = basis
            self._description = self._described(arguments, read_only=self.kind in _READ_ONLY)
        return self._description

    def diffs(self) -> tuple[FileDiff, ...]:
        return tuple(self._diff(edit) for edit in self._edits)

    def tail(self) -> str:
        return self._terminal_tail or _text(self._content)[-TAIL_CHARACTERS:]

    def result(self, *, failed: bool, save: Save) -> ToolResult:
        blocks = (as_text(part.content, save) for part in self._content if part.content)
        output = "\n".join(blocks) or self._terminal_text() or _raw_text(self._raw_output)
        match self._raw_output:
            case {"exit_code": int(status)} | {"metadata": {"exit": int(status)}} if status:
                failed = True
                output = with_status(output, status)
        if failed:
            return ToolResult(outcome="error", output=output)
        return ToolResult(outcome="ok", output=output, diffs=self.diffs())

    def _absorb_heading(self, update: ToolUpdate) -> None:
        self.kind, self._name = update.kind or self.kind, update.name or self._name
        self._title = update.title or self._title
        self._first_title = self._first_title or self._title
        if update.locations:
            self._paths = [location.path for location in update.locations]

    def _arguments(self, update: ToolUpdate) -> JsonObject:
        return arguments_of(update.raw_input, self.provider_id, self.kind, self._workspace)

    def _with_path(self, arguments: JsonObject) -> JsonObject:
        paths = {*self._paths, *(edit.path for edit in self._edits)}
        if self.kind in ("read", "edit", "delete") and len(paths) == 1:
            return {"path": relative(paths.pop(), self._workspace)} | arguments
        return dict(arguments)

    def _described(self, arguments: JsonObject, *, read_only: bool) -> ToolCall:
        by_kind = {"execute": "shell", "other": self._first_title or "tool"}
        name = self._name or by_kind.get(self.kind, self.kind)
        match self.kind, arguments:
            case ("execute", {"command": str(title)}) | ("read" | "edit", {"path": str(title)}):
                pass
            case _:
                title = "" if self._title == name else self._title
        return ToolCall(
            name=one_line(name, 100),
            arguments=arguments,
            title=one_line(title),
            model_call=self._model_call,
            provider_id=self.provider_id,
            read_only=read_only,
        )

    def _diff(self, edit: ToolContent) -> FileDiff:
        before, after = edit.old_text or "", edit.new_text or ""
        if before and after and not before.endswith("\n") and not after.endswith("\n"):
            before, after = f"{before}\n", f"{after}\n"  # Most likely a part of a file.
        return file_diff(relative(edit.path, self._workspace), before, after)

    def _add_terminal_output(self, data: str) -> None:
        self._terminal.append(data)
        self._terminal_size += len(data)
        self._terminal_tail = (self._terminal_tail + data[-TAIL_CHARACTERS:])[-TAIL_CHARACTERS:]
        while self._terminal_size > TERMINAL_CHARACTERS and len(self._terminal) > 1:
            dropped = len(self._terminal.popleft())
            self._terminal_size -= dropped
            self._terminal_dropped += dropped

    def _terminal_text(self) -> str:
        match self._raw_output:
            case {"aggregated_output": str(whole)} if len(whole) > self._terminal_size:
                return whole  # Codex streams only what comes after the first moment.
        gap = f"[… {self._terminal_dropped:,} characters left out …]\n"
        return (gap if self._terminal_dropped else "") + "".join(self._terminal)


def _edits(update: ToolUpdate) -> list[ToolContent]:
    return [part for part in update.content or () if part.type == "diff"]


def _text(parts: tuple[ToolContent, ...]) -> str:
    return "\n".join(part.content.text for part in parts if part.content and part.content.text)


def _raw_text(raw: object) -> str:
    match raw:
        case None:
            return ""
        case str(text) | {"aggregated_output": str(text)} | {"output": str(text)}:
            return text
        case {"stdout": str(out), "stderr": str(err)}:
            return out + err
    return json.dumps(raw, ensure_ascii=False)
