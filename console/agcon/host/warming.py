"""Doing, while the operator types, what a host's first turn would otherwise wait for."""

import asyncio
import contextlib
import importlib

from pydantic import BaseModel

from agcon.model.conversation import Conversation
from agcon.model.events import Record
from agcon.model.execution import Execution
from agcon.model.summary import Summary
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


async def warm() -> None:
    for model in _MODELS:
        model.model_rebuild()
        await asyncio.sleep(0)
    await asyncio.to_thread(_import_watching)


def _import_watching() -> None:
    importlib.import_module("watchfiles")
    # Its first watch would import this on the event loop. The name is private, so it may go.
    with contextlib.suppress(ImportError):
        importlib.import_module("anyio._backends._asyncio")
