"""What a prompt used, from figures that each agent means a little differently."""

from decimal import Decimal

from agcon.model.usage import Tokens
from agcon.runtimes.acp.wire import Cost, TokenUsage


def total_of(cost: Cost | None) -> Decimal | None:
    """A session's running total in dollars, without the noise of a sum of floats."""
    if cost is None or cost.currency.upper() != "USD":
        return None
    return Decimal(str(round(cost.amount, 10)))


def step(before: Decimal, total: Decimal) -> Decimal:
    """A total that has fallen was counted again from zero, by a new process."""
    return total - before if total >= before else total


def tokens_of(usage: TokenUsage | None, *, used_tools: bool, context: int | None) -> Tokens | None:
    """None unless the figures can be those of the whole prompt."""
    if usage is None or not (usage.input_tokens or usage.output_tokens):
        return None  # No prompt takes zero tokens. opencode says so when it does not know.
    read, written = usage.cached_read_tokens or 0, usage.cached_write_tokens or 0
    fresh_and_cached = usage.input_tokens + read + written
    total = usage.total_tokens
    apart = total is None or total >= fresh_and_cached + usage.output_tokens
    sent = fresh_and_cached if apart else usage.input_tokens
    # Tools mean several model calls, which together send more than the context holds.
    # opencode reports only the last of them.
    if used_tools and context is not None and sent <= context:
        return None
    thought = usage.thought_tokens or 0
    return Tokens(
        input=sent,
        cached=read,
        cache_written=written,
        output=usage.output_tokens + thought,
        reasoning=thought,
    )
