"""What `agcon host salvage` runs: `python -m agcon.host.salvaging CONFIG_DIR DATA_DIR [--dry-run]`.

It stands in a host's place, and prints a reply as a host would send it.
"""

import sys
from pathlib import Path

from agcon.home import Home
from agcon.host.tenancy import take_lock
from agcon.model.errors import AgconError, ConflictError
from agcon.model.salvage import Report
from agcon.protocol.frames import Fault, Reply
from agcon.store.salvage.replacing import salvage


def main(arguments: list[str]) -> None:
    home = Home(Path(arguments[0]), Path(arguments[1]))
    try:
        reply = Reply(id=0, result=_salvage_alone(home, dry_run="--dry-run" in arguments))
    except AgconError as error:
        reply = Reply(id=0, error=Fault(code=error.code, message=str(error)))
    sys.stdout.buffer.write(reply.model_dump_json().encode())


def _salvage_alone(home: Home, *, dry_run: bool) -> Report:
    home.prepare()
    if not take_lock(home):
        raise ConflictError("The host is running. Stop it first: `agcon host stop --force`.")
    return salvage(home, dry_run=dry_run)


if __name__ == "__main__":
    main(sys.argv[1:])
