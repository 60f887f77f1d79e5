"""The snapshot in force, what the log says of its calls, and committing the two together."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from agcon.runtimes.guest.inside.turn import Json, Turn, UnfitError, ended, noted
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.context import Context
from agcon.runtimes.openai_agents.inside.snapshot import OWN, Call, Snapshot, key_of

NO_RESULT = {"outcome": "cancelled", "output": "Not run."}


class Journal:
    def __init__(self, turn: Turn, params: Json, context: Context) -> None:
        self._turn, self._context = turn, context
        self._folder = Path(params["folder"])
        self._results: dict[str, Json] = params["results"]
        self._edits: dict[str, Json] = params["edits"]
        self._open: dict[str, Json] = {one["id"]: one for one in turn.assignment["open_calls"]}
        self._writing = asyncio.Lock()
        self.snapshot = self._read((turn.assignment["checkpoint"] or {}).get("file"))

    def call(self, scope: str, call_id: str) -> Call | None:
        return self.snapshot.calls.get(key_of(scope, call_id))

    def result(self, call: Call) -> Json | None:
        return self._results.get(call.entry)

    def output(self, call: Call) -> Json | None:
        """The tool's own; or else what the operator, or the host, has put in its place."""
        if call.output or (result := self.result(call)) is None:
            return call.output
        return items.output_for(call.raw, result["output"], ok=result["outcome"] == "ok")

    def is_cleared(self, call: Call) -> bool:
        """One that has started and is still open is read-only, or the host would have asked."""
        known = self._open.get(call.entry, {})
        return bool(known.get("cleared") or known.get("started_at"))

    def open_calls(self) -> Iterator[Call]:
        calls = list(self.snapshot.calls.values())
        return (call for call in calls if call.entry and self.result(call) is None)

    def end(self, call: Call, outcome: str, text: str, output: Json | None = None) -> Json:
        """The event, for the caller to commit."""
        call.output, self._results[call.entry] = output, {"outcome": outcome, "output": text}
        return ended(call.entry, outcome, text)

    def apply_edits(self) -> list[Json]:
        """Put the operator's arguments into the replies, so that guardrails see what will run."""
        events = []
        for call in self.open_calls():
            given = self._edits.get(call.entry)
            if given is None or given == items.arguments_of(call.raw):
                continue
            if edited := items.with_arguments(call.raw, given):
                for reply in (one for many in self.snapshot.replies.values() for one in many):
                    reply[:] = [edited if item == call.raw else item for item in reply]
                call.raw = edited
            else:
                events.append(self.end(call, "error", "Not run: its arguments cannot be edited."))
        return events

    def close_step(self) -> None:
        """Move the reply into the history, with a result for each of its calls."""
        reply = self.snapshot.reply or []
        answered = {items.call_id(item) for item in reply if items.is_output(item)}
        outputs = []
        for item in reply:
            if items.is_call(item) and items.call_id(item) not in answered:
                call = self.call(OWN, items.call_id(item))
                lacking = items.output_for(item, NO_RESULT["output"], ok=False)
                outputs.append((call and self.output(call)) or lacking)
        self.snapshot.items += [*map(items.replayable, reply), *outputs]
        self.forget_step()

    def forget_step(self) -> None:
        self.snapshot.replies, self.snapshot.calls = {}, {}

    def hear(self, messages: list[Json]) -> None:
        snapshot = self.snapshot
        if snapshot.refused and snapshot.unchecked is not None:
            del snapshot.items[snapshot.unchecked :]
            self._turn.report(noted("What the guardrail refused is left out of the history."))
        snapshot.refused = False
        if snapshot.unchecked is None:
            snapshot.unchecked = len(snapshot.items)
        snapshot.items += [items.user_message(message["text"]) for message in messages]
        snapshot.heard = messages[-1]["id"]

    async def commit(self, *events: Json) -> None:
        """With no `await` between changing the snapshot and calling this, they go together."""
        self.snapshot.context, warnings = self._context.changes()
        name, text, checkpoint = self.snapshot.filed()
        await asyncio.shield(self._store(name, text, [*events, *warnings], checkpoint))

    async def _store(self, name: str, text: str, events: list[Json], checkpoint: Json) -> None:
        async with self._writing:
            # Not on a thread: the user's tools may have taken them all.
            self._write(name, text)
            await self._turn.record(*events, {"type": "checkpointed", "data": checkpoint})
            for file in self._folder.iterdir():
                if file.name != name:
                    file.unlink(missing_ok=True)

    def _write(self, name: str, text: str) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self._folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _read(self, name: str | None) -> Snapshot:
        try:
            return Snapshot.parse((self._folder / name).read_text("utf-8")) if name else Snapshot()
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise UnfitError(
                f"The agent's history in {self._folder} cannot be read ({error}). "
                "Fork the conversation to go on from a brief."
            ) from None
