"""What a conversation's log and its scripted model show, whichever the runtime."""

import json


def results(agcon, summary):
    return [event["result"] for event in agcon.events(summary["id"], "tool_ended")]


def notes(agcon, summary):
    return [event["text"] for event in agcon.events(summary["id"], "noted")]


def heard(model, text, request=-1):
    """How often a request, by default the latest, holds the text."""
    return json.dumps(model.requests[request]).count(text)
