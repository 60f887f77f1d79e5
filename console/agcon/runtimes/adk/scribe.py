"""Keeping the log level with a session: each event is told to the turn once."""

from pathlib import Path
from typing import Any

from agcon.model import events as ev
from agcon.model.agents import root_of
from agcon.model.base import EntryId
from agcon.model.execution import OpenCall
from agcon.model.text import excerpt
from agcon.model.values import ToolResult
from agcon.runtimes.adk import tree, wire
from agcon.runtimes.adk.checkpoint import Checkpoint
from agcon.runtimes.adk.story import Story
from agcon.runtimes.adk.translation import Move, Step, Translation, Words
from agcon.runtimes.attachments import saver
from agcon.runtimes.interface import Turn
from agcon.runtimes.progress import Progress

QUOTED_CHARACTERS = 2_000


class Scribe:
    def __init__(
        self, turn: Turn, checkpoint: Checkpoint, model: str | None, agents: wire.Tree | None
    ) -> None:
        self.checkpoint = checkpoint
        self.open = {call.id: call.model_copy() for call in turn.assignment.open_calls}
        """The calls that the log has no result for."""
        self.expected: str | None = None
        """The member that the operator chose, until somebody speaks."""
        self._turn, self._tree = turn, agents
        self.progress = Progress(turn)
        self._member = turn.assignment.agent.id
        self._translation = Translation(model, saver(Path(turn.assignment.output_dir)))

    @property
    def story(self) -> Story:
        return self._translation.story

    @property
    def is_handed_on(self) -> bool:
        """Whether the operator has chosen a member that does not have the session."""
        return self.checkpoint.member != self._member

    @property
    def cleared(self) -> set[EntryId]:
        return {call.id for call in self.open.values() if call.cleared}

    def keep(self, **changes: Any) -> None:
        self.checkpoint = self.checkpoint.model_copy(update=changes)
        self._turn.report(ev.Checkpointed(data=self.checkpoint.model_dump(mode="json")))

    def streamed(self, event: wire.Event) -> None:
        if event.partial:
            self.apply(self._translation.tell(event))
        elif event.digest not in self.checkpoint.told:  # One that saves an artifact comes twice.
            self.apply(self._translation.tell(event))
            self.keep(told=(*self.checkpoint.told, event.digest))

    def sent(self, message: wire.Content | None) -> None:
        """The server has taken a request. It stores the message, and does not stream it."""
        self.story.resumed()
        self.apply([*self.story.feed(wire.Event(id="", author=wire.USER, content=message))])
        for call in self.story.calls.values():
            if call.entry in self.cleared:
                self.start(call.entry)

    def catch_up(self, session: wire.Session) -> None:
        """Fold the session from its start, and tell what the log does not have."""
        before = self.checkpoint
        told, changes = dict.fromkeys(before.told), dict[str, Any]()
        offer = before.offer
        self._translation.story = Story()
        for number, event in enumerate(session.events):
            if number < before.base or event.digest in told:
                self.story.feed(event)
                continue
            told[event.digest] = None
            if event.is_prompt and offer:
                changes |= {"heard": offer.last or before.heard, "offer": None, "owed": ()}
                offer = None
            elif event.is_prompt:
                words = excerpt("\n\n".join(event.texts), QUOTED_CHARACTERS)
                self._turn.report(ev.Noted(text=f"Another client wrote to the session: {words}"))
            elif event.author != wire.USER and event.error_code != wire.ABORTED:
                changes["warned"] = False
            self._tell_stored(event)
        if len(told) > len(before.told):
            self.keep(told=tuple(told), **changes)

    def break_off(self, why: str | None) -> None:
        self.apply(self._translation.break_off(why))

    def own(self, entry: EntryId) -> None:
        """From here on it runs only when agcon asks, so it outlasts a pause and can be rerun."""
        if not (call := self.open[entry]).call.owned:
            call.call = call.call.model_copy(update={"owned": True})
            self._turn.report(ev.ToolRevised(id=entry, call=call.call))

    def start(self, entry: EntryId) -> None:
        self.apply([ev.ToolStarted(id=entry)])

    def apply(self, steps: list[Step]) -> None:
        for step in steps:
            match step:
                case Words():
                    self._turn.write(*step)
                    continue
                case Move():
                    self._move(step.name)
                    continue
                case ev.ToolProposed():
                    self.open[step.id] = OpenCall(id=step.id, call=step.call)
                case ev.ToolStarted() if call := self.open.get(step.id):
                    call.cleared, call.started_at = False, call.started_at or 1
                case ev.ToolEnded():
                    self.open.pop(step.id, None)
            self.progress.report(step)

    def _tell_stored(self, event: wire.Event) -> None:
        closed = {c.entry: c.name for c in self.story.calls.values() if c.entry not in self.open}
        for step in self._translation.tell(event):
            match step:
                # Our own confirmation, met again. It must not use up the permission for a rerun.
                case ev.ToolStarted() if step.id in self.open and self.open[step.id].started_at:
                    pass
                # It was stopped, settled or denied here, and another client or the server went on.
                case ev.ToolEnded(result=result) if step.id in closed and _has_run(result):
                    output = excerpt(result.output, QUOTED_CHARACTERS)
                    words = f"The session shows that {closed[step.id]} ran to its end: {output}"
                    self._turn.report(ev.Noted(text=words, level="warning"))
                case _:
                    self.apply([step])

    def _move(self, name: str) -> None:
        if self._tree is None or self.is_handed_on:
            return
        expected, self.expected = self.expected, None
        if expected and expected != name and expected in self._tree.agents:
            words = f"ADK gave the message to {name}: it lets no conversation rest with {expected}."
            self._turn.report(ev.Noted(text=words, level="warning"))
        member = tree.member_id(self._tree, root_of(self._member), name)
        if member and member != self._member:
            self._turn.moved_to(member)
            self._member = member
            self.keep(member=member)


def _has_run(result: ToolResult) -> bool:
    return result.outcome in ("ok", "error") and not result.by_operator
