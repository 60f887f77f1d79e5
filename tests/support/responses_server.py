"""The conformance suite's Responses stream, and ways to read that wire's requests."""

from agcon_conformance import Response

__all__ = ["Response", "outputs", "said"]


def said(request, role="user"):
    """The text of each message of one role in a Responses request."""
    messages = [item for item in request["input"] if item.get("role") == role]
    return ["\n".join(part.get("text", "") for part in item["content"]) for item in messages]


def outputs(request):
    """The result of each tool call in a Responses request."""
    return [item["output"] for item in request["input"] if "output" in item]
