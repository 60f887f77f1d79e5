"""Hosts, and what was missed on them, in a few words."""

from collections.abc import Iterable
from decimal import Decimal

from agcon.model.text import counted, dollars, one_line
from agcon.protocol.keeping import Digest
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Span
from agcon.ui.state.link import Link

NAME_CELLS = 28


def host_mark(link: Link) -> Span:
    name = one_line(link.host, NAME_CELLS)
    if link.is_live:
        return f"{name} ●", "ok"
    if link.problem is None:
        return f"{name} ○", "muted"
    fate = "stale" if link.welcome else "down"
    return f"{name} ○ {fate} {figures.age(link.stale_since)}", "warning"


def missed_in_words(digests: Iterable[Digest]) -> str:
    missed = [one for digest in digests for one in digest.conversations]
    finished, failed = sum(one.completed for one in missed), sum(one.failed for one in missed)
    files = sum(one.files_changed for one in missed)
    costs = [one.usage.cost_usd for one in missed]
    cost = sum(filter(None, costs), Decimal(0))
    parts = {
        f"{finished} finished": finished,
        f"{failed} failed": failed,
        f"{counted(files, 'file')} changed": files,
        f"{'at least ' * (None in costs)}{dollars(cost)} spent": cost,
    }
    return ", ".join(words for words, amount in parts.items() if amount)
