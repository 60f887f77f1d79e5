"""One host's conversations and inbox."""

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
        self.inbox: list[Item] = []
        """The oldest first."""
        self.cursor = 0
        """The latest record that any of them reflects."""
        self.edition = 0
        """Rises with every change."""
        self._roots: dict[ConversationId, Summary] = {}
        self._members: dict[ConversationId, Summary] = {}

    def get(self, conversation: ConversationId | None) -> Summary | None:
        return self._members.get(conversation) if conversation else None

    def put(self, summaries: Iterable[Summary]) -> list[Summary]:
        """Returns those that it took: a reply can be overtaken by a push, and the newer stays."""
        taken = []
        for summary in summaries:
            known = self._roots.get(summary.id)
            if summary.parent is None and (known is None or summary.cursor >= known.cursor):
                self._roots[summary.id] = summary
                self._members |= {member.id: member for member in summary.family()}
                self.cursor = max(self.cursor, summary.cursor)
                taken.append(summary)
        if taken:
            self._order()
        return taken

    def remove(self, conversations: Iterable[ConversationId]) -> None:
        gone = [root for key in conversations if (root := self._roots.pop(key, None))]
        for member in (member for root in gone for member in root.family()):
            self._members.pop(member.id, None)
        if gone:
            self._order()

    def _order(self) -> None:
        self.roots = sorted(self._roots.values(), key=lambda root: root.created_at, reverse=True)
        items = (item for root in self.roots for item in root.inbox)
        self.inbox = sorted(items, key=lambda item: item.opened_at)
        self.edition += 1
