"""From the frames that a server sent to the frames that OpenAI would have sent."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from agcon.runtimes.builtin.chat.calls import Calls
from agcon.runtimes.builtin.chat.frames import DONE, Frame, error_frame, garbled

SIGNED_REASONING = "reasoning_details"
"""Where routers put a model's signed reasoning. It travels with the reply's first call."""

_FINISHED = {"stop", "tool_calls", "function_call", "tool_call", "tool_use", "end_turn", "end"}
_FINISHED |= {"eos", "eos_token", "stop_sequence", "complete", "completed"}
_TOO_LONG = {"length", "max_tokens", "max_output_tokens", "model_length"}
_SPOKEN = ("content", "reasoning", "reasoning_content", "refusal")

_DELTA: Frame = {
    "content": str | list,
    "tool_calls": [{"function": {}}],
    "function_call": {},
    SIGNED_REASONING: [{"text": str, "summary": str}],
}
_FORM = {"choices": [{"delta": _DELTA, "message": _DELTA}]}
"""The parts of a frame that cannot be guessed at. Any of them may be missing or empty."""


async def mended(frames: AsyncIterable[Frame]) -> AsyncIterator[Frame]:
    """Text passes at once. Calls and usage wait for the end, and come whole or not at all."""
    calls, ending = Calls(), ""
    usage: Frame = {}
    signed: list[Frame] = []
    async for frame in frames:
        if frame is DONE:
            ending = ending or "stop"
            break
        if frame.get("error"):
            yield frame
            return
        if not _fits(frame, _FORM):
            yield garbled(json.dumps(frame, ensure_ascii=False))
            return
        # Running totals may come with every chunk, and zeros or `{}` with any.
        usage = max(_usage(frame.get("usage")), usage, key=lambda u: u.get("total_tokens", -1))
        choice = next(iter(frame.get("choices") or ()), None) or {}
        delta = choice.get("delta") or choice.get("message") or {}
        for call in filter(None, delta.get("tool_calls") or ()):
            calls.add(call)
        if delta.get("function_call"):
            calls.add({"function": delta["function_call"]})
        for detail in filter(None, delta.get(SIGNED_REASONING) or ()):
            _add_detail(signed, detail)
        if ending in ("", "stop"):
            ending = _ending(choice.get("finish_reason")) or ending
        if spoken := {name: delta[name] for name in _SPOKEN if delta.get(name)}:
            yield _chunk(spoken)
    if not ending:
        yield error_frame("The stream stopped before the reply was finished.")
        return
    whole = calls.whole()
    if whole and signed:
        whole[0]["extra_content"][SIGNED_REASONING] = signed
    yield _chunk({"tool_calls": whole}, ending) | {"usage": usage or None}


def _fits(value: object, form: Any) -> bool:
    if not value:
        return True
    if isinstance(form, dict):
        return isinstance(value, dict) and all(_fits(value[k], form[k]) for k in form if k in value)
    if isinstance(form, list):
        return isinstance(value, list) and all(_fits(one, form[0]) for one in value)
    return isinstance(value, form)


def _chunk(delta: Frame, ending: str | None = None) -> Frame:
    choice = {"index": 0, "delta": delta, "finish_reason": ending}
    return {"object": "chat.completion.chunk", "choices": [choice]}


def _ending(reason: object) -> str:
    word = str(reason or "").lower()
    return "stop" if word in _FINISHED else "length" if word in _TOO_LONG else word


def _add_detail(details: list[Frame], detail: Frame) -> None:
    """A block's text comes in pieces, and its signature last."""
    last = details[-1] if details else {}
    same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
    if not (details and same) or "data" in detail or last.get("signature"):
        details.append(dict(detail))
        return
    for key, value in detail.items():
        if value:
            last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value


def _usage(usage: Any) -> Frame:
    """With cached tokens inside the input and reasoning inside the output. Empty if unknown."""
    match usage:
        case {"prompt_tokens": int(sent), "completion_tokens": int(received)}:
            pass
        case {"input_tokens": int(sent), "output_tokens": int(received)}:
            pass
        case _:
            return {}
    details = usage.get("prompt_tokens_details")
    cached = _count(details, "cached_tokens") or _count(
        usage, "prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens"
    )
    written = _count(details, "cache_write_tokens") or _count(usage, "cache_creation_input_tokens")
    reasoning = _count(usage.get("completion_tokens_details"), "reasoning_tokens")
    unaccounted = _count(usage, "total_tokens") - sent - received
    if cached + written > sent or unaccounted == cached + written:
        sent, unaccounted = sent + cached + written, unaccounted - cached - written
    if unaccounted > 0 or reasoning > received:
        reasoning = reasoning or unaccounted
        received += reasoning
    return {
        "prompt_tokens": sent,
        "completion_tokens": received,
        "total_tokens": sent + received,
        "prompt_cache_hit_tokens": cached,  # What pydantic-ai reads at DeepSeek's address.
        "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }


def _count(figures: object, *names: str) -> int:
    if not isinstance(figures, dict):
        return 0
    return next((n for name in names if isinstance(n := figures.get(name), int) and n > 0), 0)
