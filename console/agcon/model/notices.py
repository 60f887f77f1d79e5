"""What is worth interrupting the operator for, told from one summary to the next."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

from agcon.model.base import ConversationId, EntryId, Frozen
from agcon.model.inbox import Item, ItemKind
from agcon.model.preferences import NoticeKind
from agcon.model.summary import Summary
from agcon.model.text import dollars, one_line
from agcon.model.usage import WARNING_SHARE, CapName, spent, spent_of_cap

MOST_REMEMBERED = 10_000
MOST_HELD = 1_000
MOST_NAMED = 3

_OF_ITEMS: dict[ItemKind, NoticeKind] = {"failed": "failure", "budget": "budget"}
_LOOK_ALIKES = {ord(mark): ord(mark) + 0xFEE0 for mark in "@<>*_~`[]&#|\\"}
"""Full-width forms. Chat services share no way to escape, and none gives these a meaning."""
_HEADLINES: dict[NoticeKind, tuple[str, str]] = {
    "need": ("Needs you", "{} need you"),
    "finish": ("Finished", "{} finished"),
    "failure": ("Failed", "{} failed"),
    "budget": ("Budget", "{} budget warnings"),
}


class Notice(Frozen):
    kind: NoticeKind
    host: str
    conversation: ConversationId | None
    """None if it is about the host: the day's spend, or the settings."""
    title: str
    text: str
    item: EntryId | None = None


class Bulletin(Frozen):
    """Notices of one kind that are told at once, the oldest first."""

    kind: NoticeKind
    notices: tuple[Notice, ...]

    @property
    def headline(self) -> str:
        one, many = _HEADLINES[self.kind]
        first, *rest = self.notices
        return many.format(len(self.notices)) if rest else f"{one}: {first.title}"

    @property
    def text(self) -> str:
        if len(self.notices) == 1:
            return self.notices[0].text
        titles = list(dict.fromkeys(notice.title for notice in self.notices))
        more = len(titles) - MOST_NAMED
        return "; ".join(titles[:MOST_NAMED]) + f" and {more} more" * (more > 0)

    @property
    def for_chat(self) -> str:
        """One line that can mention nobody, format nothing, and bring no link to be fetched."""
        text = f"agcon on {self.notices[0].host}: {self.headline}. {self.text}"
        return text.translate(_LOOK_ALIKES).replace("://", "\uff1a//")


@dataclass(frozen=True)
class _Standing:
    items: frozenset[EntryId]
    ending: tuple[EntryId | None, str]
    warned: frozenset[tuple[CapName, Decimal | int]]


class Noticer:
    """For one host. What it has seen before is no news, so a reconnect repeats nothing."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._seen: dict[ConversationId, _Standing] = {}
        self._day_warned: Decimal | None = None

    def see(self, summary: Summary, *, began_unseen: bool = False) -> list[Notice]:
        """Of one that is new to it, only open items are news, unless it began during an outage."""
        before = self._seen.pop(summary.id, None)
        self._seen[summary.id] = now = _standing(summary)
        if len(self._seen) > MOST_REMEMBERED:
            del self._seen[next(iter(self._seen))]
        fresh = [item for item in summary.inbox if not before or item.id not in before.items]
        notices = [self._of_item(summary, item) for item in fresh]
        if (now.ending != before.ending if before else began_unseen) and not summary.inbox:
            if summary.state == "completed":
                notices.append(self._about(summary, "finish", summary.answer or "It is done."))
            elif summary.state == "failed":
                notices.append(self._about(summary, "failure", summary.error or "It failed."))
        if before and not any(item.kind == "budget" for item in fresh):
            for name, cap in sorted(now.warned - before.warned):
                text = f"It has spent {spent_of_cap(summary.usage, name, cap)}."
                notices.append(self._about(summary, "budget", text))
        return notices

    def see_day(self, usd: Decimal, cap: Decimal | None) -> list[Notice]:
        before = self._day_warned
        self._day_warned = cap if cap and usd >= cap * WARNING_SHARE else None
        if self._day_warned in (None, before):
            return []
        text = f"{self._host} has spent {dollars(usd)} of {dollars(cap)} today."
        return [Notice(kind="budget", host=self._host, conversation=None, title="today", text=text)]

    def still_holds(self, notice: Notice) -> bool:
        """False once the item that it is about has been settled."""
        standing = self._seen.get(notice.conversation) if notice.conversation else None
        return notice.item is None or standing is None or notice.item in standing.items

    def _of_item(self, summary: Summary, item: Item) -> Notice:
        text = f"{item.kind.replace('_', ' ').capitalize()}: {item.title}"
        return self._about(summary, _OF_ITEMS.get(item.kind, "need"), text, item.id)

    def _about(
        self, summary: Summary, kind: NoticeKind, text: str, item: EntryId | None = None
    ) -> Notice:
        return Notice(
            kind=kind,
            host=self._host,
            conversation=summary.id,
            title=one_line(summary.title, 80),
            text=one_line(text),
            item=item,
        )


class Folder:
    """Tells the first notice of a kind at once, and holds those that follow to tell together."""

    def __init__(self) -> None:
        self._held: dict[NoticeKind, list[Notice]] = {}
        self._told_at: dict[NoticeKind, float] = {}

    @property
    def is_empty(self) -> bool:
        return not self._held

    def add(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            held = self._held.setdefault(notice.kind, [])
            held.append(notice)
            del held[:-MOST_HELD]

    def due(self, now: float, fold_s: float, holds: Callable[[Notice], bool]) -> list[Bulletin]:
        bulletins = []
        for kind in [k for k in self._held if now - self._told_at.get(k, -math.inf) >= fold_s]:
            if notices := tuple(filter(holds, self._held.pop(kind))):
                self._told_at[kind] = now
                bulletins.append(Bulletin(kind=kind, notices=notices))
        return bulletins


def _standing(summary: Summary) -> _Standing:
    caps = summary.budget.limits().items()
    return _Standing(
        items=frozenset(item.id for item in summary.inbox),
        ending=(summary.execution, summary.state),
        warned=frozenset(
            (name, cap)
            for name, cap in caps
            if cap and spent(summary.usage, name) >= cap * WARNING_SHARE
        ),
    )
