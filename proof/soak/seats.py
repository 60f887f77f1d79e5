"""The operators: each keeps one conversation going, on a new connection for every turn."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from agcon.sdk import AgentId, Client, ConversationId, Decision, Home, Summary, commands
from benchmark.terminal import UnfinishedError
from proof.soak.agent import ANSWER, BUSY

PLAYS = ("allow", "stop", "talk", "deny", "cut")
"""Tools that are allowed, a stop in a command, plain text, a denial, a stop in mid-reply."""


@dataclass
class Seat:
    home: Home
    number: int
    agent: AgentId
    workspace: Path
    conversation: ConversationId | None = None

    async def play(self, round_number: int) -> None:
        play = PLAYS[(round_number + self.number) % len(PLAYS)]
        text = f"round {round_number} seat {self.number} {play}"
        (self.workspace / BUSY).unlink(missing_ok=True)
        async with await Client.connect(self.home, start=False) as client:
            if self.conversation:
                await client.call(commands.Send(conversation=self.conversation, text=text))
            else:
                start = commands.Start(text=text, agent=self.agent, workspace=str(self.workspace))
                self.conversation = (await client.call(start)).id
            await client.call(commands.Follow(conversation=self.conversation))
            summary = await self._see_through(client, self.conversation, play)
        stopped = play in ("stop", "cut")
        expected = ("cancelled", None) if stopped else ("completed", ANSWER.strip())
        ending = (summary.state, None if stopped else (summary.answer or "").strip())
        if ending != expected or (self.workspace / "denied").exists():
            raise UnfinishedError(f"'{text}' on {self.agent} ended as {ending}: {summary.error}")

    async def leave(self, *, delete: bool) -> None:
        """The next turn begins a new conversation."""
        if self.conversation and delete:
            async with await Client.connect(self.home, start=False) as client:
                await client.call(commands.Delete(conversation=self.conversation))
        self.conversation = None

    async def _see_through(
        self, client: Client, conversation: ConversationId, play: str
    ) -> Summary:
        decision = Decision(action="deny" if play == "deny" else "allow")
        while True:
            if play in ("stop", "cut"):
                if (self.workspace / BUSY).exists():
                    await client.call(commands.Stop(conversation=conversation))
                    return await client.call(commands.Wait(conversation=conversation))
                await asyncio.sleep(0.2)
                summary = await client.call(commands.Show(conversation=conversation))
            else:
                summary = await client.call(commands.Wait(conversation=conversation))
            if summary.inbox and summary.inbox[0].kind == "approval":
                await client.call(commands.Answer(item=summary.inbox[0].id, decision=decision))
            elif summary.at_rest:
                return summary
