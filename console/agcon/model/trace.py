"""The spans of a conversation and its children: a fold over their records, in the log's order."""

from collections.abc import Iterable
from typing import Any, Self

from agcon.model import events as ev
from agcon.model.base import ConversationId
from agcon.model.span_book import Lane, SpanBook
from agcon.model.spans import Span, SpanKind, SpanStatus
from agcon.model.text import one_line

TITLE_CHARACTERS = 80
ERROR_CHARACTERS = 200
UNTRACED = ("text_started", "text_appended", "context_measured", "world_shown", "checkpointed")
"""Frequent or large events that change no span, so a reader may leave them out."""

_ENDINGS: dict[str, SpanStatus] = {"completed": "ok", "failed": "error", "cancelled": "cancelled"}


class Trace(SpanBook):
    def __init__(self) -> None:
        super().__init__()
        self._lanes: dict[ConversationId, Lane] = {}
        self._record: ev.Record

    @classmethod
    def replay(cls, records: Iterable[ev.Record]) -> Self:
        trace = cls()
        for record in records:
            trace.apply(record)
        return trace

    def skip(self, conversation: ConversationId, turns: int, upto: int) -> None:
        """Begin with a later turn, and leave out the records before it."""
        self._lanes[conversation] = Lane(turns=turns)
        self.cursor = self.missing_upto = upto

    def shorten(self, count: int) -> None:
        """Hold only about so many spans. They go on changing as they would have."""
        self.keep_only(count, [span for lane in self._lanes.values() for span in lane.in_hand()])

    def apply(self, record: ev.Record) -> None:
        """Fold in a record. One that is not newer than the last changes nothing."""
        if record.seq <= self.cursor:
            return
        self.cursor, self._record = record.seq, record
        if (lane := self._lanes.get(record.conversation)) is None:
            lane = self._lanes[record.conversation] = Lane()
        match event := record.event:
            case ev.ConversationCreated():
                self._leave_behind(lane)
                if event.parent and (above := self._lanes.get(event.parent.conversation)):
                    lane.above, lane.call = above, self.spans.get(event.parent.call)
            case ev.ExecutionStarted():
                self._begin(lane, event)
            case ev.SpanReported() if lane.execution:
                self._add_reported(lane, event)
            case ev.Opening() if lane.execution:
                self._open_entry(lane, event)
            case ev.Update() if span := self.spans.get(event.id):
                self._update(lane, span, event)
        lane.last_at = record.at
        self._show_activity(lane)

    def _open(self, kind: SpanKind, name: str, parent: Span | None, **details: Any) -> Span:
        record = self._record
        details.setdefault("start", record.at)
        if "id" not in details:
            details["id"] = f"{kind}-{record.seq}"
        span = Span(
            parent=parent.id if parent else None,
            conversation=record.conversation,
            agent=record.agent,
            kind=kind,
            name=one_line(name, TITLE_CHARACTERS),
            position=record.seq,
            seq=0,
            inherited=record.inherited,
            **details,
        )
        self.add(span)
        return span

    def _begin(self, lane: Lane, event: ev.ExecutionStarted) -> None:
        self._leave_behind(lane)
        lane.turns += 1
        lane.execution = self._open("execution", f"turn {lane.turns}", lane.call, id=event.id)
        lane.agent, lane.agent_since, lane.paused = None, self._record.at, False

    def _leave_behind(self, lane: Lane) -> None:
        """What a fork inherits open goes on, if at all, only in the original."""
        for span in [*lane.open.values(), lane.idle, lane.agent, lane.execution]:
            if span and span.end is None:
                self.close(span, lane.last_at, "unknown")
        lane.open, lane.held, lane.idle, lane.execution = {}, set(), None, None

    def _agent(self, lane: Lane) -> Span:
        """Opened by its first piece of work, so an agent that only hands over leaves no bar."""
        if lane.agent is None:
            name = self._record.agent
            lane.agent = self._open("agent", name, lane.execution, start=lane.agent_since)
        return lane.agent

    def _add_reported(self, lane: Lane, event: ev.SpanReported) -> None:
        parent = (self.spans.get(event.within) if event.within else None) or self._agent(lane)
        title, error = one_line(event.title, TITLE_CHARACTERS), _line(event.error)
        span = self._open("tool", event.name, parent, title=title, start=event.start, error=error)
        self.close(span, event.end, "error" if error else "ok")

    def _open_entry(self, lane: Lane, event: ev.Opening) -> None:
        execution, at = lane.execution, self._record.at
        assert execution
        match event:
            case ev.MessageDelivered() if not execution.title:
                self.change(execution, title=one_line(event.text, TITLE_CHARACTERS))
            case ev.ModelCallStarted(id=call, model=model, inferred=inferred):
                agent = self._agent(lane)
                lane.open[call] = self._open("model_call", model, agent, id=call, inferred=inferred)
            case ev.ToolProposed(call=tool):
                lane.open[event.id] = self._open(
                    "tool",
                    tool.name,
                    self._agent(lane),
                    id=event.id,
                    title=one_line(tool.title, TITLE_CHARACTERS),
                    about=tool.model_call,
                    status="waiting" if tool.owned else "running",
                )
            case ev.ItemOpened(item=item) if item.blocks:
                # A server's call counts as running until the server says that it waits.
                asked = item.kind == "approval" and not item.held and item.call
                if asked and (gated := lane.open.get(asked)) and gated.status == "running":
                    self.change(gated, status="waiting")
                lane.open[event.id] = self._open(
                    "wait",
                    item.kind.replace("_", " "),
                    lane.agent or execution,
                    id=event.id,
                    title=one_line(item.title, TITLE_CHARACTERS),
                    about=item.call,
                    status="waiting",
                )
                if item.held:
                    lane.held.add(event.id)
                    if item.call and (gated := lane.open.get(item.call)) and gated.end is None:
                        self.change(gated, status="waiting")
            case ev.HandedOff(source=source, target=target) if source != target:
                if lane.agent and lane.agent.end is None:
                    self.close(lane.agent, at, "ok")
                name = f"{source} → {target}"
                self._open("handoff", name, execution, id=event.id, end=at, status="ok")
                lane.agent, lane.agent_since = None, at

    def _update(self, lane: Lane, span: Span, event: ev.Update) -> None:
        at = self._record.at
        match event:
            case ev.ModelCallEnded() if lane.open.pop(span.id, None):
                self.change(span, error=_line(event.error))
                span.first_token_after = event.first_token_after
                if span.end is None or not event.error:
                    self.close(span, at, "error" if event.error else "ok")
                self.charge(span, event.tokens, event.cost)
            case ev.ItemSettled() | ev.ItemExpired() if lane.open.pop(span.id, None):
                self.close(span, at, "ok" if isinstance(event, ev.ItemSettled) else "cancelled")
                tool = lane.open.get(span.about) if span.about else None
                if span.id in lane.held and tool and tool.status == "waiting":
                    self.change(tool, start=at, status="running")
                lane.held.discard(span.id)
            case _ if span.kind == "tool" and span.id in lane.open:
                self._update_tool(lane, span, event)
            case _ if span is lane.execution:
                self._update_execution(lane, span, event)

    def _update_tool(self, lane: Lane, span: Span, event: ev.Update) -> None:
        at = self._record.at
        match event:
            case ev.ToolRevised(call=call):
                name, title = (one_line(t, TITLE_CHARACTERS) for t in (call.name, call.title))
                self.change(span, name=name, title=title)
            case ev.ToolCleared(arguments=dict(edited)):
                words = " ".join(str(value) for value in edited.values())
                self.change(span, title=one_line(f"(edited) {words}", TITLE_CHARACTERS))
            case ev.ToolStarted():
                start = at if span.status == "waiting" else span.start
                self.change(span, start=start, end=None, status="running", child=event.child)
            case ev.ToolEnded(result=result):
                del lane.open[span.id]
                if span.status == "waiting" and span.child is None:
                    span.start = at
                span.outlived = span.status == "lost"
                self.close(span, at if span.end is None else span.end, result.outcome)
                span.error = _line(result.output or "failed") if result.outcome == "error" else None

    def _update_execution(self, lane: Lane, execution: Span, event: ev.Update) -> None:
        at = self._record.at
        if lane.idle:
            self.close(lane.idle, at, "ok")
            lane.idle = None
        elif execution.end is not None and not isinstance(event, ev.ExecutionEnded):
            why = "It had failed." if execution.status == "error" else "It had been stopped."
            parent = lane.agent or execution
            self._open("gap", "gap", parent, title=why, start=execution.end, end=at, status="ok")
        frame = [span for span in (lane.agent, execution) if span]
        match event:
            case ev.ExecutionLost(last_seen_at=seen):
                running = [s for s in lane.open.values() if s.status == "running" and not s.child]
                for span in [*running, *frame]:
                    self.close(span, seen, "lost")
                execution.error = _line(event.reason)
                lane.idle = self._open(
                    "gap", "gap", frame[0], title=execution.error, start=seen, status="waiting"
                )
            case ev.ExecutionEnded():
                for span in frame:
                    self.close(span, at, _ENDINGS[event.state])
                execution.error = _line(event.error)
            case ev.ExecutionPaused() | ev.ExecutionResumed():
                lane.paused = isinstance(event, ev.ExecutionPaused)
                for span in frame:
                    if span.end is not None:
                        self.change(span, end=None, status="running", error=None)
                if isinstance(event, ev.ExecutionPaused) and event.resume_at:
                    why = "Until the limit resets."
                    lane.idle = self._open("wait", "timer", frame[0], title=why, status="waiting")

    def _show_activity(self, lane: Lane) -> None:
        """An open span runs only while something beneath it does, up through every parent."""
        execution = lane.execution
        if execution is None:
            return
        if execution.end is None:
            works = not (lane.paused or lane.held) or any(
                span.child and span.status == "running" for span in lane.open.values()
            )
            for span in (lane.agent, execution):
                self._set_running(span, works)
        if lane.above and self._set_running(lane.call, execution.status == "running"):
            self._show_activity(lane.above)

    def _set_running(self, span: Span | None, running: bool) -> bool:
        status = "running" if running else "waiting"
        if span is None or span.end is not None or span.status == status:
            return False
        self.change(span, status=status)
        return True


def _line(text: str | None) -> str | None:
    return one_line(text, ERROR_CHARACTERS) if text else None
