"""One scenario's view: the operator's actions, the model's script, and what came of them."""

import contextlib
import json
import secrets
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import psutil
import pytest

from agcon.sdk import (
    AgconError,
    AgentId,
    Capabilities,
    ConflictError,
    ConversationId,
    Decision,
    Item,
    SettingsError,
    Summary,
    Tokens,
    commands,
    entries,
    events,
    results,
)
from agcon_conformance.server import ModelServer
from agcon_conformance.stage import Stage
from agcon_conformance.steps import TOKENS, Call, Gate, Part
from agcon_conformance.waiting import is_alive, until

AGENT, PEER = AgentId("subject"), AgentId("peer")
ENDED = ("completed", "failed", "cancelled")


class Trial:
    """It has one conversation, a workspace of its own, and fresh settings."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.subject, self.model = stage, stage.subject, stage.model
        self.workspace = Path(tempfile.mkdtemp(prefix="work-", dir=stage.folder))
        self._effects = self.workspace / "effects"
        self._long = ["sleep", f"600.{secrets.randbelow(10**9)}"]
        self._id: ConversationId | None = None
        self.model.reset()
        stage.peer_model.reset()
        self.configure()
        listed = stage.call(commands.ListAgents()).agents
        (info,) = (one for one in listed if one.id == AGENT)
        assert info.ready, info.problem
        self.can: Capabilities = info.capabilities

    # Settings and script

    def configure(self, approval: Literal["ask", "auto"] = "auto", **keys: Any) -> None:
        """The subject's agent with these keys, and a built-in peer with a model of its own."""
        peer = {"runtime": "builtin", "model": "openai-compatible:peer", "approval": "auto"}
        self.stage.configure(
            {
                AGENT: self.stage.table | {"approval": approval} | keys,
                PEER: peer | {"base_url": self.stage.peer_model.url},
            }
        )

    def say(self, *parts: Part, tokens: Tokens = TOKENS) -> None:
        self.model.script(self.subject.reply(parts, tokens))

    def command(self, effect: str) -> str:
        """Adds a line to `effects`, and prints words that the command itself does not hold."""
        return f"echo {effect} >> {shlex.quote(str(self._effects))}; printf 'did-%s' {effect}"

    def effect(self, name: str) -> Call:
        return self.subject.shell(self.command(name))

    def endless_effect(self, name: str) -> Call:
        return self.subject.shell(f"{self.command(name)}; {shlex.join(self._long)}")

    # The operator

    @property
    def id(self) -> ConversationId:
        assert self._id, "No conversation has been started."
        return self._id

    def start(self, text: str, agent: AgentId = AGENT) -> None:
        workspace = None if self.can.private_workspace else str(self.workspace)
        self._id = self.stage.call(commands.Start(text=text, agent=agent, workspace=workspace)).id

    def run(self, text: str, agent: AgentId = AGENT) -> Summary:
        self.start(text, agent)
        return self.rest()

    def send(self, text: str) -> None:
        self.stage.call(commands.Send(conversation=self.id, text=text))

    def stop(self) -> None:
        self.stage.call(commands.Stop(conversation=self.id))

    def answer(self, item: Item, decision: Decision) -> None:
        self.stage.call(commands.Answer(item=item.id, decision=decision))

    def go_on(self, item: Item, decision: Decision, *, at_risk: str | None = None) -> None:
        """Settle a broken turn's last item. `at_risk` is an effect that the runtime may repeat."""
        named = None if self.can.hides_calls else at_risk
        if force := bool(named) or self.show().state == "unknown":
            asked = len(self.model.requests)
            with pytest.raises(ConflictError, match="--force") as refusal:
                self.answer(item, decision)
            if named:
                assert f"echo {named}" in str(refusal.value), "It has to say what may run again."
            assert len(self.model.requests) == asked
        self.answer(item, decision.model_copy(update={"force": force}))

    def show(self) -> Summary:
        summary: Summary = self.stage.call(commands.Show(conversation=self.id))
        return summary

    def rest(self) -> Summary:
        """Wait until the execution has ended or needs the operator."""
        try:
            summary: Summary = self.stage.call(commands.Wait(conversation=self.id))
        except TimeoutError:
            raise AssertionError(f"It never came to rest: {self.show()}") from None
        return summary

    def until(self, condition: Callable[[], object], what: str) -> None:
        until(condition, what)

    def reach(self, gate: Gate) -> None:
        self._while_running(gate.reached.is_set, "the model's reply to be under way")

    def reach_endless_command(self) -> None:
        self._while_running(self.endless_commands, "the command to start")

    # What came of it

    @property
    def effects(self) -> list[str]:
        return self._effects.read_text().split() if self._effects.exists() else []

    def endless_commands(self) -> list[psutil.Process]:
        """Found by their arguments, because a sandbox may give them other pids than we see."""
        found = psutil.process_iter(["cmdline"])
        return [one for one in found if one.info["cmdline"] == self._long and is_alive(one)]

    def heard(self, text: str, model: ModelServer | None = None) -> int:
        """How often the latest request to the model holds the text."""
        requests = (model or self.model).requests
        assert requests, "The model was never called."
        return json.dumps(requests[-1]).count(text)

    def texts(self) -> list[str]:
        return [block.text for block in self.blocks()]

    def blocks(self) -> list[entries.TextEntry]:
        blocks = [e for e in self._timeline() if isinstance(e, entries.TextEntry)]
        return [block for block in blocks if block.channel == "text" and block.text]

    def outcomes(self) -> list[str | None]:
        return [tool.result.outcome if tool.result else None for tool in self.tools()]

    def tools(self) -> list[entries.ToolEntry]:
        return [entry for entry in self._timeline() if isinstance(entry, entries.ToolEntry)]

    def warnings(self) -> list[str]:
        marks = [e.event for e in self._timeline() if isinstance(e, entries.MarkEntry)]
        return [m.text for m in marks if isinstance(m, events.Noted) and m.level == "warning"]

    def expect_outcomes(self, *outcomes: str) -> None:
        assert self.outcomes() == ([] if self.can.hides_calls else list(outcomes))

    def expect_answer(self, answer: str) -> Summary:
        done = self.rest()
        assert (done.state, done.error, done.inbox) == ("completed", None, ())
        assert done.answer == answer
        return done

    def expect_item(self, kind: str, state: str = "waiting") -> Item:
        now = self.rest()
        assert (now.state, [item.kind for item in now.inbox]) == (state, [kind]), now.error
        return now.inbox[0]

    def expect_refusal(self, key: str, **keys: Any) -> None:
        """These settings are refused by the name of `key`, before the model hears anything."""
        self.configure(**keys)
        with pytest.raises(SettingsError, match=key):
            self.start("Go.")
        assert not self.model.requests

    def close(self) -> None:
        """Leave the host to the next scenario, with nothing in progress."""
        self.configure()
        if self._id and self.show().state not in ENDED:
            with contextlib.suppress(AgconError):
                self.stop()
        self.end_endless_commands()

    def end_endless_commands(self) -> None:
        for process in self.endless_commands():
            with contextlib.suppress(psutil.Error):
                process.kill()

    def _timeline(self) -> tuple[entries.Entry, ...]:
        page: results.Page = self.stage.call(commands.ReadPage(conversation=self.id))
        return page.entries

    def _while_running(self, condition: Callable[[], object], what: str) -> None:
        self.until(lambda: condition() or self.show().at_rest, what)
        assert condition(), f"It came to rest while waiting for {what}: {self.show()}"
