"""Searching and deleting stored conversations."""

from agcon.host.journal import Caller
from agcon.model.base import Frozen
from agcon.protocol.commands import KeepingCommand


class Keeper:
    async def answer(self, command: KeepingCommand, caller: Caller) -> Frozen:
        raise NotImplementedError
