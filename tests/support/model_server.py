"""The conformance suite's scripted model, with short ways to write built-in tool calls."""

from agcon_conformance import Call, Gate, ModelServer, Refusal, Reply, Stream
from agcon_conformance.chat import chat_usage, chunk
from agcon_conformance.steps import TOKENS, Reasoning

__all__ = ["Call", "Gate", "ModelServer", "Reasoning", "Refusal", "Reply", "Stream", "chunk"]

USAGE = chat_usage(TOKENS)


def call(name, **arguments):
    return Call(name, arguments)


def shell(command, **more):
    return call("shell", command=command, **more)
