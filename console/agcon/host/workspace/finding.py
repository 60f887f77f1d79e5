"""Fuzzy search among paths."""

import heapq
import re
from collections.abc import Iterable, Sequence

from agcon.host.workspace.tree import UNSEEN, Tree

SCORED_PER_TIER = 400

Candidate = tuple[str, str]
"""A path in lower case, and as it is."""
Hit = tuple[str, tuple[int, ...]]
"""A path, and which of its characters matched."""


class Finder:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: tuple[int, list[Candidate]] = (-1, [])

    def everything(self) -> list[Candidate]:
        if self._known[0] != (version := self._tree.names_version):
            found = (
                path + name
                for path, folder in self._tree.folders.items()
                for name, stamp in folder.files.items()
                if stamp != UNSEEN
            )
            self._known = (version, candidates(found))
        return self._known[1]


def candidates(paths: Iterable[str]) -> list[Candidate]:
    """The shortest first, since a short path wins a tie."""
    return [(_lower(path), path) for path in sorted(paths, key=len)]


def find(text: str, among: Sequence[Candidate], limit: int) -> tuple[list[Hit], int]:
    """The best matches, and how many there are. Only the shortest of each tier are scored."""
    wanted = _lower("".join(text.split()))
    if not wanted:
        return [(path, ()) for _, path in among[:limit]], len(among)
    letters = map(re.escape, wanted)
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in letters)).match
    matches = [candidate for candidate in among if in_order(candidate[0])]
    tiers: list[list[Candidate]] = [[], [], [], [], []]
    for candidate in matches:
        lowered = candidate[0]
        name_at = lowered.rfind("/") + 1
        if (at := lowered.find(wanted, name_at)) >= 0:
            tiers[at > name_at].append(candidate)
        elif wanted in lowered:
            tiers[2].append(candidate)
        else:
            tiers[3 if in_order(lowered, name_at) else 4].append(candidate)
    ranked = (
        (tier, -_score(path, positions := _positions(wanted, lowered)), len(path), path, positions)
        for tier, members in enumerate(tiers)
        for lowered, path in members[: max(limit, SCORED_PER_TIER)]
    )
    return [(path, at) for *_, path, at in heapq.nsmallest(limit, ranked)], len(matches)


def _lower(text: str) -> str:
    """Of the same length, so that positions hold."""
    lowered = text.lower()
    if len(lowered) != len(text):
        return "".join(character.lower()[0] for character in text)
    return text if lowered == text else lowered


def _positions(wanted: str, path: str) -> tuple[int, ...]:
    """In one piece if it can be, and else as near to the file's name as it can be."""
    at = path.find(wanted, path.rfind("/") + 1)
    if at >= 0 or (at := path.rfind(wanted)) >= 0:
        return tuple(range(at, at + len(wanted)))
    at = len(path)
    for letter in reversed(wanted):
        at = path.rindex(letter, 0, at)
    at, positions = path.rfind("/", 0, at), []
    for letter in wanted:
        positions.append(at := path.index(letter, at + 1))
    return tuple(positions)


def _score(path: str, positions: tuple[int, ...]) -> int:
    """Neighbours count, and so do the starts of words and the end of a name's stem."""
    score, last = 0, -2
    for at in positions:
        before = path[at - 1] if at else "/"
        starts_word = not before.isalnum() or (before.islower() and path[at].isupper())
        score += 3 if at == last + 1 or starts_word else 0
        last = at
    return score + 2 * (path[last + 1 : last + 2] in ("", "."))
