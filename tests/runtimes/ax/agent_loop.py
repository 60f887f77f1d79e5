"""The fake as a process, with a harness that is a small real agent: `LOG MODEL_URL PORT`."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request

from tests.runtimes.ax import messages as m
from tests.runtimes.ax.fake import Conversations, Fault, Log


class AgentLoop:
    """It asks before each command, and knows of a conversation only what AX has logged."""

    def __init__(self, url):
        self._url = f"{url}/chat/completions"

    def __call__(self, history, gone):
        for output in self._outputs(history, gone):
            history.append(output)
            yield output

    def _outputs(self, history, gone):
        ended = {one["call_id"] for one in _contents(history, "tool_result")}
        asked = {one["id"]: one for one in _contents(history, "confirmation")}
        for made in _contents(history, "tool_call"):
            if made["id"] in ended:
                continue
            if "approval" in asked.get(made["id"], ()):
                command = made["function_call"]["arguments"]["command"]
                yield m.result(made["id"], output=_shell(command, gone))
            else:
                yield m.result(made["id"], error="It was declined.")
        text, calls = self._ask(history)
        if text:
            yield m.say(text)
        for made in calls:
            yield m.call(made["id"], **json.loads(made["function"]["arguments"]))
            yield m.confirm(made["id"])

    def _ask(self, history):
        body = {"model": "scripted", "messages": list(_chat(history)), "stream": True}
        request = urllib.request.Request(self._url, json.dumps(body).encode())
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                chunks = [json.loads(line[6:]) for line in reply if line.startswith(b"data: {")]
        except urllib.error.HTTPError as error:
            raise Fault(f"harness failed: {json.load(error)['error']['message']}") from None
        deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
        text = "".join(delta.get("content", "") for delta in deltas)
        return text, [made for delta in deltas for made in delta.get("tool_calls", ())]


def _contents(history, kind):
    return [one["content"][kind] for one in history if kind in one["content"]]


def _chat(history):
    results = {one["call_id"]: one["function_result"] for one in _contents(history, "tool_result")}
    for message in history:
        if "text" in message["content"]:
            yield {"role": message["role"], "content": m.text_of(message)}
        elif made := message["content"].get("tool_call"):
            arguments = json.dumps(made["function_call"]["arguments"])
            call = {"id": made["id"], "function": {"name": "bash", "arguments": arguments}}
            yield {"role": "assistant", "tool_calls": [call]}
            output = json.dumps(results[made["id"]]["response"])
            yield {"role": "tool", "tool_call_id": made["id"], "content": output}


def _shell(command, gone):
    with subprocess.Popen(
        command, shell=True, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while not gone.is_set():
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.05)[0]
        os.killpg(process.pid, signal.SIGKILL)
    return ""


if __name__ == "__main__":
    log, url, port = sys.argv[1:]
    print(Conversations(Log(log), AgentLoop(url), port=port).port, flush=True)
    sys.stdin.read()  # It ends with the test that started it.
    os._exit(0)
