"""What clients, the settings and the demo runtime have to agree on about the demo."""

from collections.abc import Iterable

from agcon.model.agents import AgentInfo
from agcon.model.base import AgentId

DEMO_PROMPT = "Checkout errors spiked today. Find out why, and put it right."
DEMO_MODEL = "demo:scripted"
DEMO_RECOVERY = "demo-recovery"
"""The id of the agent that the opening one hands off to."""


def demo_agent(agents: Iterable[AgentInfo]) -> AgentId:
    """The agent that opens the demo. It is `demo`, unless the settings use that id themselves."""
    return next(agent.id for agent in agents if agent.source == "demo")
