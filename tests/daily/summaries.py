"""Summaries made by hand, for what needs no host."""

from agcon.model.inbox import Item
from agcon.model.summary import Summary


def item(name, kind="approval"):
    fixed = {"conversation": "c", "agent": "a", "actions": (), "opened_at": 0}
    return Item(id=name, kind=kind, title=f"about {name}", **fixed)


def summary(title, state, usd=0, **fields):
    nothing = ["answer", "error", "activity", "resume_at", "context", "parent", "forked_from"]
    return Summary.model_validate(
        {"id": title, "title": title, "state": state, "execution": "e", "agent": "a"}
        | {"usage": {"cost_usd": usd}, "own_usage": {}, "budget": {}}
        | {"workspace": {"kind": "private"}}
        | dict.fromkeys(nothing)
        | dict.fromkeys(["inbox", "spend", "plan", "queued", "children"], ())
        | dict.fromkeys(["created_at", "updated_at", "progress_at", "cursor"], 0)
        | fields
    )
