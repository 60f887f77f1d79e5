"""The tasks of one atespace."""

import datetime as dt
from typing import TYPE_CHECKING, Any

from pydantic import Field

from agcon.model.base import Frozen
from agcon.model.errors import AgconError, ConflictError, NotFoundError, SettingsError
from agcon.model.tasks import Condition, Task, TaskAction, TaskState
from agcon.runtimes.ax.failures import MALFORMED, CallError

if TYPE_CHECKING:
    from agcon.runtimes.ax.transport import Connection

PAGE_TASKS = 200

_PACKAGE = "ax.v1alpha1"
_METHODS: dict[TaskAction, str] = {"suspend": "SuspendTask", "resume": "ResumeTask"}
_STATES: dict[str, TaskState] = {
    "Running": "running",
    "Suspended": "suspended",
    "Completed": "completed",
    "Failed": "failed",
}
_OVER = ("Completed", "Failed", "Terminating")
_LATER = "It may be a build after AX 0.3 that numbers its fields anew, which is not supported"


class _Metadata(Frozen):
    name: str = Field(min_length=1)
    atespace: str = ""
    created: dt.datetime | None = None


class _Condition(Frozen):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _Status(Frozen):
    phase: str = ""
    id: str = ""
    actor: str = ""
    worker_ip: str = ""
    pending_approval: dict[str, str] | None = None
    usage: dict[str, int] = Field(default_factory=dict)
    conditions: tuple[_Condition, ...] = ()


class _Task(Frozen):
    metadata: _Metadata
    spec: dict[str, bool] = Field(default_factory=dict)
    status: _Status = _Status()


def task_of(decoded: dict[str, Any]) -> Task:
    """Raises `ValueError` if it is no task."""
    task = _Task.model_validate(decoded)
    status, created = task.status, task.metadata.created
    flagged, suspended = task.spec.get("suspend", False), status.phase == "Suspended"
    # The flag and the phase differ while a change is under way, and either action is then sound.
    legal: dict[TaskAction, bool] = {
        "suspend": not (flagged and suspended),
        "resume": flagged or suspended,
    }
    facts = {
        "Atespace": task.metadata.atespace,
        "Id": status.id,
        "Actor": status.actor,
        "Worker": status.worker_ip,
        "Awaits approval": (status.pending_approval or {}).get("action", ""),
        "Input tokens": str(status.usage.get("prompt_tokens", "")),
        "Output tokens": str(status.usage.get("completion_tokens", "")),
    }
    over = status.phase in _OVER
    return Task(
        name=task.metadata.name,
        phase=status.phase,
        state=_STATES.get(status.phase, "other"),
        requested="suspend" if flagged and not (suspended or over) else None,
        actions=tuple(action for action in legal if legal[action] and not over),
        created_at=created.timestamp() if created else None,
        facts={label: value for label, value in facts.items() if value},
        conditions=tuple(
            Condition(name=one.type, status=one.status, reason=one.reason, message=one.message)
            for one in status.conditions
        ),
    )


class Atespace:
    def __init__(self, connection: "Connection") -> None:
        self._connection, self._settings = connection, connection.settings

    async def tasks(self, most: int) -> list[Task]:
        """A server may give less than a page, and its list may shift between pages."""
        found: dict[str, Task] = {}
        offset = 0
        while len(found) < most:
            data = await self._call("ListTasks", limit=PAGE_TASKS, offset=offset)
            page, before = self._read(data, many=True), len(found)
            found |= {task.name: task for task in page}
            if len(found) == before:
                break
            offset += len(page)
        return list(found.values())[:most]

    async def task(self, name: str) -> Task:
        return self._read(await self._call("GetTask", name=name))[0]

    async def steer(self, name: str, action: TaskAction) -> Task:
        try:
            return self._read(await self._call(_METHODS[action], name=name))[0]
        except CallError as error:
            if error.turned_away:
                refusal = ConflictError if error.status == "FAILED_PRECONDITION" else AgconError
                raise refusal(str(error)) from None
            doubt = f"The request to {action} {name} may have arrived, and was not sent again."
            raise AgconError(f"{error} {doubt}") from None

    async def _call(self, method: str, **request: object) -> bytes:
        atespace = self._settings.atespace
        try:
            return await self._connection.call(
                f"{_PACKAGE}.AX.{method}", {"atespace": atespace, **request}
            )
        except CallError as error:
            if error.status == "NOT_FOUND" and "name" in request:
                where = f"in atespace '{atespace}' at {self._settings.url}"
                raise NotFoundError(f"There is no task '{request['name']}' {where}.") from None
            raise

    def _read(self, data: bytes, *, many: bool = False) -> list[Task]:
        def read_as(one: str, several: str) -> list[dict[str, Any]]:
            decoded = self._connection.decode(f"{_PACKAGE}.{several if many else one}", data)
            return list(decoded.get("tasks", ())) if many else [decoded]

        try:
            if any(one.get("status") for one in read_as("RenumberedTask", "RenumberedTasks")):
                raise SettingsError(
                    f"AX at {self._settings.url} is a build after 0.3 that numbers its "
                    "fields anew. agcon would misread its tasks, so it does not support it."
                )
            return [task_of(one) for one in read_as("Task", "ListTasksResponse")]
        except ValueError:
            raise CallError(self._settings, MALFORMED, _LATER) from None
