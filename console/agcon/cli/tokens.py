"""`agcon host token`: who may connect to this machine's host over TCP."""

from argparse import Namespace
from pathlib import Path

from pydantic import Field

from agcon.cli.connection import require_local
from agcon.cli.printing import print_json
from agcon.cli.progress import note, warn
from agcon.cli.table import print_table
from agcon.home import Home
from agcon.model.base import Frozen
from agcon.model.hosts import FullPath
from agcon.protocol import tokens
from agcon.protocol.settings import client_settings


class _Host(Frozen):
    token_file: FullPath | None = None


class _Settings(Frozen):
    host: _Host = Field(default_factory=_Host)


def add(args: Namespace) -> int:
    token = tokens.add_token(path := _file(args), args.name, args.role)
    if args.json:
        print_json({"name": args.name, "role": args.role, "token": token, "file": str(path)})
    else:
        print(token)
        note(f"Copy it now, since {path} keeps only its hash.")
    return 0


def list_(args: Namespace) -> int:
    known = tokens.read_tokens(path := _file(args))
    if warning := tokens.looseness(path):
        warn(warning)
    if args.json:
        print_json([{"name": token.name, "role": token.role} for token in known])
    else:
        rows = ((token.name, token.role) for token in known)
        print_table(("NAME", "ROLE"), rows, f"{path} holds no token.")
    return 0


def revoke(args: Namespace) -> int:
    tokens.revoke_token(_file(args), args.name)
    if args.json:
        print_json({"name": args.name, "revoked": True})
    else:
        print(f"Revoked {args.name}. A running host ends its connections.")
    return 0


def _file(args: Namespace) -> Path:
    require_local(args, "host token")
    home = Home.locate()
    named = args.token_file or client_settings(home, _Settings).host.token_file
    return tokens.token_file(home, named)
