"""What a client can ask of a host. Each command names the type of its reply."""

from typing import Annotated, Literal

from pydantic import Field

from agcon.model.base import AgentId, EntryId, Frozen
from agcon.model.inbox import Decision
from agcon.model.summary import Summary
from agcon.model.usage import Caps
from agcon.model.values import Repair
from agcon.protocol import results
from agcon.protocol.abilities import DescribeAgent as DescribeAgent
from agcon.protocol.base import About as About
from agcon.protocol.base import Offset
from agcon.protocol.base import Returns as Returns
from agcon.protocol.elsewhere import Adopt, FollowElsewhere, ListElsewhere
from agcon.protocol.files import FileQuery, ReadOutput, RestoreFile, SearchOutput
from agcon.protocol.folders import FindInFolder
from agcon.protocol.grants import ListGrants, RevokeGrant
from agcon.protocol.hosting import HostingCommand
from agcon.protocol.keeping import (
    Delete,
    Prune,
    ReadDigest,
    Rename,
    Search,
    SetArchived,
    TakeBack,
    Upload,
)
from agcon.protocol.setup import SetupCommand
from agcon.protocol.spending import SpendingQuery
from agcon.protocol.tasks import TaskCommand
from agcon.protocol.traces import TraceQuery

# Commands that change a conversation. Each is carried out once for each request id.


class Start(Frozen, Returns[Summary]):
    type: Literal["start"] = "start"
    text: str
    agent: AgentId | None = None
    workspace: str | None = None
    """An absolute path on the host. Without one, the conversation gets a private directory."""


class Import(Frozen, Returns[Summary]):
    """Make a conversation of a run that was saved elsewhere. Nothing runs until it is answered."""

    type: Literal["import"] = "import"
    format: str
    text: str = ""
    upload: str | None = None
    """In place of `text`, for the format `agcon`: a file that was sent with `upload`."""
    agent: AgentId | None = None
    workspace: str | None = None


class Send(About, Returns[Summary]):
    type: Literal["send"] = "send"
    text: str


class Resume(About, Returns[Summary]):
    type: Literal["resume"] = "resume"
    note: str | None = None
    force: bool = False


class Stop(About, Returns[Summary]):
    type: Literal["stop"] = "stop"


class Handoff(About, Returns[Summary]):
    type: Literal["handoff"] = "handoff"
    agent: AgentId
    note: str | None = None
    brief: str | None = None
    """In place of the one that the host would write."""


class SetBudget(About, Returns[Summary]):
    type: Literal["set_budget"] = "set_budget"
    caps: Caps


class Answer(Frozen, Returns[Summary]):
    type: Literal["answer"] = "answer"
    item: EntryId
    decision: Decision


class Fork(About, Returns[Summary]):
    type: Literal["fork"] = "fork"
    entry: EntryId | None = None
    """The last entry to keep. By default, all are kept."""


class RepairHistory(About, Returns[Summary]):
    type: Literal["repair_history"] = "repair_history"
    repair: Repair


class UndoRepair(About, Returns[Summary]):
    type: Literal["undo_repair"] = "undo_repair"


# Questions


class Show(About, Returns[Summary]):
    type: Literal["show"] = "show"


class Wait(About, Returns[Summary]):
    """Answered when the execution ends or needs the operator."""

    type: Literal["wait"] = "wait"


class ListConversations(Frozen, Returns[results.Listing]):
    type: Literal["list_conversations"] = "list_conversations"
    recent: int | None = Field(default=None, ge=0, lt=2**63)
    """How many of the latest to list. Those that are in progress or need a person always are."""
    archived: bool = False
    """Also list those that are archived."""


class ListAgents(Frozen, Returns[results.Agents]):
    type: Literal["list_agents"] = "list_agents"
    patience_s: float = Field(default=5, ge=0, le=600)
    """How long to wait for agents whose code has to be loaded before its handoffs are known."""


class ReadPage(About, Returns[results.Page]):
    """Timeline entries before a position, or after it. Without one: the newest, or the oldest."""

    type: Literal["read_page"] = "read_page"
    position: Offset | None = None
    forward: bool = False
    limit: int = Field(default=200, gt=0, le=5_000)


class ReadRecords(About, Returns[results.Records]):
    type: Literal["read_records"] = "read_records"
    after: Offset = 0
    limit: int = Field(default=1_000, gt=0, le=5_000)


class Inspect(Frozen, Returns[results.Evidence]):
    type: Literal["inspect"] = "inspect"
    item: EntryId


class ShowWorld(About, Returns[results.WorldReport]):
    type: Literal["show_world"] = "show_world"


class ShowHistory(About, Returns[results.HistoryView]):
    """What the model will see: as things stand, or if a repair were made."""

    type: Literal["show_history"] = "show_history"
    repair: Repair | None = None
    entry: EntryId | None = None
    """Only this line."""
    newest: int | None = Field(default=None, ge=0)
    """Only so many lines."""
    cut: int | None = Field(default=None, gt=0)
    """Only the two ends of a text that has more characters than this."""


class PlanHandoff(About, Returns[results.HandoffPlan]):
    type: Literal["plan_handoff"] = "plan_handoff"


class Warm(Frozen, Returns[results.Done]):
    type: Literal["warm"] = "warm"
    agent: AgentId
    workspace: str | None = None
    """Set once a first message is being typed, so that the agent's own program may start there."""


# The connection and the host


class Watch(Frozen, Returns[results.Done]):
    """Push every conversation's summary as it changes."""

    type: Literal["watch"] = "watch"


class Follow(About, Returns[results.Cursor]):
    """Push a conversation's records: those after a cursor, or else those from now on."""

    type: Literal["follow"] = "follow"
    after: Offset | None = None
    files: bool = True
    """Also watch its workspace, and push word of changed files."""


class Unfollow(About, Returns[results.Done]):
    type: Literal["unfollow"] = "unfollow"


class Status(Frozen, Returns[results.HostStatus]):
    type: Literal["status"] = "status"


class Shutdown(Frozen, Returns[results.Done]):
    type: Literal["shutdown"] = "shutdown"
    mode: Literal["idle", "drain", "force"] = "idle"


Change = (
    Start
    | Import
    | FollowElsewhere
    | Adopt
    | Send
    | Resume
    | Stop
    | Handoff
    | SetBudget
    | Answer
    | Fork
    | RepairHistory
    | UndoRepair
    | RestoreFile
    | RevokeGrant
    | Rename
    | SetArchived
    | TakeBack
)
Query = (
    Show
    | Wait
    | ListConversations
    | ListAgents
    | ReadPage
    | ReadRecords
    | ReadOutput
    | SearchOutput
    | Inspect
    | ShowWorld
    | ShowHistory
    | PlanHandoff
    | ListGrants
    | Warm
)
KeepingCommand = Search | ReadDigest | Delete | Prune | Upload
Command = Annotated[
    Change
    | KeepingCommand
    | HostingCommand
    | SetupCommand
    | TaskCommand
    | Query
    | TraceQuery
    | SpendingQuery
    | FileQuery
    | FindInFolder
    | DescribeAgent
    | ListElsewhere
    | Watch
    | Follow
    | Unfollow
    | Status
    | Shutdown,
    Field(discriminator="type"),
]
