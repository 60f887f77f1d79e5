"""An agent, as it is offered."""

from agcon.model.agents import AgentInfo
from agcon.ui.paint.pieces import Line, Piece, line, plain, words


def agent_line(agent: AgentInfo, tag: str = "") -> Line:
    """The id leads, since display names may repeat."""
    name = f"  {agent.name}" if agent.name != agent.id else ""
    readiness = ("✓ ready", "ok") if agent.ready else ("✗ not ready", "error")
    engine = " · ".join(filter(None, (agent.runtime, agent.model)))
    return line(
        (agent.id, "speaker"),
        (name, ""),
        (f"  {engine}", "muted"),
        right=((f"{tag}  " if tag else "", "accent"), readiness),
    )


def agent_facts(agent: AgentInfo) -> list[Piece]:
    facts = {"Runtime": agent.runtime, "Model": agent.model or "chosen by the runtime"}
    if agent.handoffs:
        facts["Hands off to"] = ", ".join(agent.handoffs)
    pieces: list[Piece] = [words((f"{k}: ", "muted"), (v, "")) for k, v in facts.items()]
    if agent.problem:
        pieces += plain(agent.problem, "error")
    if notice := agent.capabilities.notice:
        pieces += plain(notice, "warning")
    return pieces
