"""Commands that find, name, archive and delete conversations."""

from agcon.cli.grammar.flags import Group


def add_keeping(commands: Group) -> None:
    pass
