"""What the agent and the operator are told when an engine no longer has its session."""

from agcon.model.events import Noted

LEAD = "This conversation began in a session that is lost. So far:"


def introduced(brief: str) -> str:
    return f"{LEAD}\n\n{brief}"


def warning(agent: str, why: str, kind: str = "session") -> Noted:
    """`kind` is the engine's own word for one."""
    text = (
        f"The {kind} of {agent} could not be restored ({why.rstrip('.')}). "
        "It starts a new one, with a brief in place of its history."
    )
    return Noted(text=text, level="warning")
