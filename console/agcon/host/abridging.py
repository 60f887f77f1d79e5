"""Summaries for lists, which are sent often and many at a time."""

from agcon.model.summary import Summary
from agcon.model.text import excerpt

ANSWER_CHARACTERS = 40_000


def abridged(summary: Summary) -> Summary:
    """With only the two ends of a very long answer. `show` and `wait` give all of it."""
    answer = summary.answer and excerpt(summary.answer, ANSWER_CHARACTERS)
    if answer is summary.answer and not summary.children:
        return summary
    children = tuple(map(abridged, summary.children))
    return summary.model_copy(update={"answer": answer, "children": children})
