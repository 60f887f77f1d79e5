"""The two checkpoints of each step: before its model call, and with the reply."""

import asyncio
import dataclasses
from collections.abc import Collection, Sequence
from typing import Any

from agcon.runtimes.guest.inside.turn import Json, Turn, ended, new_entry, proposed
from agcon.runtimes.openai_agents.inside import items
from agcon.runtimes.openai_agents.inside.flow import AGAIN, Flow
from agcon.runtimes.openai_agents.inside.handoffs import Handoffs
from agcon.runtimes.openai_agents.inside.journal import NO_RESULT, Journal
from agcon.runtimes.openai_agents.inside.snapshot import OWN, Call, key_of


class Steps:
    def __init__(
        self,
        turn: Turn,
        journal: Journal,
        flow: Flow,
        handoffs: Handoffs,
        read_only: Collection[str],
        unheard: list[Json],
    ) -> None:
        self._turn, self._journal, self._flow, self._handoffs = turn, journal, flow, handoffs
        self._read_only, self._unheard = read_only, unheard
        self._admitting = asyncio.Lock()
        self._refused = False

    async def begin(self, agent: Any, history: list[Json] | str, settings: Any) -> Any:
        """The last step is over, and `history` is what came of it. Returns the settings to use."""
        journal, snapshot = self._journal, self._journal.snapshot
        await self._flow.grant_wishes()
        self._unheard += await self._turn.take_messages()
        member = self._handoffs.graph.of(agent)
        history = [items.user_message(history)] if isinstance(history, str) else history
        events = self.leftovers(history)
        # The SDK stops forcing a tool once it has been used, but remembers that for one run only.
        spent = snapshot.tool_choice_spent and snapshot.agent == member.id
        if agent.model_settings.tool_choice is not None and settings.tool_choice is None:
            spent = True
        snapshot.agent, snapshot.fingerprint = member.id, member.fingerprint
        snapshot.items, snapshot.tool_choice_spent = list(history), spent
        snapshot.unchecked, snapshot.refused = None, False
        journal.forget_step()
        self._handoffs.step_is_new()
        if steered := bool(self._unheard):
            journal.hear(self._unheard)
            self._unheard.clear()
        await journal.commit(*events)
        await self._handoffs.require_holder(member)
        if steered:  # As input of the SDK's own, they meet its guardrails and filters.
            await self._flow.halt(AGAIN)
        return dataclasses.replace(settings, tool_choice=None) if spent else settings

    async def admit(self, model: str) -> str | None:
        """One at a time, or calls that meet one cap together would each open an item."""
        async with self._admitting:
            call = None if self._refused else await self._turn.begin_model_call(model)
            self._refused = call is None
            return call

    async def replied(
        self, agent: Any, scope: str, speaker: str, reply: list[Json], ending: Json
    ) -> None:
        snapshot, events = self._journal.snapshot, [ending]
        snapshot.replies.setdefault(speaker, []).append(reply)
        answered = {items.call_id(item): item for item in reply if items.is_output(item)}
        agent_tools = {one.name for one in agent.tools if getattr(one, "_is_agent_tool", False)}
        for item in reply:
            key, entry = key_of(scope, items.call_id(item)), new_entry()
            if items.is_call(item) and items.call_id(item) not in answered:
                if key in snapshot.calls:
                    continue
                call = snapshot.calls[key] = Call(entry, item)
                moves = scope == OWN and self._handoffs.bind(call)
                # What an agent does as a tool is on record call by call, so it is safe to rerun.
                safe = moves or items.name_of(item) in {*self._read_only, *agent_tools}
                facts = {"model_call": ending["id"], "read_only": safe, "owned": True}
                events.append(proposed(entry, **items.tool_call(item), **facts))
            elif str(item.get("type")).endswith("_call"):  # The provider has run it.
                output = items.text_of(answered.get(items.call_id(item), item))
                bad = item.get("error") or item.get("status") == "failed"
                events.append(proposed(entry, **items.tool_call(item), model_call=ending["id"]))
                events.append(ended(entry, "error" if bad else "ok", output))
        await self._journal.commit(*events)

    def leftovers(self, history: Sequence[Json] = ()) -> list[Json]:
        """End the calls that the SDK has answered itself, such as one to an unknown tool."""
        outputs = {items.call_id(item): item for item in history if items.is_output(item)}
        events = []
        for call in self._journal.open_calls():
            if output := outputs.get(items.call_id(call.raw)):
                outcome = "ok" if output.get("approve") else "error"
                events.append(self._journal.end(call, outcome, items.text_of(output), output))
            else:
                events.append(self._journal.end(call, NO_RESULT["outcome"], NO_RESULT["output"]))
        return events
