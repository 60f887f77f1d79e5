"""Doing, while the operator types, what a first turn would otherwise wait for."""

import asyncio
import contextlib
import importlib
from pathlib import Path

from pydantic import BaseModel

from agcon.host.agents import secrecy
from agcon.host.agents.roster import Roster
from agcon.model.base import Environment
from agcon.model.conversation import Conversation
from agcon.model.events import Record
from agcon.model.execution import Execution
from agcon.model.summary import Summary
from agcon.protocol.commands import Warm
from agcon.protocol.files import ListChanges, ListDirectory
from agcon.protocol.frames import Appended
from agcon.protocol.results import Page
from agcon.protocol.spending import Spending, UsageReport
from agcon.protocol.traces import Spans
from agcon.runtimes.interface import Assignment

# Parts before wholes, which then share their validators.
_MODELS: tuple[type[BaseModel], ...] = (
    *(Record, Execution, Conversation, Summary, Assignment, Appended, Page),
    *(Spans, Spending, UsageReport, ListDirectory.result_type(), ListChanges.result_type()),
)


async def warm(roster: Roster, environment: Environment, wish: Warm) -> None:
    binding = roster.bind(wish.agent, environment)
    if wish.workspace and (folder := Path(wish.workspace)).is_absolute() and folder.is_dir():
        secrecy.notice(roster, environment)
        allowed = secrecy.environment_for(roster, binding)
        await binding.runtime.prestart(binding.agent, allowed, str(folder.resolve()))
    await binding.runtime.warm(binding.agent, environment)
    for model in _MODELS:
        model.model_rebuild()
        await asyncio.sleep(0)
    await asyncio.to_thread(_import_watching)


def _import_watching() -> None:
    importlib.import_module("watchfiles")
    # Its first watch would import this on the event loop. The name is private, so it may go.
    with contextlib.suppress(ImportError):
        importlib.import_module("anyio._backends._asyncio")
