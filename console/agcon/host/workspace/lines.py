"""Unified diffs in bounded time. `difflib` alone takes minutes on a large, repetitive file."""

import bisect
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

CONTEXT = 3
EXACT_PAIRS = 250_000
"""The most pairs of lines in one stretch that `difflib` is given."""
WORK = 4_000_000
"""About how many lines are visited in all. What is left then counts as replaced."""

Edit = tuple[int, int, int, int]
"""The old lines from and to, and the new lines that take their place."""


def edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """Lines that occur once on each side anchor the match, and the rest lies between them."""
    found: list[Edit] = []
    stack, work = [(0, len(old), 0, len(new))], WORK
    while stack:
        a, b, c, d = stack.pop()
        while a < b and c < d and old[a] == new[c]:
            a, c = a + 1, c + 1
        while a < b and c < d and old[b - 1] == new[d - 1]:
            b, d = b - 1, d - 1
        if a == b and c == d:
            continue
        work -= b - a + d - c
        if a == b or c == d or work < 0:
            found.append((a, b, c, d))
        elif anchors := _anchors(old[a:b], new[c:d]):
            starts = [(a, c), *((a + i + 1, c + j + 1) for i, j in anchors)]
            ends = [*((a + i, c + j) for i, j in anchors), (b, d)]
            stack += [(i, k, j, m) for (i, j), (k, m) in zip(starts, ends, strict=True)]
        elif (pairs := (b - a) * (d - c)) <= EXACT_PAIRS:
            work -= pairs
            codes = difflib.SequenceMatcher(None, old[a:b], new[c:d]).get_opcodes()
            found += [(a + i, a + k, c + j, c + m) for tag, i, k, j, m in codes if tag != "equal"]
        elif b - a == d - c:
            found += _line_by_line(old, new, (a, b, c, d))
        else:
            found.append((a, b, c, d))
    return sorted(found)


def hunks(old: Sequence[str], new: Sequence[str], changes: Sequence[Edit]) -> Iterator[str]:
    groups: list[list[Edit]] = []
    for edit in changes:
        if groups and edit[0] - groups[-1][-1][1] <= 2 * CONTEXT:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    for group in groups:
        lead, trail = min(CONTEXT, group[0][0]), min(CONTEXT, len(old) - group[-1][1])
        at, end = group[0][0] - lead, group[-1][1] + trail
        yield f"@@ -{_range(at, end)} +{_range(group[0][2] - lead, group[-1][3] + trail)} @@\n"
        for a, b, c, d in group:
            yield from (f" {line}" for line in old[at:a])
            yield from (f"-{line}" for line in old[a:b])
            yield from (f"+{line}" for line in new[c:d])
            at = b
        yield from (f" {line}" for line in old[at:end])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _line_by_line(old: Sequence[str], new: Sequence[str], stretch: Edit) -> Iterator[Edit]:
    a, b, c, _ = stretch
    start = None
    for at in range(b - a + 1):
        if a + at < b and old[a + at] != new[c + at]:
            start = at if start is None else start
        elif start is not None:
            yield (a + start, a + at, c + start, c + at)
            start = None


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of such lines that is in the same order on both sides."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == 1 and in_old[line] == 1}
    pairs = [(i, place[line]) for i, line in enumerate(old) if line in place]
    tops: list[int] = []
    ends: list[int] = []
    before = []
    for number, (_, j) in enumerate(pairs):
        pile = bisect.bisect(tops, j)
        before.append(ends[pile - 1] if pile else -1)
        tops[pile : pile + 1], ends[pile : pile + 1] = [j], [number]
    run, number = [], ends[-1] if ends else -1
    while number >= 0:
        run.append(pairs[number])
        number = before[number]
    return run[::-1]
