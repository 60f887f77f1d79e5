"""The host's way to the secrets that an agent needs."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agcon.model.agents import Agent
from agcon.model.base import Environment
from agcon.model.errors import SettingsError
from agcon.model.secrets import SecretSource
from agcon.runtimes.endpoints import SHORTEST_KEY
from agcon.runtimes.secrets import known, sources
from agcon.runtimes.tools.faults import RefusedError
from agcon.runtimes.tools.reach import Reach
from agcon.runtimes.tools.templates import script_of

KEPT_SECONDS = 300
"""A run begins anew after each approval, and `op` may want a fingerprint each time."""

Sources = Mapping[str, SecretSource]


@dataclass
class _Fetch:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    at: float = field(default_factory=time.monotonic)
    value: str | None = field(default=None, repr=False)


class Keyring:
    def __init__(self) -> None:
        self._fetches: dict[object, _Fetch] = {}

    async def fetch(
        self, agent: Agent, defined: Sources, environment: Environment, reach: Reach | None = None
    ) -> dict[str, str]:
        """The values of `agent.secrets`, by name. Raises `SettingsError` if one cannot be had."""
        values, reach = {}, reach or Reach()
        for name in agent.secrets:
            source = defined[name]
            with _blaming(agent, name):
                if source.command:
                    reach.require_beyond(_code_of(source, environment))
                    values[name] = await self._run(source, reach.cleared(environment))
                else:
                    values[name] = sources.read(source, environment)
            known.learn({values[name].strip(): name})
        return values

    async def _run(self, source: SecretSource, environment: Environment) -> str:
        since = time.monotonic() - KEPT_SECONDS
        self._fetches = {key: one for key, one in self._fetches.items() if one.at > since}
        fetch = self._fetches.setdefault((source, frozenset(environment.items())), _Fetch())
        async with fetch.lock:
            fetch.value = fetch.value or await sources.run(source, environment)
            return fetch.value


def require(agent: Agent, defined: Sources, environment: Environment) -> None:
    """Raise `SettingsError` for what can be seen to be missing without running anything."""
    for name in agent.secrets:
        with _blaming(agent, name):
            look = sources.program if defined[name].command else sources.read
            look(defined[name], environment)


def learn_those_at_hand(defined: Sources, keys: Iterable[str], environment: Environment) -> None:
    """Keys, and secrets in variables and files: a command may print one that no tool declares."""
    found = {environment.get(name, "").strip(): name for name in sorted(keys)}
    names = {value: name for value, name in found.items() if len(value) >= SHORTEST_KEY}
    for name, source in defined.items():
        if not source.command:
            with contextlib.suppress(SettingsError):
                names[sources.read(source, environment).strip()] = name
    known.learn(names)


def _code_of(source: SecretSource, environment: Environment) -> Iterator[Path]:
    assert source.command
    yield Path(sources.program(source, environment))
    if script := script_of(source.command):
        yield Path("/", script)


@contextlib.contextmanager
def _blaming(agent: Agent, name: str) -> Iterator[None]:
    try:
        yield
    except (sources.SecretError, RefusedError) as error:
        raise SettingsError(f"Agent {agent.id} needs the secret {name}, but {error}.") from None
