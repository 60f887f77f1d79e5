"""The work: three agents, and for each job the calls that its model makes, reply by reply.

An effect is named for its place in a job, as `j3/2.0`. So a reply that is asked for again names
the same effects, and losing it after they have happened shows as a repeat.
"""

import json
import random
import re
from collections.abc import Callable

from agcon.model.base import AgentId, JsonObject
from agcon_conformance import Call
from proof.crashes.ledger import Ledger

LEAD, RUNNER, AIDE = AGENTS = AgentId("lead"), AgentId("runner"), AgentId("aide")
"""Every job begins with the first, which has a cap. Only the second acts without asking."""
FIRST_CAP = 3
PRICES = {"input": 2, "cached_input": 1, "output": 8}
"""Dollars for a million tokens."""

JOB = re.compile(r"\bjob (j[\w.]+)")
EFFECT = re.compile(r"\bj[\d.]+/\d+\.\w+")

_STEPS = (
    ("shell",),
    ("shell", "shell"),
    ("shell", "shell", "shell"),
    ("deploy",),
    ("look", "look", "deploy"),
    ("deploy", "shell", "shell"),
)
_ROOT_STEPS = (
    ("ask_operator",),
    ("delegate",),
    ("delegate", "delegate"),
    ("shell", "delegate"),
    ("shell", "ask_operator", "shell"),
    ("handoff",),
)
_HANDOFFS = (("handoff",), ("shell", "handoff"))


def settings(model_url: str, ledger: Ledger) -> str:
    """`shell` runs in the worker. `deploy` and `look` are declared, so the host runs them."""
    deploy = ["sh", "-c", f"{ledger.script('$1')}; sleep 0.1", "sh", "{effect}"]
    text = f"""
        default_agent = "{LEAD}"
        [tools.deploy]
        description = "Has an effect."
        command = {json.dumps(deploy)}
        input_schema.required = ["effect"]
        input_schema.properties.effect.type = "string"
        [tools.look]
        description = "Has none."
        command = ["sleep", "0.05"]
        read_only = true
    """
    for agent in AGENTS:
        prices = "\n".join(f"{name} = {price}" for name, price in PRICES.items())
        text += f"""
            [prices.{agent}]
            {prices}
            [agents.{agent}]
            runtime = "builtin"
            model = "openai-compatible:{agent}"
            base_url = "{model_url}"
            approval = "{"auto" if agent == RUNNER else "ask"}"
            handoffs = {json.dumps(others(agent))}
            tools = ["shell", "ask_operator", "deploy", "look"]
            {f"budget.model_calls = {FIRST_CAP}" if agent == LEAD else ""}
        """
    return "\n".join(map(str.strip, text.splitlines()))


def others(agent: str) -> list[AgentId]:
    return [other for other in AGENTS if other != agent]


def prompt(job: str) -> str:
    return f"Do job {job} now"


def root_of(job: str) -> str:
    """A child of `j3` is `j3.2.0`."""
    return job.partition(".")[0]


def effect_of(arguments: JsonObject | None) -> str | None:
    found = EFFECT.search(json.dumps(arguments))
    return found[0] if found else None


def calls(seed: str, job: str, step: int, agent: str, ledger: Ledger) -> list[Call]:
    """Those of one reply. None are left once the job is done."""
    plan, chance = _plan(seed, job), random.Random(f"{seed} {job} {step}")
    arguments: dict[str, Callable[[str], JsonObject]] = {
        "shell": lambda place: {
            "command": f"sleep {chance.choice([0, 0.03])}; {ledger.script(f'{job}/{place}')}; "
            f"sleep {chance.choice([0, 0.1, 0.25])}"
        },
        "deploy": lambda place: {"effect": f"{job}/{place}"},
        "look": lambda _: {},
        "ask_operator": lambda _: {"question": "Go on?"},
        "handoff": lambda _: {"target": chance.choice(others(agent)), "note": "Carry on."},
        "delegate": lambda place: {
            "target": chance.choice([other for other in others(agent) if other != LEAD]),
            "task": prompt(f"{job}.{place}"),
        },
    }
    tools = plan[step] if step < len(plan) else ()
    return [Call(tool, arguments[tool](f"{step}.{n}")) for n, tool in enumerate(tools)]


def _plan(seed: str, job: str) -> list[tuple[str, ...]]:
    chance = random.Random(f"{seed} {job}")
    if job != root_of(job):
        return [chance.choice(_STEPS)]
    rest = [chance.choice(steps) for steps in (_STEPS, _ROOT_STEPS, _HANDOFFS)]
    return [chance.choice(_STEPS), *chance.sample(rest, len(rest))]
