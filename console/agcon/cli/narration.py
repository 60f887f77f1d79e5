"""A conversation's records as lines of text, each thing once however often it arrives."""

import sys
from dataclasses import dataclass

from agcon.cli.items import item_as_block
from agcon.cli.terminal import paint, style_of
from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.text import as_a_terminal_leaves_it, excerpt, inert, one_line, settled_length

RESULT_CHARACTERS, RESULT_LINES = 600, 6
BLOCKS_KEPT, ANSWER_CHARACTERS = 1_000, 2_000

_STEPS = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}
_IN_THE_SUMMARY = (ev.ItemOpened, ev.ExecutionEnded, ev.ExecutionLost)


@dataclass
class _Block:
    agent: str
    received: int = 0


class Narrator:
    def __init__(self, *, before_summary: bool = False) -> None:
        """Before a summary, it leaves out what that will say, and what the operator just typed."""
        self.in_mid_line = self.has_spoken = False
        self._before_summary = before_summary
        self._blocks: dict[EntryId, _Block] = {}
        self._open: EntryId | None = None
        self._held = ""
        """The start of a control sequence, or of CR LF, whose end is still to come."""
        self._latest = ""

    def tell(self, record: ev.Record, *, stored: bool) -> None:
        match event := record.event:
            case ev.TextStarted(channel="text"):
                self._blocks.setdefault(event.id, _Block(record.agent))
                if len(self._blocks) > BLOCKS_KEPT:
                    del self._blocks[next(iter(self._blocks))]
                self._text(event.id, 0, event.text)
            case ev.TextAppended() if event.id in self._blocks:
                self._text(event.id, event.offset, event.text)
            case ev.MessageDelivered(origin="operator") if self._before_summary:
                pass
            case _ if self._before_summary and isinstance(event, _IN_THE_SUMMARY):
                pass
            case _ if stored and (line := _line(event)):
                self.end_text()
                print(line)
                self.has_spoken = True

    def has_told(self, answer: str) -> bool:
        ending = "".join(answer.split())[-ANSWER_CHARACTERS:]
        return self._latest.endswith(ending)

    def end_text(self) -> None:
        self._write(self._held)
        self.end_line()
        self._open, self._held = None, ""

    def end_line(self) -> None:
        if self.in_mid_line:
            self._write("\n")

    def _text(self, name: EntryId, offset: int, text: str) -> None:
        block = self._blocks[name]
        if offset > block.received or not (fresh := text[block.received - offset :]):
            return
        if self._open != name:
            self.end_text()
            print(paint(f"{one_line(block.agent)}:", "cyan"), end=" ")
            self._open, self.in_mid_line, self.has_spoken = name, True, True
        block.received += len(fresh)
        self._latest = (self._latest + "".join(fresh.split()))[-ANSWER_CHARACTERS:]
        whole = self._held + fresh
        end = settled_length(whole)
        self._held = whole[end:]
        self._write(whole[:end])

    def _write(self, text: str) -> None:
        if shown := inert(text):
            sys.stdout.write(shown)
            self.in_mid_line = not shown.endswith("\n")


def _line(event: ev.Event) -> str | None:
    match event:
        case ev.MessageDelivered():
            who = "you:" if event.origin == "operator" else "note:"
            return f"{paint(who, 'bold')} {inert(event.text)}"
        case ev.ToolProposed(call=call):
            return f"> {paint(one_line(call.name), 'bold')} {one_line(call.title)}".rstrip()
        case ev.ToolEnded(result=result):
            outcome = paint(f"{result.outcome}:", style_of(result.outcome) or "yellow")
            return f"< {outcome} {_output(result.output)}".rstrip()
        case ev.PlanUpdated():
            return "\n".join(f"{_STEPS[one.status]} {one_line(one.text)}" for one in event.steps)
        case ev.ItemOpened():
            return item_as_block(event.item.model_dump(mode="json"))
        case ev.ItemSettled():
            return paint(f"[{event.decision.action}]", "dim")
        case ev.ItemExpired():
            return paint(f"[expired: {one_line(event.reason)}]", "yellow")
        case ev.HandedOff():
            return paint(f"[handed off to {one_line(event.target)}]", "dim")
        case ev.Noted():
            warning = event.level == "warning"
            return paint(f"[{one_line(event.text, 500)}]", "yellow" if warning else "dim")
        case ev.ExecutionEnded() | ev.ExecutionLost():
            return paint(f"[{event.state}]", style_of(event.state))
    return None


def _output(output: str) -> str:
    text = as_a_terminal_leaves_it(excerpt(output, RESULT_CHARACTERS)).rstrip()
    if not sys.stdout.isatty():
        return text
    if len(lines := text.split("\n")) > RESULT_LINES:
        lines[RESULT_LINES // 2 : -(RESULT_LINES // 2 - 1)] = ["…"]
    return paint("\n  ".join(lines), "dim")
