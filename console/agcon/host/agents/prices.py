"""What a model call costs: by the operator's prices, or else by the bundled list."""

import asyncio
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from agcon.config.schema import Price
from agcon.model.events import ModelCallEnded
from agcon.model.usage import Tokens

_MILLION = 1_000_000
_MOST_TOKENS_A_CALL = 10**10
_MOST_USD_A_CALL = 10**6
_LISTED_PROVIDERS = ("openai", "anthropic", "google")


class Quote(NamedTuple):
    cost: Decimal
    context_window: int | None = None


class Prices:
    """Models are named `provider:name`. The operator's table may use either that or the name."""

    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = own

    async def prepare(self, model: str) -> None:
        """Load the list off the event loop, if `quote` is going to need it."""
        if self._own_price(model) is None:
            await asyncio.to_thread(_listed, model, Tokens())

    def quote(self, model: str, tokens: Tokens) -> Quote | None:
        if (price := self._own_price(model)) is None:
            return _listed(model, tokens)
        fresh = max(tokens.input - tokens.cached - tokens.cache_written, 0)
        cached = price.input if price.cached_input is None else price.cached_input
        written = price.input if price.cache_write is None else price.cache_write
        total = fresh * price.input + tokens.cached * cached + tokens.cache_written * written
        return Quote((total + tokens.output * price.output) / _MILLION)

    def _own_price(self, model: str) -> Price | None:
        return self._own.get(model) or self._own.get(model.partition(":")[2])


def believable(end: ModelCallEnded) -> ModelCallEnded:
    """A figure that cannot be true is unknown. Added up, it would lower or break every total."""
    if end.tokens and not all(0 <= count <= _MOST_TOKENS_A_CALL for _, count in end.tokens):
        end = end.model_copy(update={"tokens": None})
    if end.cost is not None and not 0 <= end.cost <= _MOST_USD_A_CALL:
        end = end.model_copy(update={"cost": None})
    return end


def _listed(model: str, tokens: Tokens) -> Quote | None:
    import genai_prices

    provider, _, name = model.partition(":")
    if provider == "ollama":  # A local copy does not cost what its maker's service does.
        return None
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        cache_read_tokens=tokens.cached,
        cache_write_tokens=tokens.cache_written,
        output_tokens=tokens.output,
    )
    try:
        found = genai_prices.calc_price(
            usage,
            (name or model).rpartition("/")[2],
            provider_id=provider if provider in _LISTED_PROVIDERS else None,
        )
    except (LookupError, ValueError):
        return None
    return Quote(found.total_price, found.model.context_window)
