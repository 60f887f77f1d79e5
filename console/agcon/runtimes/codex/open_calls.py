"""The calls that have no result yet, by the thread and the id under which Codex knows them."""

from collections.abc import Callable, Iterable

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.execution import OpenCall
from agcon.model.text import one_line
from agcon.model.values import Process, ToolCall, ToolResult
from agcon.runtimes.attachments import Save
from agcon.runtimes.codex import calls, wire
from agcon.runtimes.codex.calls import Call

Events = list[ev.RuntimeEvent]
IN_THE_BACKGROUND = "[still running in the background]"


class OpenCalls:
    def __init__(
        self,
        thread: str,
        workspace: str,
        save: Save,
        *,
        asks: bool,
        process: Callable[[str], Process | None] = lambda call: None,
        model_call: Callable[[], EntryId | None] = lambda: None,
        lent: Iterable[str] = (),
    ) -> None:
        self.workspace = workspace
        self.lent = frozenset(lent)
        """The resolved tools, whose calls the host records itself."""
        self.stopping = False
        self._thread, self._save, self._asks = thread, save, asks
        self._process, self._model_call = process, model_call
        self._open: dict[str, Call] = {}
        self._known: set[str] = set()

    def recall(self, on_record: Iterable[str], still_open: Iterable[OpenCall]) -> None:
        """Take over from an earlier run, so that nothing is recorded twice."""
        self._known.update(on_record)
        for earlier in still_open:
            if key := earlier.call.provider_id:
                self._open[key] = call = Call(earlier.call, earlier.id)
                call.started = earlier.started_at is not None

    def leave_to_host(self, entry: EntryId) -> None:
        for call in self._open.values():
            call.settled = call.settled or call.id == entry

    def find(self, thread: str, item: str) -> Call | None:
        return self._open.get(self._key(thread, item))

    def named(self, thread: str, prefix: str) -> list[Call]:
        return [
            call
            for key, call in self._open.items()
            if call.described.name.startswith(prefix)
            and key == self._key(thread, key.rpartition("/")[2])
        ]

    def knows(self, item: str) -> bool:
        return item in self._known

    def propose(self, thread: str, item: str, described: ToolCall) -> tuple[Call, Events]:
        key = self._key(thread, item)
        if (call := self._open.get(key)) and not call.settled:
            return call, []
        call = self._open[key] = Call(self._placed(thread, key, described, self._model_call()))
        self._known.add(key)
        return call, [ev.ToolProposed(id=call.id, call=call.described)]

    def revise(self, thread: str, call: Call, described: ToolCall) -> Events:
        before = call.described
        call.described = self._placed(thread, before.provider_id, described, before.model_call)
        return [] if call.described == before else [ev.ToolRevised(id=call.id, call=call.described)]

    def start(self, call: Call) -> Events:
        if call.started or call.settled or call.described.owned:
            return []
        call.started, process = True, None
        if call.described.name == calls.COMMAND:
            process = self._process((call.described.provider_id or "").rpartition("/")[2])
        return [ev.ToolStarted(id=call.id, process=process)]

    def end(self, call: Call, result: ToolResult) -> Events:
        self._open.pop(call.described.provider_id or "", None)
        return [] if call.settled else [ev.ToolEnded(id=call.id, result=result)]

    def announced(self, thread: str, item: wire.Item) -> Events:
        if (described := self._describe(item)) is None:
            return []
        call, events = self.propose(thread, item.id, described)
        call.diffs = calls.diffs_of(item, self.workspace)
        # Codex announces a call before it asks about it. A command that runs has a process.
        gated = item.type in ("commandExecution", "fileChange", "mcpToolCall")
        may_ask = self._asks and gated and not item.process_id
        return events if may_ask else events + self.start(call)

    def printed(self, thread: str, item: str, text: str) -> Events:
        if (call := self.find(thread, item)) is None or call.settled:
            return []
        call.printed(text)
        return [*self.start(call), ev.ToolProgressed(id=call.id, tail=call.tail)]

    def ended(self, thread: str, item: wire.Item, *, in_this_run: bool) -> Events:
        if (described := self._describe(item)) is None:
            return []
        events: Events = []
        if (call := self.find(thread, item.id)) is None:
            if not in_this_run and item.type == "commandExecution":
                text = f"A background command ended with status {item.exit_code}: {described.title}"
                return [ev.Noted(text=one_line(text, 300))]
            if not in_this_run or self._key(thread, item.id) in self._known:
                return []
            call, events = self.propose(thread, item.id, described)
        elif item.type in ("webSearch", "imageGeneration"):  # Announced before they say of what.
            events = self.revise(thread, call, described)
        if call.settled and item.status == "completed" and not call.described.owned:
            text = f"Another client of the server allowed a call that you denied: {described.title}"
            events.append(ev.Noted(text=one_line(text, 300), level="warning"))
        if self.stopping and item.status != "completed":
            return events + self.end(call, _cut_short(call))
        return events + self.end(call, calls.result_of(item, call, self.workspace, self._save))

    def leave(self) -> Events:
        """The turn is over. Codex lets a command run on, unless it was stopped."""
        events: Events = []
        for call in list(self._open.values()):
            if call.started and call.described.name == calls.COMMAND and not self.stopping:
                output = f"{call.tail.rstrip()}\n{IN_THE_BACKGROUND}".lstrip()
                events += self.end(call, ToolResult(outcome="ok", output=output))
            else:
                events += self.end(call, _cut_short(call))
        return events

    def _describe(self, item: wire.Item) -> ToolCall | None:
        is_lent = item.type == "dynamicToolCall" and item.tool in self.lent
        return None if is_lent else calls.describe(item, self.workspace)

    def _key(self, thread: str, item: str) -> str:
        return item if thread == self._thread else f"{thread}/{item}"

    def _placed(
        self, thread: str, key: str | None, described: ToolCall, model_call: EntryId | None
    ) -> ToolCall:
        title = described.title
        if thread != self._thread:
            title = one_line(f"[{calls.sub_agent(thread)}] {title}")
        changes = {"provider_id": key, "title": title, "model_call": model_call}
        return described.model_copy(update=changes)


def _cut_short(call: Call) -> ToolResult:
    words = calls.RAN_IN_PART if call.started else "Its turn ended."
    return ToolResult(outcome="cancelled", output=f"{words}\n{call.tail}".rstrip())
