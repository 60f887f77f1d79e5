"""Apps on ADK itself: `ops` can be resumed and has a tree of agents, and `plain` has neither."""

import os

from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.integrations.openai import OpenAILlm
from toolkit import tools


def agent(name, *sub_agents):
    model = OpenAILlm(model="scripted", base_url=os.environ["MODEL_URL"], api_key="none")
    return LlmAgent(
        name=name,
        model=model,
        instruction=f"You are the {name} desk.",
        tools=tools(),
        sub_agents=list(sub_agents),
    )


def build(name):
    if name == "plain":
        return App(name=name, root_agent=agent("solo"))
    root = agent("triage", agent("billing", agent("refunds")), agent("dba"))
    return App(
        name=name, root_agent=root, resumability_config=ResumabilityConfig(is_resumable=True)
    )
