"""Each provider's wire: how it streams a reply, how it refuses, and what it insists on."""

from tests.runtimes.builtin.wires.chat import Chat, Ollama
from tests.runtimes.builtin.wires.gemini import Google
from tests.runtimes.builtin.wires.messages import Anthropic
from tests.runtimes.builtin.wires.responses import Responses

WIRES = {
    "openai": Responses(),
    "anthropic": Anthropic(),
    "google": Google(),
    "ollama": Ollama(),
    "openai-compatible": Chat(),
}
