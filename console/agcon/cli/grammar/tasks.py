"""Commands for the tasks that a server runs outside any conversation."""

from agcon.cli.grammar.flags import Group


def add_tasks(commands: Group) -> None:
    pass
