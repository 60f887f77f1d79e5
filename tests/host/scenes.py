"""Shell commands whose progress a test controls, and a look at what they did."""

import psutil

from tests.support.model_server import shell
from tests.support.waiting import until


def slow(name="slow", first="echo working"):
    """Leaves one line in `effects`, then runs until the file `release` exists."""
    return shell(
        f"echo {name} >> effects; {first}; echo $$ > {name}.pid; "
        "while [ ! -e release ]; do sleep 0.05; done; echo finished"
    )


def quick(name="quick"):
    return shell(f"echo {name} >> effects")


def started(agcon, name="slow"):
    """The process of a `slow` command, once it runs."""
    path = agcon.workspace / f"{name}.pid"
    return psutil.Process(int(until(lambda: path.exists() and path.read_text().strip())))


def spoken(agcon, conversation):
    """Wait until the log holds the start of a reply. A gate only says that it has been sent."""
    until(lambda: agcon.events(conversation, "text_started"))


def release(agcon):
    (agcon.workspace / "release").touch()


def effects(agcon):
    path = agcon.workspace / "effects"
    return path.read_text().split() if path.exists() else []


def only_item(summary, kind):
    (item,) = summary["inbox"]
    assert item["kind"] == kind, item
    return item
