"""The order of the rows, which changes around the cursor and never under it."""

from collections.abc import Callable, Iterable
from decimal import Decimal

from agcon.model.base import ConversationId
from agcon.model.summary import Summary

Key = tuple[str, ConversationId]


def key_of(root: Summary) -> Key:
    return root.host, root.id


def _by_state(root: Summary) -> tuple[bool, float]:
    """A running one goes by its age, since its latest change is always now."""
    at_work = root.state in ("running", "waiting")
    return not at_work, -(root.created_at if at_work else root.updated_at)


SORTS: dict[str, Callable[[Summary], tuple[bool | str, float | Decimal | str]]] = {
    "state": _by_state,
    "silence": lambda root: (root.state != "running", root.progress_at // 10),
    "spend": lambda root: (False, -(root.usage.cost_usd or 0)),
    "title": lambda root: (False, root.title.casefold()),
    "host": lambda root: (root.host, -root.created_at),
}


def arrange(
    roots: Iterable[Summary], sort: str, before: list[Key], cursor: int | None, *, hold: bool
) -> list[Summary]:
    """Those that need a person come first. With `hold`, only newcomers are placed, at the end."""
    rows = sorted(roots, key=lambda root: (not root.inbox, SORTS[sort](root), -root.created_at))
    if hold:
        places = {key: place for place, key in enumerate(before)}
        rows.sort(key=lambda root: places.get(key_of(root), len(places)))
    if cursor is not None:
        here = next((n for n, root in enumerate(rows) if key_of(root) == before[cursor]), None)
        if here is not None:
            rows.insert(cursor, rows.pop(here))
    return rows
