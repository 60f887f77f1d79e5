"""An agent's own reports of calls to agcon's tools, which the host already has on record."""

import re
from collections import Counter
from collections.abc import Iterable

from agcon.runtimes.acp.wire import ToolUpdate
from agcon.runtimes.tools.mcp.endpoint import NAME

# ACP has no field for a call's server, so each agent puts it in the title in its own way.
_TITLE = re.compile(rf"(?:Tool: |mcp__|mcp\.)?{NAME}(?:__|[_/.])(.+)|(.+) \({NAME} MCP Server\)")


class Echoes:
    def __init__(self, tools: Iterable[str]) -> None:
        self._tools = set(tools)
        self._open: dict[str, str] = {}
        self._arrived: Counter[str] = Counter()

    def claims(self, update: ToolUpdate, *, is_new: bool) -> bool:
        """Only by a call's first title: the model may word a later one, or that of a command."""
        if is_new and update.kind in (None, "other"):
            title = _TITLE.fullmatch(update.name or update.title or "")
            if title and (tool := title[1] or title[2]) in self._tools:
                self._open.setdefault(update.tool_call_id, tool)
        return update.tool_call_id in self._open

    def arrived(self, tool: str) -> None:
        self._arrived[tool] += 1

    def missed(self, update: ToolUpdate) -> str | None:
        """The tool, if this is the end of a call that never reached agcon."""
        if update.status not in ("completed", "failed"):
            return None
        tool = self._open.pop(update.tool_call_id)
        if not self._arrived[tool]:
            return tool
        self._arrived[tool] -= 1
        return None
