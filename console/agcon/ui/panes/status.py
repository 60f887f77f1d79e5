"""The rows under the transcript: what the conversation is doing, and who could take it over."""

from agcon.model.agents import AgentInfo
from agcon.model.base import AgentId
from agcon.model.summary import Summary
from agcon.model.text import duration, one_line
from agcon.ui.paint import figures
from agcon.ui.paint.agents import agent_facts
from agcon.ui.paint.pieces import BLANK, Piece, Span, hints, line, words

QUIET_SECONDS = 3
MOST_QUEUED = 3


def status_rows(
    summary: Summary, roster: dict[AgentId, AgentInfo], *, live: bool, roomy: bool
) -> list[Piece]:
    if summary.followed and live:
        mark, style = figures.STATE_MARKS[summary.state]
        said = (f"{mark} ", style), ("read-only  ", "bold"), (summary.followed.reason, "muted")
        return [words(*said)]
    pieces: list[Piece] = []
    queued = [message for message in summary.queued if message.origin == "operator"]
    for message in queued[-MOST_QUEUED:]:
        pieces.append(line(("queued  ", "muted"), (one_line(message.text), "")))
    if not summary.inbox or summary.state != "waiting":
        pieces.append(_state(summary, live=live))
    agent = roster.get(summary.agent)
    if agent and agent.capabilities.notice:
        pieces.append((words if roomy else line)((agent.capabilities.notice, "thought")))
    if agent and agent.handoffs:
        targets = [span for name in agent.handoffs for span in _target(name, agent, roster)]
        pieces.append(line(("Hand off to: ", "muted"), *targets[:-1], right=(("h", "key"),)))
    return pieces


def welcome(agent: AgentInfo | None, workspace: str | None) -> list[Piece]:
    """What stands in place of a transcript before there is one."""
    if agent is None:
        return [BLANK, words(*hints([("^n", "begins a conversation."), ("?", "lists the keys.")]))]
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
