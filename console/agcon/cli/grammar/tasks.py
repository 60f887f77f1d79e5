"""Commands for the tasks that a server runs outside any conversation."""

import argparse

from agcon.cli.grammar.flags import Group


def add_tasks(commands: Group) -> None:
    text = "List, show, suspend or resume tasks on agents' servers"
    tasks = commands.add("tasks", "tasks:tasks", text)
    tasks.add_argument("name", metavar="NAME", nargs="?")
    tasks.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS, help="only its server")
    steering = tasks.add_mutually_exclusive_group()
    for action in ("suspend", "resume"):
        steering.add_argument(
            f"--{action}", dest="action", action="store_const", const=action, help=f"{action} it"
        )
