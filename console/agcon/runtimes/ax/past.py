"""The rows of one conversation in AX's log, told as agcon's events."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agcon.model import events as ev
from agcon.runtimes.ax import translation as t
from agcon.runtimes.ax.checkpoint import Question
from agcon.runtimes.ax.log import Row
from agcon.runtimes.ax.wire import Step
from agcon.runtimes.elsewhere.story import Story


class AxStory(Story):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.number = 0
        self.harness = ""
        self.pending = False
        self._path = path
        self._asked: list[str] = []
        self._closing_words: list[str] = []

    @property
    def turn(self) -> ev.LastTurn | None:
        """While AX waits for an answer, its open calls are held, as in a run."""
        turn = super().turn
        if turn is None or self.pending or not self._asked:
            return turn
        held = (
            ev.ToolProposed(id=one.id, call=one.call.model_copy(update={"owned": True}))
            for one in turn.calls
        )
        return turn.model_copy(update={"calls": tuple(held)})

    @property
    def questions(self) -> tuple[Question, ...]:
        calls = {one.call.provider_id: one.id for one in (self.turn.calls if self.turn else ())}
        return tuple(Question(id=name, call=calls[name]) for name in self._asked if name in calls)

    def take_rows(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.number, self.pending = row.number, True
            self.feed(row.payload.strip() or b"?", f"{self._path}, step {row.number}", None, 0)

    def read(self, record: dict[str, Any]) -> None:
        step = Step.model_validate(record)
        self.harness = step.harness_id or self.harness
        for message in step.messages:
            self._take(t.meaning_of(message))
        self.pending = not step.completes
        if step.completes and self.in_mid_turn and not self.questions:
            self.end("completed", "\n\n".join(self._closing_words) or None)

    def _take(self, meaning: t.Meaning) -> None:
        if isinstance(meaning, t.Called | t.Returned | t.Prompted):
            self._closing_words = []
        match meaning:
            case t.Prompted():
                self._asked.clear()
                self.asked(meaning.text)
            case t.Said():
                self.said(*meaning)
                if meaning.channel == "text" and meaning.text.strip():
                    self._closing_words.append(meaning.text)
            case t.Attached():
                self.note(f"The agent sent a file ({meaning.media_type}), which is in AX's log.")
            case t.Called():
                self.called(meaning.id or meaning.call.name, meaning.call)
            case t.Returned():
                self.returned(meaning.id or meaning.name, meaning.result)
            case t.Asked():
                if self.open_call(meaning.id):
                    self.note(meaning.in_words())
                else:
                    self.called(meaning.id, meaning.call)
                self._asked += [meaning.id] * (meaning.id not in self._asked)
            case t.Answered():
                self._answered(meaning)
            case t.Unknown():
                self.note(meaning.text)

    def _answered(self, answer: t.Answered) -> None:
        self._asked = [name for name in self._asked if name != answer.id]
        self._closing_words = []
        if not answer.approved:
            self.returned(answer.id, t.DECLINED)
        elif (call := self.open_call(answer.id)) and call.name == t.CONFIRM:
            self.returned(answer.id, t.APPROVED)
