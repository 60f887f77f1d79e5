"""`agcon import`: bring in an export, or a run that was saved elsewhere."""

import base64
import hashlib
import json
import re
import sys
import uuid
from argparse import Namespace
from typing import BinaryIO

from agcon.cli.connection import call, connect
from agcon.cli.printing import print_summary
from agcon.cli.progress import Meter, progress
from agcon.cli.target import workspace_of
from agcon.model.errors import UsageError
from agcon.protocol.commands import Import
from agcon.protocol.downloads import typed_path
from agcon.protocol.frames import REQUEST_BYTES
from agcon.protocol.keeping import EXPORT_FORMAT, Upload

LARGEST_BYTES = REQUEST_BYTES - 2**20
PART_BYTES = 2 * 2**20
FORMATS = {
    EXPORT_FORMAT: re.compile(rb'\A[^\n]*"export_began"|^\{\s*"(event|seq)"\s*:', re.MULTILINE),
    "run-state": re.compile(rb'"\$schemaVersion"\s*:'),
}
"""What tells each format from the others. The host finds who can read it."""


async def import_(args: Namespace) -> int:
    name, request = args.file, args.request_id or uuid.uuid4().hex
    try:
        with sys.stdin.buffer if name == "-" else typed_path(name).open("rb") as file:
            start = file.read(LARGEST_BYTES + 1)
            format = args.format or _format_of(name, start)
            if format == EXPORT_FORMAT:
                # A folder is only used if it is named: this conversation never worked in it.
                workspace = None if args.workspace is None else workspace_of(args)
                with progress(meter := Meter("Sending")):
                    upload = await _upload(name, start, file, request, meter)
                command = Import(
                    format=format, upload=upload, agent=args.agent, workspace=workspace
                )
            else:
                text, workspace = _text(name, start), workspace_of(args)
                command = Import(format=format, text=text, agent=args.agent, workspace=workspace)
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    with progress("The host is checking and storing it"):
        summary = await call(command, request)
    print_summary(summary, as_json=args.json)
    return 0


async def _upload(name: str, start: bytes, rest: BinaryIO, request: str, meter: Meter) -> str:
    """Its name comes from the request's, so that a retry is the very same command."""
    upload, offset = hashlib.sha256(request.encode()).hexdigest(), 0
    async with await connect() as client:
        while (part := start[offset : offset + PART_BYTES] or rest.read(PART_BYTES)) or not offset:
            if not part:
                raise UsageError(f"{name} is empty.")
            encoded = base64.b64encode(part).decode()
            await client.call(Upload(upload=upload, offset=offset, base64=encoded))
            meter.done = offset = offset + len(part)
    return upload


def _text(name: str, content: bytes) -> str:
    if len(content) <= LARGEST_BYTES:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError(f"{name} is not UTF-8 text.") from None
        if len(json.dumps(text, ensure_ascii=False).encode()) <= LARGEST_BYTES:
            return text
    raise UsageError(f"{name} is too large. The most is about {LARGEST_BYTES // 2**20} MB.")


def _format_of(name: str, start: bytes) -> str:
    for format, mark in FORMATS.items():
        if mark.search(start):
            return format
    _text(name, start)  # Either of its errors says more.
    raise UsageError(f"{name} is in no format that can be imported: {', '.join(FORMATS)}.")
