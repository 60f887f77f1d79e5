"""What one turn, or a whole conversation, did to the files."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from agcon.host.workspace import paths, tree
from agcon.host.workspace.activity import Call, Turn, running_at
from agcon.host.workspace.index import Index
from agcon.host.workspace.vault import KEPT_DAYS
from agcon.host.workspace.versions import UNKNOWN, Span, Step
from agcon.model.errors import NotFoundError, StoreError
from agcon.model.text import counted


@dataclass
class Scope:
    """It blocks, and lasts for one request."""

    index: Index
    turns: Sequence[Turn]
    calls: Sequence[tuple[int, Call]]
    """Children's too, each with the number of its turn."""
    number: int | None

    def __post_init__(self) -> None:
        if self.number is not None and self.number > len(self.turns):
            have = counted(len(self.turns), "turn")
            raise NotFoundError(f"There is no turn {self.number}. The conversation has {have}.")

    @property
    def name(self) -> str:
        return f"turn {self.number}" if self.number else "the conversation"

    def runs(self, turn: Turn) -> list[Span]:
        """When its agents were at work. A run that a crash cut off lasts as long as the turn."""
        found = self.index.vault.runs(self.index.root.path, turn.execution)
        return [(began, ended or turn.ended_at) for began, ended in found]

    @functools.cached_property
    def spans(self) -> list[Span]:
        if self.number:
            return self.runs(self.turns[self.number - 1])
        first = next(filter(None, map(self.runs, self.turns)), None)
        return [(first[0][0], math.inf)] if first else []

    @functools.cached_property
    def changes(self) -> dict[str, Step]:
        """By path, in order. An ignored file is among them if a tool said that it wrote it."""
        found = self.index.changes(self.spans) if self.spans else {}
        root = self.index.root.path
        reported = {
            path for _, call in self.own_calls() if call.reported for path in call.edits(root)
        }
        unseen = (path for path in reported - found.keys() if self.index.tree.is_unseen(path))
        extra = {path: Step(path, UNKNOWN, UNKNOWN) for path in unseen}
        return dict(sorted((found | extra).items())) if extra else found

    def marks(self) -> dict[str, Step]:
        """The changes, for a listing that is of use without them."""
        try:
            return self.changes
        except StoreError:
            return {}

    def own_calls(self) -> list[tuple[int, Call]]:
        return [(turn, call) for turn, call in self.calls if self.number in (None, turn)]

    def authors(self, steps: Sequence[Step]) -> dict[Step, list[Call]]:
        """The calls that may have made each step. One that gave diffs wrote those files only."""
        root = self.index.root.path
        running = running_at((call for _, call in self.calls), (step.after.at for step in steps))
        return {
            step: [
                c for c in running[step.after.at] if not c.reported or step.path in c.edits(root)
            ]
            for step in steps
        }

    def problem(self) -> str | None:
        index = self.index
        if index.root.status("") is None:
            return f"{paths.shown(str(index.root.path))} is gone, or cannot be read."
        if index.problem:
            return index.problem
        if not index.is_recorded:
            return "The files are still being copied, so changes may be missing."
        turn = self.turns[(self.number or 1) - 1] if self.turns else None
        if turn and turn.ended_at < math.inf and not self.runs(turn):
            return (
                f"There is no snapshot of turn {turn.number}. "
                f"One is kept for {KEPT_DAYS} days, from when an agent starts to run."
            )
        if index.tree.entries >= tree.MOST_ENTRIES:
            return f"Only the {tree.MOST_ENTRIES:,} files nearest the top are tracked."
        return None
