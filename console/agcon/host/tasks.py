"""Passing commands about tasks to the runtime that has them."""

from agcon.host.journal import Caller
from agcon.host.roster import Roster
from agcon.model.base import Frozen
from agcon.protocol.tasks import TaskCommand


async def answer(roster: Roster, command: TaskCommand, caller: Caller) -> Frozen:
    raise NotImplementedError
