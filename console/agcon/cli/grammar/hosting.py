"""Commands that manage a host."""

from pathlib import Path

from agcon.cli.grammar.flags import Group, Parser


def add_host(parent: Group) -> None:
    commands = Group(parent.add("host", None, "Manage the background host"), required=True)
    commands.add("status", "hosting:status", "Say whether it runs")
    commands.add("logs", "hosting:logs", "Print its diagnostic log")
    stop = commands.add("stop", "hosting:stop", "Stop it").add_mutually_exclusive_group()
    stop.add_argument("--drain", action="store_true", help="let running work finish first")
    stop.add_argument("--force", action="store_true", help="leave running work pending")
    _add_serve(commands)
    salvage = commands.add(
        "salvage", "salvage:salvage", "Recover a damaged log, and keep the original"
    )
    salvage.add_argument("--dry-run", action="store_true", help="say what is lost, change nothing")
    _add_tokens(Group(commands.add("token", None, "Say who may connect over TCP"), required=True))
    pipe = commands.add("pipe", "pipe:pipe", "Join stdin and stdout to it, which is what ssh runs")
    pipe.add_argument("--no-start", action="store_true", help="fail if it is not running")


def _add_serve(commands: Group) -> None:
    serve = commands.add("serve", "hosting:serve", "Run it in the foreground")
    serve.add_argument("--listen", metavar="HOST:PORT", help="also take connections over TCP")
    _token_file(serve)
    serve.add_argument("--cert-file", type=_full_path, metavar="FILE", help="a PEM chain, for TLS")
    serve.add_argument("--key-file", type=_full_path, metavar="FILE", help="its key")
    serve.add_argument("--allow-plaintext", action="store_true", help="no TLS, even off loopback")


def _add_tokens(commands: Group) -> None:
    add = commands.add("add", "tokens:add", "Make a token, and print it once", "name")
    add.add_argument("--role", choices=("operate", "watch"), default="operate")
    _token_file(add)
    _token_file(commands.add("list", "tokens:list_", "List names and roles"))
    _token_file(commands.add("revoke", "tokens:revoke", "End a token and its connections", "name"))


def _token_file(parser: Parser) -> None:
    text = "default: token_file in [host], or `tokens` beside the settings"
    parser.add_argument("--token-file", type=_full_path, metavar="FILE", help=text)


def _full_path(text: str) -> str:
    return text if text.startswith("~/") else str(Path(text).absolute())
