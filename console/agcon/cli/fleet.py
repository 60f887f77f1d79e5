"""Listing the conversations of the chosen host, or with `--host all` of every host at once."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from agcon.cli.connection import call
from agcon.cli.target import Target, target
from agcon.home import Home
from agcon.model.errors import AgconError, HostUnreachableError
from agcon.model.hosts import EVERY_HOST, LOCAL, Remote
from agcon.model.summary import Summary
from agcon.model.text import one_line
from agcon.protocol.client import Client
from agcon.protocol.commands import ListConversations
from agcon.protocol.hosts import configured_hosts


async def list_over_hosts(
    args: Namespace, query: ListConversations, show: Callable[[Sequence[Summary]], None]
) -> int:
    """Return the exit status. People see each host as it answers, and scripts get one array."""
    if args.host != EVERY_HOST:
        show((await call(query)).conversations)
        return 0

    async def ask(remote: Remote | None) -> Sequence[Summary] | None:
        name = remote.name if remote else LOCAL
        target.set(Target(name))  # For this task alone.
        try:
            async with await Client.connect(host=remote) as client:
                found = (await client.call(query)).conversations
        except AgconError as error:
            print(f"agcon: {name} is left out. {one_line(str(error), 2_000)}", file=sys.stderr)
            return None
        if not args.json:
            print(f"== {name}")
            show(found)
            print(flush=True)
        return found

    answers = await asyncio.gather(*map(ask, [None, *configured_hosts(Home.locate())]))
    if args.json:
        show([summary for found in answers for summary in found or ()])
    return HostUnreachableError.exit_status if None in answers else 0
