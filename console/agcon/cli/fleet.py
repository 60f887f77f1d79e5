"""Asking the chosen host, or with `--host all` every host at once."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from agcon.cli.connection import call
from agcon.cli.printing import print_json
from agcon.cli.progress import progress, warn
from agcon.cli.table import Header, print_table
from agcon.cli.target import Target, host_cell, target
from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.errors import AgconError, HostUnreachableError, UsageError
from agcon.model.hosts import LOCAL, Remote
from agcon.protocol.client import Client
from agcon.protocol.commands import ListConversations, Returns
from agcon.protocol.hosts import configured_hosts
from agcon.protocol.plain import Json

R = TypeVar("R", bound=Frozen)


@dataclass(frozen=True)
class Answers(Generic[R]):
    by_host: dict[str, R]
    """The local host's first."""
    status: int = 0
    """The exit status, which says whether a host was left out."""

    def print_table(
        self,
        header: Header,
        rows: Callable[[R], Iterable[Sequence[str]]],
        empty: str,
    ) -> None:
        body = ([*host_cell(host), *row] for host, one in self.by_host.items() for row in rows(one))
        print_table([*host_cell("HOST"), *header], body, empty)

    def print_array(self, things: Callable[[R], Iterable[Frozen]]) -> None:
        named = target.get().is_every_host
        print_json(
            [
                thing.model_dump(mode="json") | ({"host": host} if named else {})
                for host, one in self.by_host.items()
                for thing in things(one)
            ]
        )


def require_one_host(why: str) -> None:
    if target.get().is_every_host:
        raise UsageError(f"{why} Name that one with --host.")


async def ask(query: Returns[R], doing: str = "Waiting", *, start: bool = True) -> Answers[R]:
    """Of several hosts, one that gives no answer is reported and left out."""
    if not target.get().is_every_host:
        with progress(doing):
            return Answers({target.get().host: await call(query)})
    awaited = {LOCAL: None} | {one.name: one for one in configured_hosts(Home.locate())}
    names = list(awaited)

    async def ask_one(name: str, remote: Remote | None) -> R | None:
        target.set(Target(name))  # For this task alone.
        try:
            async with await Client.connect(host=remote, start=start) as client:
                answer = await client.call(query)
            target.get().warn_once(client.welcome.settings_problem)
            return answer
        except AgconError as error:
            warn(f"{name} is left out. {error}")
            return None
        finally:
            names.remove(name)

    with progress(lambda: f"{doing}: {', '.join(names)}"):
        replies = await asyncio.gather(*(ask_one(*pair) for pair in awaited.items()))
    found = {name: one for name, one in zip(awaited, replies, strict=True) if one is not None}
    return Answers(found, 0 if len(found) == len(awaited) else HostUnreachableError.exit_status)


def conversations_as_json(query: Json) -> tuple[list[Json], int]:
    answers = asyncio.run(ask(ListConversations.model_validate(query)))
    listed = (one for listing in answers.by_host.values() for one in listing.conversations)
    return [one.model_dump(mode="json") for one in listed], answers.status
