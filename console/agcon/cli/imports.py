"""`agcon import`: bring in a run that was saved elsewhere."""

import json
import re
import sys
import uuid
from argparse import Namespace
from pathlib import Path

from agcon.cli.changes import workspace_of
from agcon.cli.connection import call
from agcon.cli.printing import print_summary
from agcon.model.errors import UsageError
from agcon.protocol.commands import Import
from agcon.protocol.frames import REQUEST_BYTES

LARGEST_BYTES = REQUEST_BYTES - 2**20
FORMATS = {"run-state": re.compile(r'"\$schemaVersion"\s*:')}
"""What tells each format from the others. The host finds who can read it."""


async def import_(args: Namespace) -> int:
    text = _read(args.file)
    command = Import(
        format=args.format or _format_of(args.file, text),
        text=text,
        agent=args.agent,
        workspace=workspace_of(args),
    )
    print_summary(await call(command, args.request_id or uuid.uuid4().hex), as_json=args.json)
    return 0


def _read(name: str) -> str:
    try:
        with sys.stdin.buffer if name == "-" else Path(name).expanduser().open("rb") as file:
            content = file.read(LARGEST_BYTES + 1)
        if len(content) <= LARGEST_BYTES:
            text = content.decode("utf-8-sig")
            if len(json.dumps(text, ensure_ascii=False).encode()) <= LARGEST_BYTES:
                return text
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text.") from None
    raise UsageError(f"{name} is too large. The most is about {LARGEST_BYTES // 2**20} MB.")


def _format_of(name: str, text: str) -> str:
    for format, mark in FORMATS.items():
        if mark.search(text):
            return format
    raise UsageError(f"{name} is in no format that can be imported: {', '.join(FORMATS)}.")
