"""Telling another program's history as agcon's events. A pure fold, one line at a time."""

import datetime as dt
import hashlib
import json
from abc import ABC, abstractmethod
from decimal import Decimal
from typing import Any

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.elsewhere import Damage
from agcon.model.text import one_line
from agcon.model.usage import Tokens
from agcon.model.values import Channel, Ending, ToolCall, ToolResult
from agcon.runtimes.elsewhere import Happening

DAMAGE_KEPT = 20
TITLE_CHARACTERS = 120

_NO_RESULT = ToolResult(outcome="unknown", output="Outcome unknown: the history has no result.")


class Story(ABC):
    """A subclass reads one program's records, and says what happened through these methods."""

    def __init__(self) -> None:
        self.title = ""
        self.directory: str | None = None
        self.began_at: float | None = None
        self.hidden = False
        """It is agcon's own, or a part of another conversation."""
        self.skimmed = False
        """Only its title and how it stands are wanted, so most events are not made."""
        self.damage: list[Damage] = []
        self.damaged = 0
        self.ends_damaged = False
        self.steps = 0
        """How many records have told where a turn stands."""
        self.at = 0.0
        self.last_said: EntryId | None = None
        """The latest entry that the model sees."""
        self._happenings: list[Happening] = []
        self._turn: ev.LastTurn | None = None
        self._open: dict[str, ev.ToolProposed] = {}
        self._asked_at = 0.0
        self._seed = hashlib.blake2b(digest_size=6)

    @abstractmethod
    def read(self, record: dict[str, Any]) -> None:
        """Pass over a kind that is unknown. Raise `ValueError` for one that is malformed."""

    @property
    def turn(self) -> ev.LastTurn | None:
        return self._turn and self._turn.model_copy(update={"calls": tuple(self._open.values())})

    @property
    def in_mid_turn(self) -> bool:
        return self._turn is not None and self._turn.ending is None

    def take(self) -> list[Happening]:
        taken, self._happenings = self._happenings, []
        return taken

    def feed(self, line: bytes, file: str, number: int | None, offset: int) -> None:
        if not line.strip():
            return
        # Ids come from the content, so they survive a copy or a move of the file.
        self._seed = hashlib.blake2b(line.strip(), digest_size=6)
        try:
            record = json.loads(line.decode(errors="replace"))
            if not isinstance(record, dict):
                raise ValueError
            self.at = moment(record.get("timestamp")) or self.at
            self.read(record)
            self.ends_damaged = False
        except (ValueError, RecursionError) as error:
            problem = "not JSON, or cut short"
            if not isinstance(error, json.JSONDecodeError):
                problem = "not in the form of such a record"
            damage = Damage(file=file, line=number, offset=offset, problem=problem)
            self.damage += [damage] * (self.damaged < DAMAGE_KEPT)
            self.damaged, self.ends_damaged = self.damaged + 1, True
            self.tell(note_of(damage))

    # What a subclass tells

    def begin(self) -> None:
        """A turn that is still open had lost its process, and was taken up again."""
        if self.in_mid_turn:
            self.end("failed", error="The history has no end for this turn.")
        self._turn, self._asked_at = ev.LastTurn(id=self.new_id()), self.at
        self.tell(ev.ExecutionStarted(id=self._turn.id))

    def end(self, ending: Ending, answer: str | None = None, error: str | None = None) -> None:
        turn = self.working()
        self.give_up_calls()
        self._turn = ev.LastTurn(id=turn.id, ending=ending, answer=answer, error=error)
        self.tell(ev.ExecutionEnded(id=turn.id, state=ending, answer=answer, error=error))

    def asked(self, text: str) -> None:
        self.working()
        self.title = self.title or one_line(text, TITLE_CHARACTERS)
        self.aside(text, by_operator=True)

    def aside(self, text: str, *, by_operator: bool = False) -> None:
        """Words for the model, which by themselves begin no turn."""
        self.last_said, self._asked_at = self.new_id(), self.at
        event = ev.MessageDelivered(
            id=self.last_said, text=text, origin="operator" if by_operator else "note"
        )
        self.tell(event)

    def said(self, text: str, channel: Channel = "text") -> None:
        if text.strip():
            self.working()
            self.last_said = self.new_id()
            if not self.skimmed:
                self.tell(ev.TextStarted(id=self.last_said, channel=channel, text=text))

    def spent(self, model: str, tokens: Tokens | None, cost: Decimal | None = None) -> None:
        """Histories keep only the end of a model call. It began with the last input."""
        if self.skimmed:
            return
        start = ev.ModelCallStarted(id=self.new_id(), model=one_line(model))
        self.tell(start, self._asked_at)
        self.tell(ev.ModelCallEnded(id=start.id, tokens=tokens, cost=cost))

    def called(self, name: str, call: ToolCall) -> None:
        """`name` is the id by which the history knows the call."""
        self.working()
        self.returned(name, _NO_RESULT)
        self.last_said = self.new_id()
        call = call.model_copy(update={"provider_id": name})
        self._open[name] = proposed = ev.ToolProposed(id=self.last_said, call=call)
        if not self.skimmed:
            self.tell(proposed)
            self.tell(ev.ToolStarted(id=proposed.id))

    def open_call(self, name: str) -> ToolCall | None:
        return self._open[name].call if name in self._open else None

    def returned(self, name: str, result: ToolResult) -> None:
        if (proposed := self._open.pop(name, None)) and not self.skimmed:
            self._asked_at = self.at
            self.tell(ev.ToolEnded(id=proposed.id, result=result))

    def give_up_calls(self) -> bool:
        """Whether any was still open."""
        names = list(self._open)
        for name in names:
            self.returned(name, _NO_RESULT)
        return bool(names)

    def note(self, text: str) -> None:
        self.tell(ev.Noted(id=self.new_id(), text=text))

    def working(self) -> ev.LastTurn:
        self.steps += 1
        if not self.in_mid_turn:
            self.begin()
        assert self._turn
        return self._turn

    def tell(self, event: ev.Event, at: float = 0) -> None:
        execution = self._turn.id if self._turn else None
        self._happenings.append(Happening(at or self.at, execution, event))

    def new_id(self) -> EntryId:
        self._seed.update(b"+")
        return EntryId(f"e{self._seed.hexdigest()}")


def note_of(damage: Damage) -> ev.Noted:
    place = f"{damage.file}:{damage.offset}".encode(errors="replace")
    return ev.Noted(
        id=EntryId(f"d{hashlib.blake2b(place, digest_size=6).hexdigest()}"),
        text=f"A damaged record is left out. {damage.in_words()}.",
        level="warning",
    )


def moment(stamp: object) -> float | None:
    try:
        seconds = dt.datetime.fromisoformat(stamp).timestamp() if isinstance(stamp, str) else 0
    except (ValueError, OverflowError, OSError):
        return None
    return seconds if 0 < seconds < 2**33 else None
