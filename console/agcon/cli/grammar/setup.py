"""Commands that change and try the settings."""

from agcon.cli.grammar.flags import Group, Parser


def add_setup(parent: Group) -> None:
    config = parent.add("config", "setup:show", "Show, change and test agents and hosts")
    commands = Group(config, required=False)
    _add_agents(Group(commands.add("agent", None, "The host's agents"), required=True))
    _add_hosts(Group(commands.add("host", None, "The other hosts that you reach"), required=True))
    notify = parent.add(
        "notify", "setup:notify", "Check the hooks that tell you while you are away"
    )
    notify.add_argument("--test", action="store_true", help="send a notice through each")


def _add_agents(commands: Group) -> None:
    add = commands.add("add", "setup:add_agent", "Add one, or save one that was found", "id")
    change = commands.add("set", "setup:set_agent", "Change some of its keys", "id")
    for parser in (add, change):
        _values(parser)
        parser.add_argument("--default", action="store_true", help="make it default_agent")
    commands.add("remove", "setup:remove_agent", "Remove one. Its conversations stay", "id")
    test = commands.add("test", "setup:check_agent", "Run its checks, which call no model", "id")
    test.add_argument("--turn", action="store_true", help="also run one tiny real turn")
    commands.add("keys", "setup:agent_keys", "List the keys that a runtime takes", "runtime")


def _add_hosts(commands: Group) -> None:
    _values(commands.add("add", "setup:add_host", "Add one", "name"))
    _values(commands.add("set", "setup:set_host", "Change some of its keys", "name"))
    commands.add("remove", "setup:remove_host", "Remove one. Its work goes on", "name")
    commands.add("test", "setup:check_host", "Connect, and give version, role and delay", "name")
    commands.add("keys", "setup:host_keys", "List the keys that a host takes")


def _values(parser: Parser) -> None:
    """With nargs="*", Python 3.11 would miss those that stand after a flag."""
    text = "KEY= takes a key away"
    values = parser.add_argument("values", metavar="KEY=VALUE", nargs="+", default=(), help=text)
    values.required = False
