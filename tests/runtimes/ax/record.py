"""What agcon and the fake have on record."""


def texts(agcon, summary, kind="text_started"):
    return [event["text"] for event in agcon.events(summary["id"], kind)]


def notes(agcon, summary):
    return "\n".join(texts(agcon, summary, "noted"))


def outcomes(agcon, summary):
    return [event["result"]["outcome"] for event in agcon.events(summary["id"], "tool_ended")]


def inputs(ax):
    return [request.get("inputs", []) for request in ax.requests]
