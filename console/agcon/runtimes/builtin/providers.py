"""A pydantic-ai model for each provider. Each SDK is imported only when it is needed."""

import functools
import threading
from typing import Any, cast

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from agcon.model.errors import SettingsError
from agcon.model.loading import loading
from agcon.runtimes.builtin.connection import PatientClient
from agcon.runtimes.builtin.settings import BuiltinSettings
from agcon.runtimes.endpoints import Endpoint

_NO_KEY = "none"
_importing = threading.Lock()  # Two threads that enter an SDK's import cycles can break it.


def model_for(endpoint: Endpoint) -> Model:
    """The SDKs' own retries are off, so that each request is counted, capped and shown."""
    with _importing, loading():
        return _model(endpoint)


def request_settings(settings: BuiltinSettings, provider: str, model: Model) -> ModelSettings:
    chosen: dict[str, Any] = {}
    effort = settings.reasoning
    if settings.max_output_tokens:
        chosen["max_tokens"] = settings.max_output_tokens
    if provider in ("ollama", "openai-compatible"):  # Only the server knows what its model can do.
        if effort:
            chosen["openai_reasoning_effort"] = "none" if effort == "off" else effort
        return cast(ModelSettings, chosen)
    if model.profile.get("supports_thinking") or model.profile.get("thinking_always_enabled"):
        if effort:
            chosen["thinking"] = effort != "off" and effort
        # OpenAI refuses summaries to organisations that it has not verified.
        if effort != "off" and (effort or provider != "openai"):
            chosen["thinking_summary"] = True
    elif effort not in (None, "off"):
        raise SettingsError(f"{settings.model} is not known to reason. Remove `reasoning`.")
    if provider == "anthropic":  # The others cache by themselves.
        chosen["cache"] = True
    if provider == "openai":  # Each request holds all that it needs.
        chosen["openai_store"] = False
    return cast(ModelSettings, chosen)


@functools.lru_cache(maxsize=32)
def _model(endpoint: Endpoint) -> Model:
    match endpoint.provider:
        case "openai":
            return _openai(endpoint)
        case "anthropic":
            return _anthropic(endpoint)
        case "google":
            return _google(endpoint)
    return _chat(endpoint)


def _openai(endpoint: Endpoint) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    http = PatientClient(endpoint.url)
    client = AsyncOpenAI(
        base_url=endpoint.url, api_key=endpoint.key, max_retries=0, http_client=http
    )
    return OpenAIResponsesModel(endpoint.model, provider=OpenAIProvider(openai_client=client))


def _chat(endpoint: Endpoint) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from agcon.runtimes.builtin.chat.model import ChatModel, MendingClient

    http = MendingClient(endpoint.url)
    client = AsyncOpenAI(
        base_url=endpoint.url, api_key=endpoint.key or _NO_KEY, max_retries=0, http_client=http
    )
    return ChatModel(
        endpoint.model,
        provider=OllamaProvider(openai_client=client)
        if endpoint.provider == "ollama"
        else OpenAICompatibleProvider(endpoint.provider, openai_client=client),
        # Every server reads `max_tokens`. Some ignore the newer name, and some refuse `strict`.
        profile=OpenAIModelProfile(
            openai_chat_supports_max_completion_tokens=False,
            openai_supports_strict_tool_definition=False,
        ),
    )


def _anthropic(endpoint: Endpoint) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.profiles.anthropic import AnthropicModelProfile
    from pydantic_ai.providers.anthropic import AnthropicProvider

    http = PatientClient(endpoint.url)
    client = AsyncAnthropic(
        base_url=endpoint.url, api_key=endpoint.key, max_retries=0, http_client=http
    )
    return AnthropicModel(
        endpoint.model,
        provider=AnthropicProvider(anthropic_client=client),
        # With this on, pydantic-ai retries refused reasoning by itself, unseen and uncounted.
        profile=AnthropicModelProfile(anthropic_binds_thinking_blocks=False),
    )


def _google(endpoint: Endpoint) -> Model:
    from google.genai import Client
    from google.genai.types import HttpOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    # A client that the provider makes tells the server to give up after ten minutes.
    options = HttpOptions(
        base_url=endpoint.url, api_version="v1beta", httpx_async_client=PatientClient(endpoint.url)
    )
    client = Client(vertexai=False, api_key=endpoint.key, http_options=options)
    return GoogleModel(endpoint.model, provider=GoogleProvider(client=client))
