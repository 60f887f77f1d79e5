"""Standing approvals: what `always` leaves behind in a conversation."""

import re
from fnmatch import fnmatchcase

from agcon.model.base import Frozen, JsonObject

_SHELL_SYNTAX = re.compile(r"[;&|<>$`(){}\\\n\r]")


class Grant(Frozen):
    tool: str
    arguments: JsonObject
    pattern: str | None = None
    """A glob over the call's `command`, or else its `path`."""

    def covers(self, tool: str, arguments: JsonObject) -> bool:
        if tool != self.tool:
            return False
        return arguments == self.arguments or self.pattern_matches(arguments)

    def pattern_matches(self, arguments: JsonObject) -> bool:
        """A wildcard stands for plain words. It never spans a second command or a way out."""
        if self.pattern is None:
            return False
        match arguments:
            case {"command": str(command)}:
                return not _SHELL_SYNTAX.search(command) and fnmatchcase(command, self.pattern)
            case {"path": str(path)}:
                return ".." not in path.split("/") and fnmatchcase(path, self.pattern)
        return False
