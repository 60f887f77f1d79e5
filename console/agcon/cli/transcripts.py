"""`tail` and `export`: a conversation's events, as they come or all at once."""

import sys
from argparse import Namespace

from agcon.cli.connection import call, connect, time_limit
from agcon.cli.following import Follower
from agcon.cli.narration import Narrator
from agcon.cli.printing import print_json
from agcon.cli.progress import Meter, progress, while_printing
from agcon.cli.traces import export_otlp
from agcon.model.errors import UsageError
from agcon.protocol import exports
from agcon.protocol.commands import Show


async def tail(args: Namespace) -> int:
    summary = await call(Show(conversation=args.conversation))
    narrator = None if args.json else Narrator()
    follower = Follower(summary, after=args.after, to=narrator, as_json=args.json)
    async with time_limit(args.timeout, summary.id):
        await (follower.for_ever() if args.follow else follower.until_rest())
    return 0


async def export(args: Namespace) -> int:
    if args.format == "otlp":
        return await export_otlp(args)
    if args.content:
        raise UsageError("--content is for --format otlp. The other formats always hold it.")
    as_lines = args.format == "jsonl" or (args.json and args.format is None)
    async with await connect() as client:
        pieces = exports.export(client.call, args.conversation, "jsonl" if as_lines else "md")
        if args.json and not as_lines:
            with progress("Exporting"):
                text = "".join([piece async for piece in pieces])
            print_json({"markdown": text.removesuffix("\n")})
            return 0
        with while_printing(meter := Meter("Exporting")):
            async for piece in pieces:
                meter.done += sys.stdout.write(piece)
    return 0
