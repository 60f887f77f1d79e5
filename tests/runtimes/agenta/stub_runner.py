"""A stand-in for Agenta's runner: a small agent loop over the scripted model, with one tool.

It keeps nothing between turns. As the real one does with a new harness, it gives a call that it
is asked to go on with a new id, and knows the answer to it by name and arguments.
"""

import contextlib
import json
import os
import signal
import subprocess
import urllib.error
import urllib.request
import uuid

COST_OF_A_CALL = 0.002
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class HaltedError(Exception):
    pass


class RunnerTurn:
    def __init__(self, request, model_url, folder, emit):
        self.id = request.get("turnId") or str(uuid.uuid4())
        self.halted = None
        self._request, self._model_url, self._folder, self._emit = request, model_url, folder, emit
        self._clients = [tool["name"] for tool in request.get("customTools") or []]
        self._usage = {"input": 0, "output": 0, "total": 0, "cost": 0}
        self.process = None

    def run(self):
        """Returns the result that ends the runner's stream."""
        try:
            stop = self._loop()
        except HaltedError:
            return {"ok": True, "stopReason": "cancelled"}
        except urllib.error.HTTPError as refusal:
            with refusal:
                words = json.load(refusal)["error"]["message"]
            self.emit(type="error", message=words)
            self.emit(type="done")
            return {"ok": False, "error": words}
        self.emit(type="usage", **self._usage)
        self.emit(type="done")
        return {"ok": True, "stopReason": stop, "usage": self._usage}

    def halt(self, how):
        self.halted = self.halted or how
        if process := self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def emit(self, **event):
        if self.halted:
            raise HaltedError
        self._emit(event)

    def _loop(self):
        chat = self._replay()
        while True:
            text, calls = self._ask_model(chat)
            chat.append({"role": "assistant", "content": text or None})
            if not calls:
                return "end_turn"
            chat[-1]["tool_calls"] = [_tool_call(*call) for call in calls]
            for call in calls:
                self.emit(type="tool_call", id=call[0], name=call[1], input={})
                self.emit(type="tool_call", id=call[0], name=call[1], input=call[2])
                if self._parks(*call):
                    return "paused"
                chat.append(_tool_result(call[0], self._execute(*call)))

    def _replay(self):
        """The history as chat messages. An approved call in it runs now."""
        chat = []
        for message in self._request["messages"]:
            if isinstance(message["content"], str):
                chat.append({"role": message["role"], "content": message["content"]})
                continue
            blocks = message["content"]
            results = {b["toolCallId"]: b["output"] for b in blocks if b["type"] == "tool_result"}
            for block in blocks:
                if block["type"] == "text":
                    chat.append({"role": "assistant", "content": block["text"]})
                elif block["type"] == "tool_call":
                    call = block["toolCallId"], block["toolName"], block["input"]
                    output = results[call[0]]
                    if isinstance(output, dict) and "approved" in output:
                        output = self._go_on_with(*call[1:], output["approved"])
                    chat.append({"role": "assistant", "tool_calls": [_tool_call(*call)]})
                    chat.append(_tool_result(call[0], output))
        return chat

    def _go_on_with(self, name, arguments, approved):
        call = f"again-{uuid.uuid4().hex[:8]}"
        self.emit(type="tool_call", id=call, name=name, input={})
        self.emit(type="tool_call", id=call, name=name, input=arguments)
        if approved:
            return self._execute(call, name, arguments)
        self.emit(type="tool_result", id=call, output="Denied", isError=True, denied=True)
        return "Denied"

    def _parks(self, call, name, arguments):
        payload = {"toolCallId": call}
        if name in self._clients:
            kind, payload = "client_tool", payload | {"toolName": name, "input": arguments}
        elif self._request["permissions"]["default"] != "allow":
            gated = payload | {"resolvedName": name, "rawInput": arguments}
            kind, payload = "user_approval", payload | {"toolCall": gated}
        else:
            return False
        self.emit(type="interaction_request", id=uuid.uuid4().hex, kind=kind, payload=payload)
        return True

    def _execute(self, call, name, arguments):
        assert name == "bash"
        self._folder.mkdir(parents=True, exist_ok=True)
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", arguments["command"]],
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        if self.halted:
            self.halt(self.halted)
        output = self.process.communicate()[0].decode()
        failed, self.process = bool(self.process.returncode), None
        self.emit(type="tool_result", id=call, output=output, isError=failed)
        return output

    def _ask_model(self, chat):
        body = json.dumps({"model": "scripted", "messages": chat, "stream": True}).encode()
        said, calls, block = {"message": "", "thought": ""}, [], uuid.uuid4().hex
        with DIRECT.open(f"{self._model_url}/chat/completions", body) as reply:
            for line in reply:
                if not line.startswith(b"data: {"):
                    continue
                chunk = json.loads(line[6:])
                self._count(chunk.get("usage"))
                delta = chunk["choices"][0]["delta"] if chunk["choices"] else {}
                for kind, field in (("thought", "reasoning_content"), ("message", "content")):
                    if delta.get(field):
                        if not said[kind]:
                            self.emit(type=f"{kind}_start", id=block)
                        self.emit(type=f"{kind}_delta", id=block, delta=delta[field])
                        said[kind] += delta[field]
                for call in delta.get("tool_calls", []):
                    function = call["function"]
                    calls.append((call["id"], function["name"], json.loads(function["arguments"])))
        for kind in ("thought", "message"):
            if said[kind]:
                self.emit(type=f"{kind}_end", id=block)
        return said["message"], calls

    def _count(self, usage):
        """As for the Pi harness: only the total includes what came from a cache."""
        if usage:
            cached = usage["prompt_tokens_details"]["cached_tokens"]
            self._usage["input"] += usage["prompt_tokens"] - cached
            self._usage["output"] += usage["completion_tokens"]
            self._usage["total"] += usage["total_tokens"]
            self._usage["cost"] += COST_OF_A_CALL


def _tool_call(call, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": call, "type": "function", "function": function}


def _tool_result(call, output):
    return {"role": "tool", "tool_call_id": call, "content": str(output)}
