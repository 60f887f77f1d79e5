"""`--host all`: asking every host at once."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import TypeVar

from agcon.cli.connection import call
from agcon.cli.target import Target, target
from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.errors import AgconError, HostUnreachableError
from agcon.model.hosts import EVERY_HOST, LOCAL, Remote
from agcon.model.summary import Summary
from agcon.model.text import one_line
from agcon.protocol.client import Client
from agcon.protocol.commands import ListConversations, Returns
from agcon.protocol.hosts import configured_hosts
from agcon.protocol.results import Listing

R = TypeVar("R", bound=Frozen)


async def list_over_hosts(
    args: Namespace, query: ListConversations, show: Callable[[Sequence[Summary]], None]
) -> int:
    """Return the exit status. People see each host as it answers, and scripts get one array."""
    if args.host != EVERY_HOST:
        show((await call(query)).conversations)
        return 0

    def show_one(host: str, listing: Listing) -> None:
        print(f"== {host}")
        show(listing.conversations)
        print(flush=True)

    answers = await ask_every_host(query, None if args.json else show_one)
    if args.json:
        show([summary for answer in answers if answer for summary in answer.conversations])
    return HostUnreachableError.exit_status if None in answers else 0


async def ask_every_host(
    query: Returns[R], heard: Callable[[str, R], None] | None = None
) -> list[R | None]:
    """Each host's answer, the local one's first. One that gives none is reported, and is None."""

    async def ask(remote: Remote | None) -> R | None:
        name = remote.name if remote else LOCAL
        target.set(Target(name))  # For this task alone.
        try:
            async with await Client.connect(host=remote) as client:
                answer = await client.call(query)
        except AgconError as error:
            print(f"agcon: {name} is left out. {one_line(str(error), 2_000)}", file=sys.stderr)
            return None
        if heard:
            heard(name, answer)
        return answer

    return await asyncio.gather(*map(ask, [None, *configured_hosts(Home.locate())]))
