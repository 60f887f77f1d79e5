"""Apps on VeADK, each named `on_` and one of its runtimes."""

import os

from google.adk.apps import App
from toolkit import tools
from veadk import Agent


def keep_codex_offline():
    """VeADK writes Codex's settings anew for each turn, and has no option for these."""
    from veadk.runtime.codex import runtime

    pinned = runtime.pinned_codex_settings

    def offline():
        settings = pinned()
        settings["features"] |= {"plugins": False, "remote_plugin": False, "apps": False}
        off = {"enabled": False}
        return settings | {"analytics": off, "feedback": off, "check_for_update_on_startup": False}

    runtime.pinned_codex_settings = offline


def build(name):
    runtime, more = name.removeprefix("on_"), {}
    if runtime == "codex":
        keep_codex_offline()
        more["codex_runtime_config"] = {"workspace_root": os.environ["PIAGENT_WORKDIR"]}

    def agent(name, *below):
        keys = {"runtime": runtime, "tools": tools()[:3], "sub_agents": list(below), **more}
        return Agent(name=name, instruction=f"You are the {name}.", **keys)

    return App(name=name, root_agent=agent("desk", agent("dba")))
