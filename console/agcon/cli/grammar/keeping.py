"""Commands that find, name, archive and delete conversations."""

from agcon.cli.grammar import flags
from agcon.cli.grammar.flags import Group


def add_keeping(commands: Group) -> None:
    search = commands.add("search", "keeping:search", "Find text in conversations", "text")
    search.add_argument("--conversation", metavar="CONV", help="default: all on the host")
    search.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    text = "Say what finished, failed, changed and was spent lately"
    start = commands.add("digest", "keeping:digest", text).add_mutually_exclusive_group()
    start.add_argument("--since", default="24h", metavar="TIME", help="8h or a date; default: 24h")
    start.add_argument("--after", type=flags.seq, metavar="SEQ", help="an earlier digest's cursor")

    changes = [
        commands.add(name, f"keeping:{name}", text, "conversation")
        for name, text in (
            ("rename", "Give a conversation a title"),
            ("archive", "Take a conversation out of the lists"),
            ("unarchive", "Put an archived conversation back in the lists"),
            ("unqueue", "Take back a message that the agent does not have yet"),
        )
    ]
    changes[0].add_argument("title", metavar="TITLE")
    changes[-1].add_argument("message", metavar="MESSAGE", nargs="?", help="default: the latest")
    for parser in changes:
        parser.add_argument("--request-id", metavar="ID", help="makes a retry harmless")

    text = "Delete a conversation and all its text, for good"
    delete = commands.add("delete", "keeping:delete", text, "conversation")
    prune = commands.add("prune", "keeping:prune", "Delete the conversations that ended long ago")
    prune.add_argument("--older-than", required=True, metavar="TIME", help="such as 30d")
    prune.add_argument("--archived", action="store_true", help="only those that are archived")
    for parser in (delete, prune):
        parser.add_argument("--yes", action="store_true", help="do not ask")
        parser.add_argument("--dry-run", action="store_true", help="list them, delete nothing")
