"""The host's conversations and inbox."""

from collections.abc import Iterable
from decimal import Decimal

from agcon.model.base import ConversationId
from agcon.model.inbox import Item
from agcon.model.summary import Summary


class Board:
    """Its orders depend on nothing that changes, so rows never swap places."""

    def __init__(self) -> None:
        self.today_usd = Decimal(0)
        self.today_cap_usd: Decimal | None = None
        self.roots: list[Summary] = []
        """The newest first."""
        self.rows: list[tuple[int, Summary]] = []
        """Every conversation with its depth, children under their parents."""
        self.inbox: list[Item] = []
        """The oldest first."""
        self._members: dict[ConversationId, Summary] = {}

    def get(self, conversation: ConversationId | None) -> Summary | None:
        return self._members.get(conversation) if conversation else None

    def put(self, summaries: Iterable[Summary]) -> None:
        """A reply can be overtaken by a push, so of two summaries the newer one stays."""
        roots = {root.id: root for root in self.roots}
        for summary in summaries:
            known = roots.get(summary.id)
            if summary.parent is None and (known is None or summary.cursor >= known.cursor):
                roots[summary.id] = summary
        self.roots = sorted(roots.values(), key=lambda root: root.created_at, reverse=True)
        self.rows = [row for root in self.roots for row in root.tree()]
        self._members = {member.id: member for _, member in self.rows}
        items = (item for root in self.roots for item in root.inbox)
        self.inbox = sorted(items, key=lambda item: item.opened_at)
