"""A rollout file as a story. Words come from the items, which leave out Codex's own prompts."""

import contextlib
import json
from typing import Any, NamedTuple

from pydantic import JsonValue

from agcon.model.text import one_line
from agcon.model.values import ToolCall, ToolResult
from agcon.runtimes.arguments import as_arguments, command_line
from agcon.runtimes.codex import calls, wire
from agcon.runtimes.elsewhere.story import Story, moment
from agcon.runtimes.refusals import WORDS_CHARACTERS, words_in
from agcon.runtimes.results import with_status

_OURS = "agcon"
_COMMANDS = ("exec_command", "shell", "shell_command")
_READERS = ("view_image", "wait_agent", "update_plan", "request_user_input", "tool_search")


class Base(NamedTuple):
    """Where a fork or a revert has the history before its own."""

    rollout: str
    end: int


class CodexStory(Story):
    def __init__(self) -> None:
        super().__init__()
        self.base: Base | None = None
        self.ended_turn: str | None = None
        self._model = "codex"
        self._has_items = self._has_usage = False
        self._total: object = None
        self._called: set[str] = set()

    def take_up(self) -> None:
        """The files that this one builds on have been read."""
        self.hidden = False
        if self.in_mid_turn:
            self.end("cancelled")
        self.note("Codex forked or reverted the thread here.")

    def read(self, record: dict[str, Any]) -> None:
        match record.get("type"), record.get("payload"):
            case "session_meta", dict(meta):
                self._meta(meta)
            case "turn_context", {"cwd": str(directory), "model": str(model)}:
                self.directory, self._model = directory, model
            case "event_msg", dict(event):
                self._event(event)
            case "response_item", dict(item):
                self._model_item(item)
            case "token_usage_record", {"usage": usage}:
                self._has_usage = True
                self.spent(self._model, wire.Counts.model_validate(usage).tokens)
            case "compacted", _:
                self.note("Codex compacted the history.")
            case (("session_meta" | "event_msg" | "response_item"), _) | (None, _):
                raise ValueError

    def _meta(self, meta: dict[str, Any]) -> None:
        source = meta.get("source")
        of_another = isinstance(source, dict) and "subagent" in source
        self.hidden = meta.get("originator") == _OURS or of_another
        self.began_at, self._has_items = moment(meta.get("timestamp")), False
        if isinstance(directory := meta.get("cwd"), str):
            self.directory = directory
        match meta.get("history_base"):
            case {"thread_id": str(rollout), "end_byte_offset": int(end)}:
                self.base = Base(rollout, end)

    def _event(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "task_started"}:
                self.begin()
                self.steps += 1
            case {"type": "task_complete", "error": error} if error:
                self._ended(event)
                self.end("failed", error=one_line(words_in(error), WORDS_CHARACTERS))
            case {"type": "task_complete"}:
                self._ended(event)
                answer = event.get("last_agent_message")
                self.end("completed", answer if isinstance(answer, str) else None)
            case {"type": "turn_aborted"}:
                self._ended(event)
                self.end("cancelled")
            case {"type": "item_completed", "item": dict(item)}:
                self._item(item)
            # Older files have these in place of items and usage records.
            case {"type": "user_message", "message": str(text)} if not self._has_items:
                self.asked(text)
            case {"type": "agent_message", "message": str(text)} if not self._has_items:
                self.said(text)
            case {"type": "patch_apply_end", "call_id": str(call), "changes": dict(changes)}:
                self._patched(call, changes, "completed" if event.get("success") else "failed")
            case {
                "type": "token_count",
                "info": {"total_token_usage": total, "last_token_usage": last},
            } if not self._has_usage and total != self._total:
                self._total = total
                self.spent(self._model, wire.Counts.model_validate(last).tokens)

    def _ended(self, event: dict[str, Any]) -> None:
        turn = event.get("turn_id")
        self.ended_turn = turn if isinstance(turn, str) else None

    def _item(self, item: dict[str, Any]) -> None:
        match item:
            case {"type": "UserMessage", "content": content}:
                self._has_items = True
                self.asked(_text(content))
            case {"type": "AgentMessage", "content": content}:
                self._has_items = True
                self.said(_text(content))
            case {"type": "CommandExecution", "id": str(call), "command": list(words)}:
                self._introduce(call, _command(words))
                self.returned(call, _of_command(item))
            case {"type": "FileChange", "id": str(call), "changes": dict(changes)}:
                self._patched(call, changes, item.get("status"))

    def _model_item(self, item: dict[str, Any]) -> None:
        match item:
            case {"type": "reasoning", "summary": summary}:
                self.said(_text(summary), "reasoning")
            case {
                "type": "function_call" | "custom_tool_call",
                "call_id": str(call),
                "name": str(name),
            }:
                self._called.add(call)
                self.called(call, self._call(name, item.get("arguments", item.get("input"))))
            case {"call_id": str(call), "output": output}:
                self.returned(call, _of_output(_text(output)))
            case {"type": "web_search_call", "action": {"query": str(query)}}:
                self.called(
                    query, calls.call("web_search", {"query": query}, query, read_only=True)
                )
                self.returned(query, ToolResult(outcome="ok"))

    def _introduce(self, name: str, call: ToolCall) -> None:
        """A call made from the model's own code has an item and nothing else."""
        if name not in self._called and self.in_mid_turn:
            self._called.add(name)
            self.called(name, call)

    def _call(self, name: str, raw: object) -> ToolCall:
        if isinstance(raw, str):
            with contextlib.suppress(ValueError):
                raw = json.loads(raw)
        given = as_arguments(raw)
        line = given.get("cmd") or given.get("command")
        if name in _COMMANDS and line:
            where = given.get("workdir")
            return _command(line, None if where == self.directory else where)
        title = next((value for value in given.values() if isinstance(value, str)), "")
        return calls.call(name, given, title, read_only=name in _READERS)

    def _patched(self, call: str, changes: dict[str, Any], status: object) -> None:
        if self.skimmed:  # The call's output, which comes next, closes it too.
            return
        listed = [
            {"path": path, "kind": one, "diff": one.get("unified_diff") or one.get("content") or ""}
            for path, one in changes.items()
            if isinstance(one, dict)
        ]
        facts = {"type": "fileChange", "id": call, "status": status, "changes": listed}
        item, directory = wire.Item.model_validate(facts), self.directory or "/"
        described = calls.describe(item, directory)
        assert described
        self._introduce(call, described)
        self.returned(call, calls.result_of(item, calls.Call(described), directory, lambda *_: ""))


def _command(line: JsonValue, directory: JsonValue = None) -> ToolCall:
    script = str(command_line(line) if isinstance(line, list) else line)
    where = {"cwd": directory} if directory else {}
    return calls.call(calls.COMMAND, {"command": script, **where}, script)


def _text(content: object) -> str:
    match content:
        case str(text) | {"text": str(text)}:
            return text
        case list():
            return "\n".join(map(_text, content))
        case {"type": str(kind)}:
            return f"[{kind}]"
    return ""


def _of_command(item: dict[str, Any]) -> ToolResult:
    if item.get("status") == "declined":
        return calls.DECLINED
    code = item.get("exit_code")
    failed = code or item.get("status") == "failed"
    output = with_status(_text(item.get("aggregated_output")), code)
    return ToolResult(outcome="error" if failed else "ok", output=output)


def _of_output(output: str) -> ToolResult:
    if exited := calls.exit_in(output):
        return exited
    if output == "aborted":  # What Codex makes up for a call that a crash left open.
        return ToolResult(outcome="unknown", output="Outcome unknown: Codex has no result.")
    return ToolResult(
        outcome="cancelled" if "aborted by user" in output[:80] else "ok", output=output
    )
