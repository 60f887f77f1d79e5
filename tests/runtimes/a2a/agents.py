"""Agents on the A2A SDK's own server. Run by `python-a2a`, with a listening socket's descriptor.

Each is mounted under its name. With a model's URL, `/ops` is a tool loop on that model.
"""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from collections import defaultdict
from pathlib import Path

import httpx
import uvicorn
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Mount, Route

LISTENER = socket.socket(fileno=int(sys.argv[1]))
ORIGIN = f"http://127.0.0.1:{LISTENER.getsockname()[1]}"
HEARD = []
FAULTS = []
"""What to do to the next requests that send a message."""


def says(task, text):
    return task.new_agent_message([Part(text=text)])


class Agent(AgentExecutor):
    async def execute(self, context, queue):
        text = context.get_user_input()
        HEARD.append({"text": text, "task": context.task_id, "context": context.context_id})
        if text == "quick":
            await queue.enqueue_event(new_text_message("At once.", context_id=context.context_id))
            return
        if context.current_task is None:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        await self.work(TaskUpdater(queue, context.task_id, context.context_id), text)

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


class Scripted(Agent):
    """The first word of a message says what it does."""

    async def work(self, task, text):
        word, _, rest = text.partition(" ")
        await task.start_work()
        match word:
            case "ask":
                await task.requires_input(says(task, rest or "Which region?"))
            case "auth":
                await task.requires_auth(says(task, "Sign in first."))
            case "reject":
                await task.reject(says(task, "Not my job."))
            case "fail":
                await task.failed(says(task, "The disk is full."))
            case "raise":
                raise RuntimeError("It fell over")
            case "tokens":
                for token in ("The", " disk", " is", " ful", "l", "."):
                    await task.start_work(says(task, token))
                await task.complete()
            case "files":
                await self.send_files(task)
            case "hold":  # Until the file that it names is there.
                await task.start_work(says(task, "Looking."))
                await task.add_artifact([Part(text="First half, ")], "answer")
                while not Path(rest).exists():
                    await asyncio.sleep(0.02)
                await task.add_artifact([Part(text="second half.")], "answer", append=True)
                await task.complete()
            case _:
                await task.add_artifact([Part(text=f"Heard: {text}")])
                await task.complete()

    async def send_files(self, task):
        await task.add_artifact([Part(text="# One\n")], "r", "report.md")
        await task.add_artifact([Part(text="# Two\n")], "r", append=True, last_chunk=True)
        image = Part(raw=b"\x89PNG\xff\xfe", filename="../chart.png", media_type="image/png")
        await task.add_artifact([image], "i")
        await task.add_artifact([new_data_part({"errors": "many"})], "d", "counts")
        await task.add_artifact([Part(url=f"{ORIGIN}/near.txt")], "n")
        await task.add_artifact(
            [Part(url=f"{ORIGIN}/far.txt".replace("127.0.0.1", "localhost"))], "f"
        )
        await task.complete(says(task, "See the files."))


class Ops(Agent):
    """It keeps each context's history, and runs the model's commands with nobody's leave."""

    def __init__(self, model):
        self.model, self.histories = model, defaultdict(list)
        self.client = httpx.AsyncClient(timeout=None, trust_env=False)

    async def work(self, task, text):
        history = self.histories[task.context_id]
        history.append({"role": "user", "content": text})
        await task.start_work()
        while True:
            request = {"model": "scripted", "messages": history, "stream": True}
            reply = await self.client.post(f"{self.model}/chat/completions", json=request)
            if reply.is_error:
                return await task.failed(says(task, reply.text))
            words, arguments = gathered(reply.text)
            history.append({"role": "assistant", "content": f"{words} {arguments}"})
            if not arguments:
                if words:
                    await task.add_artifact([Part(text=words)])
                return await task.complete()
            if words:
                await task.start_work(says(task, words))
            output = await shell(json.loads(arguments)["command"])
            history.append({"role": "user", "content": output})


def gathered(stream):
    chunks = (json.loads(line[6:]) for line in stream.splitlines() if line.startswith("data: {"))
    deltas = [choice["delta"] for chunk in chunks for choice in chunk.get("choices", ())]
    calls = (call["function"] for delta in deltas for call in delta.get("tool_calls") or ())
    words = "".join(delta.get("content") or "" for delta in deltas)
    return words, "".join(call.get("arguments") or "" for call in calls)


async def shell(command):
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_shell(command, stdout=pipe, start_new_session=True)
    try:
        return (await child.communicate())[0].decode()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def mounted(name, agent, *, streaming=True, version="1.0", origin=ORIGIN):
    url = f"{origin}/{name}/"
    card = AgentCard(
        name=name,
        description="For tests.",
        version="1",
        capabilities=AgentCapabilities(streaming=streaming),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="all", name="All", description="All.", tags=["all"])],
        supported_interfaces=[
            AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
        ],
    )
    handler = DefaultRequestHandler(agent, InMemoryTaskStore(), card)
    rpc = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
    return Mount(f"/{name}", routes=[*create_agent_card_routes(card), *rpc])


class Faulty:
    """Stands before the SDK as a gateway would, and breaks its replies as `FAULTS` say."""

    def __init__(self, app):
        self.app = app

    async def __call__(self, scope, receive, send):
        headers = dict(scope["headers"])
        if "/locked/" in scope["path"] and headers.get(b"authorization") != b"Bearer open-sesame":
            return await JSONResponse({"detail": "Bad key"}, 401)(scope, receive, send)
        if not (FAULTS and scope["method"] == "POST" and scope["path"].endswith("/")):
            return await self.app(scope, receive, send)
        first = [await receive()]
        fault = FAULTS.pop(0) if b"Send" in first[0]["body"] else {}
        if "status" in fault:
            return await PlainTextResponse("Try later", fault["status"])(scope, receive, send)
        frames, gone = 0, asyncio.Event()

        async def replay():
            if first:
                return first.pop()
            if not fault:
                return await receive()
            await gone.wait()
            return {"type": "http.disconnect"}

        async def spoil(message):
            nonlocal frames
            if gone.is_set():
                return
            if message["type"] == "http.response.body" and frames == fault.get("after"):
                gone.set()
                message = {"type": message["type"], "body": fault.get("then", "").encode()}
            frames += message["type"] == "http.response.body"
            await send(message)

        return await self.app(scope, replay, spoil)


async def control(request):
    FAULTS.extend(await request.json())
    return JSONResponse(HEARD)


routes = [
    mounted("new", Scripted()),
    mounted("listed", Scripted()),
    mounted("locked", Scripted()),
    mounted("polled", Scripted(), streaming=False),
    mounted("old", Scripted(), version="0.3"),
    mounted("moved", Scripted(), origin=ORIGIN.replace("127.0.0.1", "localhost")),
    *(mounted("ops", Ops(model)) for model in sys.argv[2:]),
    Route("/near.txt", lambda _: PlainTextResponse("near\n")),
    Route("/far.txt", lambda _: PlainTextResponse("far\n")),
    Route("/control", control, methods=["POST"]),
]
config = uvicorn.Config(Faulty(Starlette(routes=routes)), log_level="critical", lifespan="off")
uvicorn.Server(config).run([LISTENER])
