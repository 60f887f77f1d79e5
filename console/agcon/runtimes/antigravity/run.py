"""The host's side of one run: what the worker says becomes events, and how it ends an outcome."""

from typing import Any

from agcon.model import events as ev
from agcon.model.base import AgentId, EntryId, JsonObject, new_entry_id
from agcon.model.execution import OpenCall
from agcon.model.text import one_line
from agcon.model.values import ToolCall
from agcon.runtimes.antigravity import catalog, wire
from agcon.runtimes.antigravity.calls import Calls
from agcon.runtimes.antigravity.mail import Mail
from agcon.runtimes.interface import (
    Completed,
    Failed,
    HandOff,
    Lost,
    Outcome,
    Paused,
    Question,
    Turn,
)
from agcon.runtimes.refusals import WORDS_CHARACTERS
from agcon.runtimes.relay import Meter
from agcon.runtimes.tools import lending

CORRECTIONS = 3
"""How often in a row a model is told that its tool call was not valid."""
_INVALID_CALL = "invalid tool call"
_CRASHED = "Harness process exited"


class Run:
    def __init__(self, turn: Turn, meter: Meter, calls: Calls, mail: Mail) -> None:
        self.moves: list[OpenCall] = []
        """Calls to `handoff` and `delegate`. The run ends before its next model call."""
        self.said_nothing = False
        self._turn, self._meter, self._calls, self._mail = turn, meter, calls, mail
        self._blocks: dict[tuple[int, str], tuple[EntryId, EntryId | None]] = {}
        self._texts: dict[int, str] = {}
        self._acted_at = -1
        self._corrections = 0

    def hear(self, method: str, params: Any) -> None:
        self._turn.pulse()
        match method:
            case "said":
                self._say(wire.Said.model_validate(params))
            case "acted":
                self._acted_at = max(self._acted_at, int(params["index"]))
            case "heard":
                self._mail.echoed()
            case "compacted":
                self._turn.report(ev.Noted(text="Antigravity has compacted its history."))

    async def answer(self, method: str, params: Any) -> JsonObject:
        match method:
            case "before_tool":
                asked = wire.BeforeTool.model_validate(params)
                verdict = await self._calls.before(asked, self._meter.call)
                return verdict | {"message": None if "allow" in verdict else await self._steering()}
            case "after_tool":
                self._corrections = 0
                note = await self._calls.after(wire.AfterTool.model_validate(params))
                return {"message": await self._steering(note)}
            case "question":
                return {"text": await self._question(wire.Asked.model_validate(params))}
            case "tool":
                return await self._lend(wire.LentCall.model_validate(params))
        error = wire.Rest.model_validate(params).error
        await self._meter.settled()
        if outcome := await self._ending(error):
            return outcome.model_dump(mode="json")
        return {"prompt": await self._mail.more(f"That was not carried out: {error}")}

    def _say(self, said: wire.Said) -> None:
        place = said.index, said.channel
        block, call = self._blocks.setdefault(place, (new_entry_id(), self._meter.call))
        self._turn.write(block, said.channel, said.text, call)
        if said.channel == "text":
            self._texts[said.index] = self._texts.get(said.index, "") + said.text

    async def _steering(self, note: str | None = None) -> str | None:
        """Once the conversation is to move, messages wait for whoever has it next."""
        return None if self.moves and not note else await self._mail.more(note)

    async def _question(self, asked: wire.Asked) -> str:
        options = {str(number): text for number, text in enumerate(asked.options, 1)}
        lines = [asked.text, *(f"{number}. {text}" for number, text in options.items())]
        reply = (await self._turn.ask(Question(text="\n".join(lines)))).text or ""
        return options.get(reply.strip(), reply)

    async def _lend(self, asked: wire.LentCall) -> JsonObject:
        job = self._turn.assignment
        if lending.spec_of(job, asked.name):
            call = self._meter.call
            result = await lending.lend(self._turn, asked.name, asked.arguments, model_call=call)
            return {"ok": result.outcome == "ok", "output": result.output}
        targets = [target.id for target in job.targets]
        if asked.arguments.get("target") not in targets:
            return {"ok": False, "output": f"Choose one of these targets: {', '.join(targets)}."}
        proposed = ToolCall(
            name=asked.name,
            arguments=asked.arguments,
            title=catalog.title_of(asked.arguments),
            model_call=self._meter.call,
            read_only=True,
            owned=True,
        )
        self.moves.append(move := OpenCall(id=new_entry_id(), call=proposed))
        self._mail.expect(move.id)
        await self._turn.record(ev.ToolProposed(id=move.id, call=proposed))
        return {"ok": True, "output": "Requested. Its result will follow in a message."}

    async def _ending(self, error: str | None) -> Outcome | None:
        """None if the model is to be told of its mistake."""
        words = one_line(error or "", WORDS_CHARACTERS)
        if _CRASHED in words:
            return Lost(reason=f"Antigravity's agent binary died. {one_line(words, 300)}")
        if self.moves:
            return await move_on(self._turn, self.moves)
        if self.said_nothing:  # After results, some models have nothing to add.
            acted = self._acted_at >= 0
            return (
                Completed(answer=None) if acted else Failed(message="The model's reply was empty.")
            )
        if self._meter.paused:
            return Paused()
        if self._meter.failure:
            return self._meter.failure
        if not error:
            last = max(self._texts, default=-1)
            return Completed(answer=self._texts[last] if last > self._acted_at else None)
        if _INVALID_CALL in words and self._corrections < CORRECTIONS:
            self._corrections += 1
            return None
        return Failed(message=f"Antigravity failed: {words}")


async def move_on(turn: Turn, moves: list[OpenCall]) -> Paused | HandOff:
    """Children are waited for before the conversation moves."""
    children = [move for move in moves if move.call.name == "delegate"]
    for move in children or moves[:1]:
        given = move.call.arguments
        target = AgentId(str(given["target"]))
        if not children:
            return HandOff(target=target, note=str(given.get("note", "")), call=move.id)
        await turn.delegate(move.id, target, str(given.get("task", "")))
    return Paused()
