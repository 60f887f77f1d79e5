"""What runs in a fork of the nursery: a real program's own `main`, with the harness listening in.

Only the host is changed. It waits for the harness on both sides of each transaction, and has its
worker forked too. The product itself has no hooks for any of this.
"""

import contextlib
import importlib
import json
import os
import pkgutil
import runpy
import socket
import sqlite3
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from pydantic import BaseModel

from agcon.home import Home
from agcon.model.events import ExecutionResumed, ExecutionStarted, Record
from agcon.runtimes.builtin import BuiltinRuntime
from agcon.runtimes.endpoints import endpoint_of
from agcon.runtimes.transport.child import Child
from agcon.runtimes.worker import indexes
from agcon.store import log
from proof.crashes.nursery import Nursery

_WORKER = "agcon.runtimes.worker.main"
_PACKAGES = ("agcon.host", "agcon.runtimes.builtin", "agcon.runtimes.tools", "agcon.ui")


def import_programs() -> None:
    """Also do what they put off until first use: the provider's SDK, and every schema."""
    os.environ.update(BuiltinRuntime.engine_environment)
    indexes.defer(BuiltinRuntime.engine_indexes)
    for package in map(importlib.import_module, _PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    from pydantic_ai.messages import ModelResponse

    from agcon.runtimes.builtin import dialogue, providers

    providers.model_for(endpoint_of("", "openai-compatible:m", "http://127.0.0.1/v1", None, {}))
    dialogue.stored(ModelResponse([]))
    _build_schemas(BaseModel)


def _build_schemas(base: type[BaseModel]) -> None:
    for model in base.__subclasses__():
        if model.__module__.startswith(("agcon.", "openai.types.chat.")):
            model.model_rebuild(raise_errors=False)
        _build_schemas(model)


def run(nursery: Nursery, role: str, killer: str, host: str, *arguments: str) -> None:
    """`host` numbers the hosts of a round, so that a dead one's worker is not taken for alive."""
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(killer)
        _tell(line, role=role, host=int(host), pid=os.getpid())
        if role == "host":
            _fork_workers(nursery.command("worker", killer, host))
            _host(line, journal=arguments[0] == "on")
        else:
            sys.argv[1:] = arguments
            runpy.run_module(_WORKER if role == "worker" else "agcon", run_name="__main__")


def _tell(line: socket.socket, **facts: object) -> None:
    """Return once the harness says so."""
    line.sendall(json.dumps(facts).encode() + b"\n")
    if not line.recv(1):
        os._exit(0)


def _fork_workers(stand_in: list[str]) -> None:
    spawn = Child.spawn

    async def forking(command: Sequence[str], **options: Any) -> Child:
        return await spawn([*stand_in, *command[command.index(_WORKER) + 1 :]], **options)

    mock.patch.object(Child, "spawn", forking).start()


def _host(line: socket.socket, *, journal: bool) -> None:
    from agcon.host.main import main

    home, append = Home.locate(), log.append
    checkpoint = home.data_dir / "checkpoint.sqlite"

    def watched(db: sqlite3.Connection, batch: log.Batch) -> None:
        events = [(one.event.type, getattr(one.event, "title", None)) for one in batch.records]
        _tell(line, side="before", events=events)
        append(db, batch)
        if not journal and any(map(_begins_a_run, batch.records)):
            _save(db, checkpoint)
        _tell(line, side="after", events=events)

    if not journal:
        _restore(checkpoint, home.database)
    with mock.patch.object(log, "append", watched):
        main([str(home.config_dir), str(home.data_dir)])


# With the journal off, a crash keeps only a checkpoint that is taken whenever a run begins.


def _begins_a_run(record: Record) -> bool:
    return isinstance(record.event, ExecutionStarted | ExecutionResumed)


def _save(db: sqlite3.Connection, checkpoint: Path) -> None:
    with contextlib.closing(sqlite3.connect(checkpoint)) as copy:
        db.backup(copy)


def _restore(checkpoint: Path, database: Path) -> None:
    for file in database.parent.glob(f"{database.name}*"):
        file.unlink()
    if checkpoint.exists():
        with contextlib.closing(sqlite3.connect(checkpoint)) as saved:
            _save(saved, database)
