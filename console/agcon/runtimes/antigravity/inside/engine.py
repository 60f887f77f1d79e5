"""The worker's entry point: open the session, and carry its steps and hooks to the host."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from google.antigravity import Agent, types
from google.antigravity.hooks import hooks, policy
from google.antigravity.tools.tool_runner import ToolWithSchema

from agcon.runtimes.antigravity.inside.configuration import configuration
from agcon.runtimes.guest.inside.turn import Json, failed
from agcon.runtimes.transport.jsonrpc import Peer

EXIT_LAG_SECONDS = 1.0
STEP_LAG_SECONDS = 0.05
"""The binary sends steps in batches, so a hook can overtake the text that came before it."""
CANCEL_SECONDS = 1.5


class Engine:
    async def prepare(self, params: Json) -> Json:
        logging.disable(logging.ERROR)  # All that it logs, it also raises.
        return {}

    async def run(self, host: Peer, params: Json) -> Json:
        return await _Session(host, params).to_its_end()


class _Session:
    def __init__(self, host: Peer, params: Json) -> None:
        self._host, self._params = host, params
        self._lent = {tool["name"] for tool in params["lent"]}
        self._conversation: Any = None
        self._stopping = _signal()
        self._told: dict[tuple[int, str], int] = {}
        self._exit_codes: dict[str, int] = {}
        self._exited = _signal()

    async def to_its_end(self) -> Json:
        config = configuration(
            self._params,
            tools=[self._tool(spec) for spec in self._params["lent"]],
            # A policy's handler is not told the call's id, and can give no reason or edit.
            policies=[policy.allow_all()],
            hooks=[
                hooks.pre_tool_call_decide(_uncopied(self._before_tool)),
                hooks.post_tool_call(_uncopied(self._after_tool)),
                hooks.on_tool_error(_uncopied(self._tool_failed)),
                hooks.on_interaction(_uncopied(self._question)),
                hooks.on_compaction(_uncopied(self._compacted)),
            ],
        )
        order: Json = {"prompt": self._params["prompt"]}
        while "prompt" in order:
            agent = Agent(config)  # One that has had an error ends its next turn at once.
            try:
                self._conversation = (await agent.__aenter__()).conversation
            except Exception as error:
                return failed(f"Antigravity could not start: {error}")
            try:
                order = await self._host.request("rest", await self._chat(order["prompt"]))
            finally:
                with contextlib.suppress(Exception):  # A crash has been reported already.
                    await agent.__aexit__(None, None, None)
        return order

    async def _chat(self, prompt: str) -> Json:
        reading = asyncio.create_task(self._read(prompt))
        try:
            return await asyncio.shield(reading)
        except asyncio.CancelledError:
            self._stopping.set_result(None)
            with contextlib.suppress(Exception):
                await self._conversation.cancel()
            await asyncio.wait([reading], timeout=CANCEL_SECONDS)
            raise

    async def _read(self, prompt: str) -> Json:
        complaint = None
        try:
            await self._conversation.send(prompt)  # `Agent.chat` refuses an empty one.
            async for step in self._conversation.receive_steps():
                self._pass_on(step)
                if step.source == types.StepSource.SYSTEM and step.error:
                    complaint = step.error
                elif step.is_complete_response:
                    complaint = None
        except (Exception, types.AntigravityCancelledError) as error:
            return {"error": str(error) or type(error).__name__}
        return {"error": complaint}

    def _pass_on(self, step: Any) -> None:
        if step.source == types.StepSource.USER:
            self._host.notify("heard", {})
        elif step.source != types.StepSource.MODEL:
            return
        elif step.target != types.StepTarget.USER or step.status == types.StepStatus.ERROR:
            self._host.notify("acted", {"index": step.step_index})
            for call in step.tool_calls:
                if "exit_code" in call.args:
                    self._exit_codes[call.args.get("command_line", "")] = call.args["exit_code"]
                    if not self._exited.done():
                        self._exited.set_result(None)
        else:
            # From the whole text, not the delta: sending a message drops the steps in the queue.
            for channel, whole in (("reasoning", step.thinking), ("text", step.content)):
                place = step.step_index, channel
                if text := whole[self._told.get(place, 0) :]:
                    self._told[place] = len(whole)
                    self._host.notify("said", {"index": place[0], "channel": channel, "text": text})

    async def _ask(self, method: str, params: Json) -> Json:
        """Empty once the run is being stopped, which the binary does only between hooks."""
        if self._stopping.done():
            return {}
        asking = asyncio.ensure_future(self._host.request(method, params))
        await asyncio.wait([asking, self._stopping], return_when=asyncio.FIRST_COMPLETED)
        if not asking.done():
            asking.cancel()
            return {}
        reply = dict(asking.result())
        if message := reply.get("message"):  # While a hook holds it, the turn cannot end first.
            await self._conversation.connection.send(message)
        return reply

    async def _before_tool(self, call: Any) -> Any:
        if str(call.name) in self._lent:
            return types.HookResult()
        await asyncio.sleep(STEP_LAG_SECONDS)
        asked = {"id": call.step_id, "provider_id": call.id, "name": str(call.name)}
        verdict = await self._ask("before_tool", asked | {"arguments": call.args})
        if verdict.get("allow"):
            return types.HookResult(modified_args=verdict.get("arguments"))
        return types.HookResult(allow=False, message=verdict.get("reason", "The turn was stopped."))

    async def _after_tool(self, result: Any) -> None:
        if str(result.name) == "run_command" and not result.error:
            # The step that holds the status can trail this hook. A background command has none.
            await asyncio.wait([self._exited], timeout=EXIT_LAG_SECONDS)
            await asyncio.sleep(STEP_LAG_SECONDS)
            self._exited = _signal()
        output = "" if result.result is None else str(result.result)
        ending = {"output": result.error or output, "failed": bool(result.error)}
        await self._ask("after_tool", {"id": result.step_id, "exits": self._exit_codes, **ending})

    async def _tool_failed(self, error: Any) -> None:
        await self._ask("after_tool", {"id": error.step_id, "output": str(error), "failed": True})

    async def _question(self, asked: Any) -> Any:
        responses = []
        for one in asked.questions:
            options = [option.text for option in one.options]
            reply = await self._ask("question", {"text": one.question, "options": options})
            text = reply.get("text", "")
            responses.append(types.QuestionResponse(freeform_response=text, skipped=not text))
        return types.QuestionHookResult(responses=responses)

    async def _compacted(self, step: Any) -> None:
        self._host.notify("compacted", {})

    def _tool(self, spec: Json) -> Any:
        async def call(**arguments: Any) -> str:
            reply = await self._ask("tool", {"name": spec["name"], "arguments": arguments})
            if not reply.get("ok"):
                raise RuntimeError(reply.get("output", "The turn was stopped."))
            return str(reply["output"])

        call.__name__, call.__doc__ = spec["name"], spec["description"]
        return ToolWithSchema(call, spec["input_schema"])


def _signal() -> asyncio.Future[None]:
    """Unlike an `Event`, it suits `asyncio.wait`, which loses no cancellation on any Python."""
    return asyncio.get_running_loop().create_future()


def _uncopied(method: Callable[[Any], Awaitable[Any]]) -> Callable[[Any], Awaitable[Any]]:
    """The SDK makes a deep copy of its hooks, which for a method would copy its object."""

    async def hook(data: Any) -> Any:
        return await method(data)

    return hook
