"""A message that is being written. A huge paste stands in it as a short label."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agcon.model.text import counted
from agcon.ui.paint import figures

FOLD_CHARACTERS = 10_000
FOLD_LINES = 400

_LABEL = re.compile(r"\[paste (\d+): [^\]\n]{1,40}\]")


@dataclass(frozen=True)
class Draft:
    text: str = ""
    """As the composer shows it."""
    pastes: Mapping[str, str] = field(default_factory=dict)
    """By label. One whose label has been deleted is kept, since that can be undone."""

    @classmethod
    def of(cls, message: str, like: "Draft | None" = None) -> "Draft":
        """Pastes of `like` that are still whole fold again, and so does the rest if it is huge."""
        text, pastes = message, like.pastes if like else {}
        for label, paste in pastes.items():
            text = text.replace(paste, label, 1)
        return (cls("", pastes).with_paste(message) if is_huge(text) else cls(text, pastes)).used()

    @property
    def message(self) -> str:
        """What is sent."""
        return _LABEL.sub(lambda label: self.pastes.get(label[0], label[0]), self.text)

    def used(self) -> "Draft":
        kept = {label: paste for label, paste in self.pastes.items() if label in self.text}
        return Draft(self.text, kept)

    def with_paste(self, paste: str) -> "Draft":
        label = self.label_for(paste)
        return Draft(self.text + label, {**self.pastes, label: paste})

    def label_for(self, paste: str) -> str:
        taken = (int(one[1][:9]) for one in _LABEL.finditer("".join([self.text, *self.pastes])))
        lines = counted(paste.removesuffix("\n").count("\n") + 1, "line")
        return f"[paste {max(taken, default=0) + 1}: {lines}, {figures.size(len(paste.encode()))}]"

    def labels_in(self, line: str) -> Iterator[re.Match[str]]:
        return (one for one in _LABEL.finditer(line) if one[0] in self.pastes)

    def then(self, other: "Draft") -> "Draft":
        """Both, on lines of their own. The labels of `other` are numbered on from these."""
        if not (self.text and other.text):
            return self if self.text else other
        joined, end = Draft(f"{self.text}\n", self.pastes), 0
        for label in other.labels_in(other.text):
            joined = Draft(joined.text + other.text[end : label.start()], joined.pastes)
            joined, end = joined.with_paste(other.pastes[label[0]]), label.end()
        return Draft(joined.text + other.text[end:], joined.pastes)


def is_huge(text: str) -> bool:
    """Whether typing beside it would be slow."""
    return len(text) > FOLD_CHARACTERS or text.count("\n") > FOLD_LINES
