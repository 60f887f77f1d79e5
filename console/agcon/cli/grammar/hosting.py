"""Commands that manage a host."""

from agcon.cli.grammar.flags import Group


def add_host(parent: Group) -> None:
    commands = Group(parent.add("host", None, "Manage the background host"), required=True)
    commands.add("status", "hosting:status", "Say whether it runs")
    commands.add("logs", "hosting:logs", "Print its diagnostic log")
    stop = commands.add("stop", "hosting:stop", "Stop it").add_mutually_exclusive_group()
    stop.add_argument("--drain", action="store_true", help="let running work finish first")
    stop.add_argument("--force", action="store_true", help="leave running work pending")
    commands.add("serve", "hosting:serve", "Run it in the foreground")
