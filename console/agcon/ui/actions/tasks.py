"""Watching, suspending and resuming the tasks that agents' servers run."""

import asyncio

from agcon.model.base import AgentId
from agcon.model.errors import AgconError, NotFoundError
from agcon.model.tasks import AgentTask, TaskAction, TaskState
from agcon.protocol.tasks import ListTasks, SteerTask, Tasks
from agcon.ui.actions.context import Context
from agcon.ui.dialogs.picker import Choice, Picker
from agcon.ui.dialogs.reader import Confirmation
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Piece, Span, line, plain, words

REFRESH_SECONDS = 2.0

_ACTIONS: dict[str, TaskAction] = {"s": "suspend", "r": "resume"}
_MARKS: dict[TaskState, Span] = {
    "running": figures.STATE_MARKS["running"],
    "suspended": figures.STATE_MARKS["cancelled"],
    "completed": figures.STATE_MARKS["completed"],
    "failed": figures.STATE_MARKS["failed"],
    "other": ("·", "muted"),
}


async def browse(context: Context) -> None:
    watch = _Watch(context)
    watch.take(found := await context.desk.link.call(ListTasks()))
    if not found.tasks:
        raise NotFoundError(" ".join([found.why_none(), *found.problems.values()]))
    task = None
    while picked := await context.ask(_LivePicker(watch, task)):
        key, task = picked
        try:
            await _steer(context, watch, task, _ACTIONS[key])
        except AgconError as error:
            context.app.notify(str(error), severity="error", timeout=8)


async def _steer(context: Context, watch: "_Watch", task: AgentTask, action: TaskAction) -> None:
    if action not in task.actions:
        context.say(task.why_not(action))
        return
    about = [*plain(task.name, "bold"), *plain(f"On {task.agent}. It is {task.standing}.")]
    if await context.ask(Confirmation(f"{action.capitalize()} this task?", about, action)):
        # Not as a change, which would be sent again if the link broke.
        steer = SteerTask(name=task.name, agent=task.agent, action=action)
        watch.replace(await context.desk.link.call(steer))
        context.say(f"Asked the server to {action} {task.name}.")


class _Watch:
    """The tasks as they were last seen. Those of a server that stops answering stay, as stale."""

    def __init__(self, context: Context) -> None:
        self.tasks: list[AgentTask] = []
        self.problems: list[str] = []
        self.title = f"Tasks{context.desk.on_host}"
        self._context = context
        self._seen_at: dict[AgentId, float] = {}
        self._stale: set[AgentId] = set()

    async def refresh(self) -> None:
        try:
            self.take(await self._context.desk.link.call(ListTasks()))
        except AgconError as error:
            self.problems, self._stale = [str(error)], set(self._seen_at)

    def take(self, found: Tasks) -> None:
        self._stale = set(found.problems) - {one.agent for one in found.tasks}
        self._seen_at |= {one: figures.now() for one in found.agents if one not in self._stale}
        kept = (one for one in self.tasks if one.agent in self._stale)
        self.tasks = sorted([*found.tasks, *kept], key=_key)
        self.problems = [f"{agent}: {problem}" for agent, problem in found.problems.items()]

    def replace(self, task: AgentTask) -> None:
        self.tasks = [task if _key(one) == _key(task) else one for one in self.tasks]

    def choices(self) -> list[Choice[AgentTask]]:
        return [self._choice(task) for task in self.tasks]

    def _choice(self, task: AgentTask) -> Choice[AgentTask]:
        mark, style = _MARKS[task.state]
        stale = task.agent in self._stale
        staleness = f"stale {figures.age(self._seen_at[task.agent])}  " if stale else ""
        age = "" if task.created_at is None else figures.age(task.created_at)
        row = line(
            (f"{mark} ", style),
            (task.name, ""),
            right=(
                (staleness, "warning"),
                (f"{task.standing}  ", style),
                (task.agent, "agent"),
                (f" {age:>6}", "muted"),
            ),
        )
        return Choice(task, row, _about(task))


class _LivePicker(Picker[AgentTask]):
    def __init__(self, watch: _Watch, at: AgentTask | None) -> None:
        start = next((n for n, one in enumerate(watch.tasks) if at and _key(one) == _key(at)), 0)
        super().__init__(watch.title, watch.choices(), list(_ACTIONS.items()), start)
        self._watch = watch

    def on_mount(self) -> None:
        self.run_worker(self._keep_current())

    async def _keep_current(self) -> None:
        while True:
            self.complain("\n".join(self._watch.problems))
            await asyncio.sleep(REFRESH_SECONDS)
            await self._watch.refresh()
            self._renew(self._watch.choices())

    def _renew(self, choices: list[Choice[AgentTask]]) -> None:
        """The cursor stays on its task while others come and go."""
        current = self._list.current
        self._list.empty = "" if choices else "There are no tasks now."
        self._list.show(choices)
        for choice in choices:
            if current and _key(choice.value) == _key(current.value):
                self._list.point_at(self._list.key_of(choice))
        if not current or (now := self._list.current) is None or now.detail != current.detail:
            self._describe()
        if choices:
            self._choices = choices
            self.on_resize()


def _key(task: AgentTask) -> tuple[str, str]:
    return task.agent, task.name


def _about(task: AgentTask) -> list[Piece]:
    details = [("Name", task.name), *task.details()]
    return [words((f"{label}: ", "muted"), (value, "")) for label, value in details]
