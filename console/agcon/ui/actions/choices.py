"""The key and the words for each action of an inbox item."""

from collections import defaultdict
from typing import Literal, NamedTuple

from agcon.model.inbox import Action, Item, ItemKind
from agcon.ui.state.desk import Desk

Manner = Literal["plain", "with_text", "by_model"]


class Offer(NamedTuple):
    key: str
    label: str
    action: Action
    manner: Manner = "plain"
    name: str = ""
    """Of the binding that takes it."""


_KIND_NAMES: dict[ItemKind, str] = {
    "approval": "Approve",
    "question": "Question",
    "unknown_outcome": "Outcome unknown",
    "interrupted": "Interrupted",
    "failed": "Failed",
    "handoff": "Handoff",
    "budget": "Budget",
    "loop": "Loop",
    "stalled": "Stalled",
    "rate_limited": "Rate limited",
    "refused_history": "History refused",
    "context_full": "Context full",
}
KIND_NAMES = defaultdict(lambda: "Other", _KIND_NAMES)
"""A later host may have more kinds."""
SHARED_NAMES = {"r": "resume", "h": "handoff", "b": "budget", "x": "stop"}
"""These keys answer the item on the card if it takes them, and else act on the conversation."""
ANSWER_NAMES = {
    "y": "answer.yes",
    "n": "answer.no",
    "N": "answer.no_because",
    "a": "answer.always",
    "e": "answer.edit",
    "s": "answer.steer",
    "d": "answer.done",
    "m": "answer.failed",
    "w": "answer.wait",
    "c": "answer.compact",
    "t": "answer.trim",
    "K": "answer.kill",
    "M": "answer.model",
}
_OFFERS = (
    Offer("y", "allow", "allow"),
    Offer("a", "always", "always"),
    Offer("y", "accept", "accept"),
    Offer("e", "edit the brief", "accept", "with_text"),
    Offer("y", "go on", "continue"),
    Offer("n", "deny", "deny"),
    Offer("N", "deny and say why", "deny", "with_text"),
    Offer("a", "answer", "reply"),
    Offer("r", "rerun", "rerun"),
    Offer("d", "done", "done"),
    Offer("m", "mark failed", "failed"),
    Offer("r", "resume", "resume"),
    Offer("s", "resume with a note", "resume", "with_text"),
    Offer("d", "dismiss", "dismiss"),
    Offer("b", "raise the cap", "raise"),
    Offer("s", "steer", "steer"),
    Offer("w", "wait", "wait"),
    Offer("c", "compact", "compact"),
    Offer("t", "trim", "trim"),
    Offer("d", "drop", "drop"),
    Offer("e", "edit", "edit"),
    Offer("w", "rewind", "rewind"),
    Offer("r", "retry", "retry"),
    Offer("K", "end its process", "kill"),
    Offer("h", "hand off", "redirect"),
    Offer("M", "switch model", "redirect", "by_model"),
    Offer("x", "stop", "stop"),
)
OFFERS = tuple(one._replace(name=(SHARED_NAMES | ANSWER_NAMES)[one.key]) for one in _OFFERS)


def offers(item: Item, desk: Desk) -> list[Offer]:
    """With the keys that the operator has chosen."""
    if desk.read_only:
        return []
    switches = desk.capabilities(item.agent).switches_model and item.kind != "handoff"
    found = desk.evidence.value
    has_ended = found and found.item.id == item.id and found.live_pids == ()
    legal = set(item.actions) - ({"kill"} if has_ended and item.kind != "stalled" else set())
    return [
        offer._replace(key=desk.keymap.shown(offer.name))
        for offer in OFFERS
        if offer.action in legal and (offer.manner != "by_model" or switches)
    ]
