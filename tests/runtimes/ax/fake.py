"""Fakes of AX's two servers, written from its contract. No real AX server runs in these tests."""

import contextlib
import json
import os
import sqlite3
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from unittest import mock

import grpc

from tests.runtimes.ax import codec

_OWN_PORT = [("grpc.so_reuseport", 0)]


@dataclass
class Fault(Exception):  # noqa: N818
    """Ends the call with this status. A harness's own failure arrives as UNKNOWN."""

    words: str
    status: str = "UNKNOWN"


@dataclass
class Garbled:
    """It is logged, but its frame is no message."""

    message: dict


@dataclass
class Unheard:
    """It is logged, and its frame is lost on the way."""

    message: dict


class Server:
    def __init__(self, port=0, certificate=None):
        self.key = None
        """What a proxy in front of it would ask for."""
        self.before, self.after = deque(), deque()
        """Faults for the next calls that change something: before their effect, and after it."""
        health = self.unary(lambda request, context: b"\x08\x01")
        services = {"grpc.health.v1.Health": {"Check": health}, **self.services()}
        handlers = [grpc.method_handlers_generic_handler(*one) for one in services.items()]
        with mock.patch.dict(os.environ, GRPC_ENABLE_FORK_SUPPORT="0"):  # Other tests fork.
            self._server = grpc.server(ThreadPoolExecutor(8), handlers, options=_OWN_PORT)
        address = f"127.0.0.1:{port}"
        if certificate:
            pair = certificate.private_key_pem.bytes(), certificate.cert_chain_pems[0].bytes()
            self.port = self._server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            self.port = self._server.add_insecure_port(address)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self._server.start()

    def close(self):
        self._server.stop(None).wait()

    def unary(self, method):
        def handle(request, context):
            with self.guarded(context):
                return method(request, context)

        return grpc.unary_unary_rpc_method_handler(handle)

    @contextlib.contextmanager
    def guarded(self, context):
        try:
            given = dict(context.invocation_metadata()).get("authorization")
            if self.key and given != f"Bearer {self.key}":
                raise Fault(f"not a key: {given}", "UNAUTHENTICATED")
            yield
        except Fault as fault:
            context.abort(grpc.StatusCode[fault.status], fault.words)

    def strike(self, faults):
        if faults and (fault := faults.popleft()):
            raise fault


class Log:
    """`column` is `seq` in July's first builds, and `step` in later ones."""

    def __init__(self, path, column="step"):
        self.path, self._column = path, column
        self.execute(
            f"CREATE TABLE IF NOT EXISTS conversation_log (conversation_id TEXT, {column} INTEGER, "
            f"payload TEXT, PRIMARY KEY (conversation_id, {column}))"
        )

    def execute(self, query, *values):
        with contextlib.closing(sqlite3.connect(self.path, 10)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            return db.execute(query, values).fetchall()

    def payloads(self, conversation):
        query = "SELECT payload FROM conversation_log WHERE conversation_id = ?"
        query += f" ORDER BY {self._column}"
        return [payload for (payload,) in self.execute(query, conversation)]

    def events(self, conversation):
        return [json.loads(one) for one in self.payloads(conversation) if one.endswith("}")]

    def add(self, conversation, *messages, state="PENDING", harness=None):
        number = len(self.payloads(conversation)) + 1
        event = {"conversation_id": conversation, self._column: number, "harness_id": harness}
        event |= {"messages": messages, "state": f"STATE_{state}"}
        payload = json.dumps({key: value for key, value in event.items() if value})
        self.execute("INSERT INTO conversation_log VALUES (?, ?, ?)", conversation, number, payload)
        return number

    def turn(self, conversation, given, *outputs, ends=True):
        """As another client's `Exec` leaves it."""
        self.add(conversation, given, harness="antigravity")
        for output in outputs:
            self.add(conversation, output)
        if ends:
            self.add(conversation, state="COMPLETED")


class Conversations(Server):
    """By default its harness plays `script`: a list of outputs for each time that it is run."""

    def __init__(self, log, harness=None, **options):
        self.log, self.harness = log, harness or self._scripted
        self.script, self.requests, self.runs, self.busy = deque(), [], [], set()
        super().__init__(**options)

    def services(self):
        return {"ax.ExecutionService": {"Exec": grpc.unary_stream_rpc_method_handler(self._exec)}}

    def agent(self, *, logged=False, **keys):
        log = {"event_log": str(self.log.path)} if logged else {}
        return {"runtime": "ax", "url": self.url, **log, **keys}

    def _exec(self, data, context):
        with self.guarded(context):
            self.requests.append(request := codec.decode(codec.EXEC_REQUEST, data))
            self.strike(self.before)
            if not (name := request.get("conversation_id")):
                raise Fault("conversation_id is required", "INVALID_ARGUMENT")
            if name in self.busy:
                raise Fault("the conversation is already in flight", "FAILED_PRECONDITION")
            self.busy.add(name)
            gone = threading.Event()
            context.add_callback(gone.set)
            try:
                yield from self._turns(name, request, gone)
            finally:
                self.busy.discard(name)
            self.strike(self.after)

    def _turns(self, name, request, gone):
        events = self.log.events(name)
        recorded = next((one["harness_id"] for one in events if "harness_id" in one), None)
        harness = request.get("harness_id") or recorded or "antigravity"
        if recorded and harness != recorded:
            raise Fault(f"the harness id changed from {recorded} to {harness}")
        if events and events[-1]["state"] == "STATE_PENDING":
            yield from self._run(name, [], gone)
        if inputs := request.get("inputs"):
            self.log.add(name, *inputs, harness=harness)
            yield from self._run(name, inputs, gone)

    def _run(self, name, inputs, gone):
        self.runs.append(inputs)
        history = [one for event in self.log.events(name) for one in event.get("messages", ())]
        for output in self.harness(history, gone):
            if gone.is_set():
                return
            number = self.log.add(name, message := getattr(output, "message", output))
            if isinstance(output, Garbled):
                yield b"\x0a\x7f cut short"
            elif not isinstance(output, Unheard):
                yield codec.encode(codec.EXEC_RESPONSE, {"outputs": [message], "seq": number})
        if not gone.is_set():
            self.log.add(name, state="COMPLETED")

    def _scripted(self, history, gone):
        for step in self.script.popleft():
            if isinstance(step, Fault):
                raise step
            if step is HANG:
                gone.wait()
            else:
                yield step


HANG = object()
"""In a script: until the client leaves."""


class Tasks(Server):
    def __init__(self, **options):
        self.tasks, self.changes, self.form = {}, [], codec.TASK
        super().__init__(**options)

    def services(self):
        methods = {
            "ListTasks": self._list,
            "GetTask": lambda data, context: codec.encode(self.form, self._find(data)),
            "SuspendTask": lambda data, context: self._flag(data, suspend=True),
            "ResumeTask": lambda data, context: self._flag(data, suspend=False),
        }
        return {"ax.v1alpha1.AX": {name: self.unary(one) for name, one in methods.items()}}

    def agent(self, **keys):
        return {"runtime": "ax", "generation": "tasks", "url": self.url, **keys}

    def add(self, name, phase="Running", atespace="default", **status):
        task = self.tasks[atespace, name] = {
            "kind": "Task",
            "metadata": {"name": name, "atespace": atespace, "created": {"seconds": 1_790_000_000}},
            "spec": {"suspend": phase == "Suspended", "image": "etl:4", "command": ["run"]},
            "status": {"phase": phase, **status},
        }
        return task

    def _list(self, data, context):
        request = {"atespace": "default", "limit": 50, "offset": 0}
        request |= codec.decode(codec.LIST_REQUEST, data)
        its = [task for (space, _), task in [*self.tasks.items()] if space == request["atespace"]]
        page = its[request["offset"] :][: request["limit"]]
        return codec.encode({"tasks": (1, [self.form])}, {"tasks": page})

    def _find(self, data):
        request = codec.decode(codec.TASK_REQUEST, data)
        if task := self.tasks.get((request.get("atespace", "default"), request["name"])):
            return task
        raise Fault("task not found", "NOT_FOUND")

    def _flag(self, data, *, suspend):
        """The phase is left for the test to move, as AX's controller does later."""
        self.strike(self.before)
        task = self._find(data)
        task["spec"]["suspend"] = suspend
        self.changes.append((task["metadata"]["name"], suspend))
        self.strike(self.after)
        return codec.encode(self.form, task)
