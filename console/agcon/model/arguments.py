"""The arguments of a call, as they are put before the operator who has to approve it."""

import json
from collections.abc import Mapping

from agcon.model.text import in_full


def shown_arguments(
    arguments: Mapping[str, object] | None, diff: str | None
) -> list[tuple[str, str]]:
    """Every argument, by name, except the file content that the diff already shows."""
    in_diff = ("content", "old_text", "new_text") if diff else ()
    return [
        (in_full(name), value if isinstance(value, str) else json.dumps(value))
        for name, value in (arguments or {}).items()
        if name not in in_diff
    ]
