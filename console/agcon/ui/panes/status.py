"""The rows under the transcript: what the conversation is doing, and who could take it over."""

from collections.abc import Callable, Sequence

from textual import events

from agcon.model.agents import AgentInfo
from agcon.model.base import AgentId
from agcon.model.summary import Summary
from agcon.model.text import duration, one_line
from agcon.model.values import Message
from agcon.ui.paint import figures
from agcon.ui.paint.agents import agent_facts
from agcon.ui.paint.pieces import BLANK, Piece, Span, hints, line, words
from agcon.ui.state.desk import Desk
from agcon.ui.widgets.canvas import Label

QUIET_SECONDS = 3
MOST_QUEUED = 3

_TAKE_BACK = "take back"
_OWNERLESS = ("pending", "unknown")
_HINTS = {
    "running": "Enter steers the running turn",
    "waiting": "Enter queues a message until it goes on",
    **dict.fromkeys(_OWNERLESS, "Resume or stop it first"),
}


class Queue(Label):
    """The messages that the agent has not had yet."""

    def __init__(self, take_back: Callable[[Message], None]) -> None:
        super().__init__()
        self._take_back = take_back
        self._rows: Sequence[Message | None] = ()

    def show_messages(self, messages: Sequence[Message], *, can_take: bool) -> None:
        shown, button = messages[-MOST_QUEUED:], ((_TAKE_BACK, "accent"),) * can_take
        rows = [line(("queued  ", "muted"), (one_line(m.text), ""), right=button) for m in shown]
        if earlier := len(messages) - len(shown):
            rows.insert(0, line((f"… {earlier:,} more queued before these", "muted")))
        self._rows = [*[None] * bool(earlier), *shown]
        self.show(*rows)

    def on_click(self, event: events.Click) -> None:
        spot = event.get_content_offset(self)
        if spot is None or event.chain > 1 or spot.x < self.size.width - len(_TAKE_BACK):
            return
        for message in filter(None, self._rows[spot.y : spot.y + 1]):
            self._take_back(message)


def queued(summary: Summary | None) -> list[Message]:
    return [one for one in summary.queued if one.origin == "operator"] if summary else []


def composer_hint(desk: Desk) -> str:
    """What Enter would do, for an empty composer to say."""
    summary = desk.summary
    if desk.read_only:
        return "Read-only: this console watches, and sends nothing"
    if summary and summary.followed:
        return f"Read-only. {desk.keymap.told('elsewhere')} adopts it"
    if desk.link.problem and not desk.link.stopped:
        return "Enter waits a while for the host"
    if summary and summary.state in _OWNERLESS and any(one.is_decision for one in summary.inbox):
        return "Settle its inbox item first"
    if summary and summary.state == "running" and not desk.capabilities(summary.agent).steers:
        return "Enter queues a message for the next turn"
    return _HINTS.get(summary.state, "") if summary else ""


def status_rows(summary: Summary, desk: Desk, *, roomy: bool) -> list[Piece]:
    roster, live = desk.roster, desk.link.is_live
    if summary.followed and live:
        mark, style = figures.STATE_MARKS[summary.state]
        said = (f"{mark} ", style), ("read-only  ", "bold"), (summary.followed.reason, "muted")
        return [words(*said)]
    pieces: list[Piece] = []
    if not summary.inbox or summary.state != "waiting":
        pieces.append(_state(summary, live=live))
    agent = roster.get(summary.agent)
    if agent and agent.capabilities.notice:
        pieces.append((words if roomy else line)((agent.capabilities.notice, "thought")))
    if agent and agent.handoffs:
        targets = [span for name in agent.handoffs for span in _target(name, agent, roster)]
        key = "" if desk.read_only else desk.keymap.shown("handoff")
        pieces.append(line(("Hand off to: ", "muted"), *targets[:-1], right=((key, "key"),)))
    return pieces


def welcome(agent: AgentInfo | None, desk: Desk) -> list[Piece]:
    """What stands in place of a transcript before there is one."""
    if agent is None:
        ways = {"watch": "shows all conversations.", "help": "lists the keys."}
        ways = ways if desk.read_only else {"new": "begins a conversation."} | ways
        keys = ((desk.keymap.shown(name), does) for name, does in ways.items())
        return [BLANK, *(words(*hints([one])) for one in keys if one[0])]
    workspace = desk.workspace
    pieces = [BLANK, line(("New conversation with ", ""), (agent.id, "speaker")), BLANK]
    own = agent.capabilities.private_workspace or workspace is None
    place = words(("Workspace: ", "muted"), ("a private one" if own else workspace or "", ""))
    return [*pieces, place, *agent_facts(agent)]


def _state(summary: Summary, *, live: bool) -> Piece:
    mark, style = figures.STATE_MARKS[summary.state]
    said, aside = str(summary.state), ""
    if not live:
        mark, style, said = "○", "warning", f"was {summary.state} when the host was last heard"
    elif summary.resume_at:
        said = f"resumes by itself in {duration(summary.resume_at - figures.now())}"
    elif summary.state == "running":
        said = summary.activity or "running"
        if figures.now() - summary.progress_at >= QUIET_SECONDS:
            aside = f"silent {figures.age(summary.progress_at)}"
    elif summary.error and not summary.inbox:
        said = f"{summary.state}: {one_line(summary.error)}"
    if summary.plan and not aside:
        done = sum(step.status == "completed" for step in summary.plan)
        aside = f"plan {done}/{len(summary.plan)}"
    return line((f"{mark} ", style), (said, "muted"), right=((aside, "muted"),))


def _target(name: AgentId, source: AgentInfo, roster: dict[AgentId, AgentInfo]) -> list[Span]:
    target = roster.get(name)
    notes = [target.runtime] if target and target.runtime != source.runtime else []
    notes += [] if target and target.ready else ["not ready"]
    return [(name, "agent"), (f" ({', '.join(notes)})" * bool(notes), "muted"), (" · ", "line")]
