"""A pydantic-ai model for each provider. Each SDK is imported only when it is needed."""

import functools

import httpx2
from pydantic_ai.models import Model

from agcon.runtimes.builtin.settings import Endpoint

CONNECT_SECONDS = 15
_NO_KEY = "none"


@functools.cache
def _http() -> httpx2.AsyncClient:
    # No read timeout: silence is put to the operator. No bound: each conversation has one stream.
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None),
    )


@functools.lru_cache(maxsize=32)
def model_for(endpoint: Endpoint) -> Model:
    """The SDKs' own retries are off, so that each request is counted, capped and shown."""
    match endpoint.provider:
        case "anthropic":
            return _anthropic(endpoint)
        case "google":
            return _google(endpoint)
    return _openai(endpoint)


def _openai(endpoint: Endpoint) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(
        base_url=endpoint.url, api_key=endpoint.key or _NO_KEY, max_retries=0, http_client=_http()
    )
    if endpoint.provider == "openai":
        return OpenAIResponsesModel(endpoint.model, provider=OpenAIProvider(openai_client=client))
    provider = OllamaProvider if endpoint.provider == "ollama" else OpenAIProvider
    return OpenAIChatModel(endpoint.model, provider=provider(openai_client=client))


def _anthropic(endpoint: Endpoint) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        base_url=endpoint.url, api_key=endpoint.key, max_retries=0, http_client=_http()
    )
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))


def _google(endpoint: Endpoint) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=endpoint.key, base_url=endpoint.url, http_client=_http())
    return GoogleModel(endpoint.model, provider=provider)
