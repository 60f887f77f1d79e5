"""Agents' and hosts' tables, and what a test of one found."""

from collections.abc import Iterable

from agcon.protocol.hosting import Check
from agcon.protocol.setup import Filled
from agcon.ui.paint.pieces import Piece, words


def table_facts(table: Filled) -> list[Piece]:
    return [words((f"{key} = ", "muted"), (value, "")) for key, value in table.values.items()]


def findings(checks: Iterable[Check]) -> list[Piece]:
    def mark(check: Check) -> tuple[str, str]:
        if not check.ok:
            return "✗ ", "error"
        return ("! ", "warning") if check.warning else ("✓ ", "ok")

    return [words(mark(one), (f"{one.check}: ", "bold"), (one.detail, "")) for one in checks]
