"""The public Python names. Everything else in `agcon` is internal and may change.

For scripts: `Client`, `commands` and the values that come back.
For adapters: `Runtime`, `Turn`, `events` and the values that they carry.
"""

from agcon.home import Home
from agcon.model import entries, events
from agcon.model.agents import Agent, AgentInfo, Capabilities
from agcon.model.base import AgentId, ConversationId, EntryId, new_entry_id
from agcon.model.elsewhere import Sighting
from agcon.model.errors import (
    AgconError,
    ConflictError,
    ConnectionLostError,
    ForbiddenError,
    HeldError,
    HostRefusedError,
    HostUnreachableError,
    NotFoundError,
    SettingsError,
    StoreError,
    UsageError,
)
from agcon.model.hosts import Remote
from agcon.model.inbox import Decision, Item
from agcon.model.summary import Summary
from agcon.model.tasks import Condition, Task, TaskAction
from agcon.model.tools import ToolSpec
from agcon.model.usage import Caps, Tokens, Usage
from agcon.model.values import (
    ContextFill,
    FileDiff,
    Message,
    PlanStep,
    Repair,
    ToolCall,
    ToolResult,
    Workspace,
)
from agcon.protocol import catalog as commands
from agcon.protocol import results
from agcon.protocol.client import Client
from agcon.protocol.frames import Appended, Changed, FilesChanged
from agcon.runtimes.elsewhere import Archive, Happening, News, Trail
from agcon.runtimes.interface import (
    Approval,
    Assignment,
    Completed,
    Failed,
    HandOff,
    Liveness,
    Lost,
    Outcome,
    Paused,
    Question,
    Runtime,
    RuntimeSettings,
    Turn,
)
from agcon.runtimes.shelf import ServedFile, Shelf
from agcon.runtimes.tasks import TaskServer
from agcon.runtimes.tools.lending import Loans
from agcon.runtimes.transport.http import (
    Server,
    ServerError,
    ServerRuntime,
    ServerSettings,
    outcome_of,
)

__all__ = [
    "AgconError",
    "Agent",
    "AgentId",
    "AgentInfo",
    "Appended",
    "Approval",
    "Archive",
    "Assignment",
    "Capabilities",
    "Caps",
    "Changed",
    "Client",
    "Completed",
    "Condition",
    "ConflictError",
    "ConnectionLostError",
    "ContextFill",
    "ConversationId",
    "Decision",
    "EntryId",
    "Failed",
    "FileDiff",
    "FilesChanged",
    "ForbiddenError",
    "HandOff",
    "Happening",
    "HeldError",
    "Home",
    "HostRefusedError",
    "HostUnreachableError",
    "Item",
    "Liveness",
    "Loans",
    "Lost",
    "Message",
    "News",
    "NotFoundError",
    "Outcome",
    "Paused",
    "PlanStep",
    "Question",
    "Remote",
    "Repair",
    "Runtime",
    "RuntimeSettings",
    "ServedFile",
    "Server",
    "ServerError",
    "ServerRuntime",
    "ServerSettings",
    "SettingsError",
    "Shelf",
    "Sighting",
    "StoreError",
    "Summary",
    "Task",
    "TaskAction",
    "TaskServer",
    "Tokens",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
    "Trail",
    "Turn",
    "Usage",
    "UsageError",
    "Workspace",
    "commands",
    "entries",
    "events",
    "new_entry_id",
    "outcome_of",
    "results",
]
