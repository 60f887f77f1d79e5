"""`agcon grants`: what a conversation may do without asking again."""

import uuid
from argparse import Namespace

from agcon.cli.connection import call
from agcon.cli.printing import print_json
from agcon.cli.table import Column, print_table
from agcon.protocol.grants import ListGrants, RevokeGrant


async def grants(args: Namespace) -> int:
    if args.revoke is not None:
        command = RevokeGrant(conversation=args.conversation, grant=args.revoke)
        await call(command, args.request_id or uuid.uuid4().hex)
    standing = (await call(ListGrants(conversation=args.conversation))).grants
    if args.json:
        print_json(standing)
    else:
        rows = ((grant.id, grant.in_words()) for grant in standing)
        print_table(("ID", Column("ALLOWS", "advice")), rows, "No standing grants.")
    return 0
