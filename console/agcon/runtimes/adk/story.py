"""A session's calls, and how it stands. A pure fold, since ADK keeps no status."""

from dataclasses import dataclass
from typing import Literal, cast

from agcon.model import events as ev
from agcon.model.base import EntryId, JsonObject
from agcon.model.text import one_line
from agcon.model.values import ToolCall, ToolOutcome, ToolResult
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.results import result_of
from agcon.runtimes.arguments import plain_json
from agcon.runtimes.refusals import WORDS_CHARACTERS
from agcon.runtimes.tools.lending import title_of

Events = list[ev.RuntimeEvent]
Standing = Literal["finished", "waiting", "failed", "aborted", "unknown"]
"""`unknown` is running or dead."""

NOT_RUN = "Not run. It was approved, but the server went on without running it."
_SKIPPED = "Outcome unknown: the server went on without a result, and did not run it again."
_OVERTAKEN = "A new message came before its result."
_SIGN_IN = "A tool asks for a sign-in, which agcon cannot give. Give it in another ADK client."


@dataclass
class Call:
    """One that the session has no result for."""

    entry: EntryId
    id: str
    tool: ToolCall
    author: str
    native: bool
    """ADK's own loop made it, and not Codex or pi under VeADK."""
    is_question: bool = False
    """A long-running tool, whose result a client supplies."""
    request: str | None = None
    """The id of the call that asks to confirm it."""
    hint: str = ""
    confirmed: bool | None = None
    tail: str = ""
    """The end of its output so far."""
    sealed: bool = False
    """ADK cancelled it and made up an error, so no resume runs it again."""

    @property
    def name(self) -> str:
        return one_line(f"{self.tool.name} {self.tool.title}")

    @property
    def waits(self) -> bool:
        return self.confirmed is None if self.request else self.is_question and not self.sealed

    @property
    def can_rerun(self) -> bool:
        return not self.sealed and (self.native or self.request is not None)


class Story:
    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}
        self.invocation = ""
        self.holder: str | None = None
        """The name of the agent that has the session."""
        self.answer: str | None = None
        self.error: str | None = None
        self._aborted = False
        self._concluded = True
        self._totalled = False
        self._hides_calls = False
        self._transferring = False
        self._made: dict[str, ToolCall] = {}

    @property
    def standing(self) -> Standing:
        if self.calls and all(call.waits for call in self.calls.values()):
            return "waiting"
        if self.error:
            return "failed"
        if self._aborted:
            return "aborted"
        # The store sorts by time, which puts VeADK's total ahead of the calls that it covers.
        return "finished" if (self._concluded or self._totalled) and not self.calls else "unknown"

    def feed(self, event: wire.Event, model_call: EntryId | None = None) -> Events:
        if event.is_unreadable:
            self._concluded = False
            words = "An event of the session cannot be read, and is left out."
            return [ev.Noted(id=event.entry(), text=words, level="warning")]
        if event.author == wire.USER:
            return self._from_user(event)
        if event.error_code == wire.ABORTED:
            self._abort(event)
            return []
        told = self._passed_over(event)
        if event.partial:
            self._concluded = self._concluded and not event.parts
            return told
        self._note_progress(event)
        for number, part in enumerate(event.parts):
            if part.function_call:
                told += self._called(event, part.function_call, number, model_call)
            elif part.function_response:
                told += self._returned(event, part.function_response, number)
        return told

    def resumed(self) -> None:
        self.answer, self.error = None, None
        self._aborted = self._concluded = self._totalled = False

    def _from_user(self, event: wire.Event) -> Events:
        if not event.parts:  # A change of state, a compaction or a rewind.
            return []
        self.resumed()
        self.invocation = event.invocation_id or ("" if event.is_prompt else self.invocation)
        if event.is_prompt:
            return [self._overtaken(call) for call in list(self.calls.values())]
        told: Events = []
        for reply in event.responses:
            asked = next((c for c in self.calls.values() if c.request == reply.id), None)
            if asked:
                asked.confirmed = _is_yes(reply.response)
                told += [ev.ToolStarted(id=asked.entry)] if asked.confirmed else []
            elif call := self.calls.pop(reply.id, None):
                result = result_of(reply.response).model_copy(update={"by_operator": True})
                told.append(ev.ToolEnded(id=call.entry, result=result))
        return told

    def _abort(self, event: wire.Event) -> None:
        if event.invocation_id == self.invocation:  # It can be stored after the next has begun.
            self._aborted = True
            for reply in event.responses:
                if call := self.calls.get(reply.id):
                    call.sealed = True

    def _note_progress(self, event: wire.Event) -> None:
        actions = event.actions
        self.invocation = event.invocation_id or self.invocation
        if event.error_code or event.error_message:
            words = ": ".join(filter(None, [event.error_code, event.error_message]))
            self.error, self._concluded = one_line(words, WORDS_CHARACTERS), False
        elif event.parts or event.is_model_reply or event.is_turn_total:
            self.error, self._aborted, self.holder = None, False, event.author
            self._transferring = bool(actions.transfer_to_agent)
            ends = actions.skip_summarization or actions.escalate
            goes_on = event.calls or (event.responses and not ends) or self._transferring
            only_thinks = all(part.thought for part in event.parts) and not event.finish_reason
            self._concluded = not (goes_on or only_thinks)
            if event.is_turn_total:
                self._totalled = self._hides_calls = True
                self.answer = event.texts[-1] if event.texts else None
            elif not self._totalled:
                self.answer = None if goes_on else "".join(event.texts) or None
        elif actions.end_of_agent:
            self._concluded = not self._transferring
        elif actions.agent_state is not None:
            self._concluded = False
        elif event.invocation_id == wire.HANDOFF:
            self.holder, self._concluded = event.author, True
        if actions.requested_auth_configs:
            self.error = _SIGN_IN
        if actions.transfer_to_agent:
            self.holder, self._totalled = actions.transfer_to_agent, False

    def _passed_over(self, event: wire.Event) -> Events:
        """The model speaks again, so a call of its own that is still open will get no result."""
        speaks = event.is_model_reply or event.is_turn_total or (self._hides_calls and event.texts)
        told: Events = []
        for call in [c for c in self.calls.values() if speaks and c.author == event.author]:
            if call.confirmed is False:
                told.append(self._end(call, "denied", "Not run. It was rejected."))
            elif call.confirmed and not call.native:
                words = f"{call.tool.name} was approved, but the server did not run it."
                told.append(self._end(call, "cancelled", NOT_RUN))
                told.append(ev.Noted(id=event.entry(call.id), text=words, level="warning"))
            elif call.native and not call.waits and event.is_model_reply:
                told.append(self._end(call, "unknown", _SKIPPED))
        return told

    def _called(
        self, event: wire.Event, made: wire.FunctionCall, number: int, model_call: EntryId | None
    ) -> Events:
        if made.name == wire.CREDENTIAL:  # Its arguments may hold a client's secret.
            self.error = _SIGN_IN
            return []
        if made.name == wire.CONFIRMATION:
            return self._asked(event, made, number)
        name = made.id or made.name
        told = [self._end(self.calls[name], "unknown", _SKIPPED)] if name in self.calls else []
        tool = self._made[name] = _tool(made, model_call)
        is_question = made.id in event.long_running_tool_ids
        self.calls[name] = call = Call(
            event.entry(number), name, tool, event.author, event.is_model_reply, is_question
        )
        return [*told, ev.ToolProposed(id=call.entry, call=tool)]

    def _asked(self, event: wire.Event, request: wire.FunctionCall, number: int) -> Events:
        """The server runs the call that the request names, so that is the one to show."""
        match request.args:
            case {"originalFunctionCall": {"id": str(name), "name": str(tool), **rest}} if name:
                given = rest.get("args")
                made = wire.FunctionCall(
                    id=name, name=tool, args=given if isinstance(given, dict) else {}
                )
            case _:
                self.error = "The server asks for a confirmation, and does not say of what."
                return []
        known, asked = self.calls.get(made.id), _tool(made, None)
        told: Events = []
        if not known or (known.tool.name, known.tool.arguments) != (asked.name, asked.arguments):
            told = self._called(event, made, number, None)
        call = self.calls[made.id]
        call.request, call.confirmed = request.id, None
        match request.args:
            case {"toolConfirmation": {"hint": str(hint)}} if "FunctionResponse" not in hint:
                call.hint = hint  # ADK's own hint only explains its protocol.
        return told

    def _returned(self, event: wire.Event, reply: wire.FunctionResponse, number: int) -> Events:
        if reply.id in event.actions.requested_tool_confirmations:  # A placeholder.
            return []
        name, result = reply.id or reply.name, result_of(reply.response)
        if call := self.calls.pop(name, None):
            if call.confirmed is False and result.outcome == "error":
                result = result.model_copy(update={"outcome": "denied"})
            return [ev.ToolEnded(id=call.entry, result=result)]
        # A request of an earlier turn that was approved after all, or VeADK's transfer on `codex`.
        tool = self._made.get(name) or _tool(wire.FunctionCall(id=name, name=reply.name), None)
        entry = event.entry(number)
        return [ev.ToolProposed(id=entry, call=tool), ev.ToolEnded(id=entry, result=result)]

    def _overtaken(self, call: Call) -> ev.RuntimeEvent:
        if call.waits or call.confirmed is False:
            return self._end(call, "cancelled", f"Not run. {_OVERTAKEN}")
        return self._end(call, "unknown", f"Outcome unknown. {_OVERTAKEN}")

    def _end(self, call: Call, outcome: ToolOutcome, output: str) -> ev.RuntimeEvent:
        del self.calls[call.id]
        return ev.ToolEnded(id=call.entry, result=ToolResult(outcome=outcome, output=output))


def _tool(made: wire.FunctionCall, model_call: EntryId | None) -> ToolCall:
    arguments = cast(JsonObject, plain_json(made.args))
    command = arguments.get("command")
    return ToolCall(
        name=made.name,
        arguments=arguments,
        title=one_line(command) if isinstance(command, str) else title_of(arguments),
        model_call=model_call,
        provider_id=made.id or None,
    )


def _is_yes(response: JsonObject) -> bool:
    """ADK's web client sends its answer as JSON inside a string."""
    if isinstance(inner := response.get("response"), str):
        return '"confirmed":true' in "".join(inner.split())
    return response.get("confirmed") is True
