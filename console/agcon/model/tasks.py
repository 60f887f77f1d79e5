"""Work that a server runs outside any conversation."""

from typing import Literal

from pydantic import Field

from agcon.model.base import AgentId, Frozen

TaskAction = Literal["suspend", "resume"]
TaskState = Literal["running", "suspended", "completed", "failed", "other"]


class Condition(Frozen):
    name: str
    status: str
    reason: str = ""
    message: str = ""

    def in_words(self) -> str:
        why = ": ".join(part for part in (self.reason, self.message) if part)
        return f"{self.status} ({why})" if why else self.status


class Task(Frozen):
    name: str
    phase: str
    """In the server's own words."""
    state: TaskState = "other"
    requested: TaskAction | None = None
    """What the server has been asked for and has not done yet."""
    actions: tuple[TaskAction, ...] = ()
    """Those that are legal now."""
    created_at: float | None = None
    facts: dict[str, str] = Field(default_factory=dict)
    """Whatever else the server tells, by a label for people."""
    conditions: tuple[Condition, ...] = ()

    @property
    def standing(self) -> str:
        phase = self.phase or "no phase yet"
        return f"{phase}, asked to {self.requested}" if self.requested else phase

    def why_not(self, action: TaskAction) -> str:
        return f"Task {self.name} is {self.standing}, so there is nothing to {action}."

    def details(self) -> list[tuple[str, str]]:
        return [*self.facts.items(), *((one.name, one.in_words()) for one in self.conditions)]


class AgentTask(Task):
    agent: AgentId
    """The one on whose server it runs."""
