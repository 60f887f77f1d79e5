"""A model's name as calls are priced under it, and its errors as the operator reads them."""

import contextlib
import os
import re
from typing import Any

import openai
from agents import InputGuardrailTripwireTriggered, OutputGuardrailTripwireTriggered
from agents.models import get_default_model

from agcon.model.text import one_line
from agcon.runtimes.guest.inside.turn import Json, UnfitError, failed
from agcon.runtimes.openai_agents.inside.loading import described
from agcon.runtimes.refusals import WORDS_CHARACTERS, cause_of, words_in
from agcon.runtimes.resets import seconds_to_reset

_SHORTEST_KEY = 8


def model_name(model: Any) -> str:
    """Of a `Model`, or of what an agent has in place of one."""
    named = model is None or isinstance(model, str)
    name = (model or get_default_model()) if named else getattr(model, "model", None)
    name = re.sub(
        r"^(litellm|any-llm)/", "", name if isinstance(name, str) else type(model).__name__
    )
    if client := getattr(model, "_client", None):
        address = str(getattr(client, "base_url", ""))
    elif "/" in name:
        return name.replace("/", ":", 1)
    else:
        address = os.environ.get("OPENAI_BASE_URL") or "//api.openai.com/" * named
    return f"{'openai' if '//api.openai.com/' in address else 'openai-compatible'}:{name}"


def diagnose(error: BaseException) -> Json:
    """A `Failed`."""
    match error:
        case UnfitError():
            return failed(str(error))
        case InputGuardrailTripwireTriggered() | OutputGuardrailTripwireTriggered():
            result = error.guardrail_result
            what = "input" if isinstance(error, InputGuardrailTripwireTriggered) else "answer"
            why = result.output.output_info
            words = "." if why is None else f": {one_line(str(why), WORDS_CHARACTERS)}"
            return failed(f"The guardrail {result.guardrail.get_name()} refused the {what}{words}")
        case openai.APIError():
            return _of_provider(error)
        case openai.OpenAIError() if "OPENAI_API_KEY" in str(error):
            return failed("OPENAI_API_KEY is not set. Export it in the shell that runs agcon.")
    return failed(one_line(described(error), WORDS_CHARACTERS))


def _of_provider(error: Any) -> Json:
    url = error.request.url
    address = f"{url.scheme}://{url.netloc.decode()}{url.path}"
    if isinstance(error, openai.APIConnectionError):
        return failed(f"Could not reach {address}: {error.__cause__ or error}")
    words = words_in(error.body) or str(error)
    key = error.request.headers.get("authorization", "").removeprefix("Bearer ")
    words = words.replace(key, "[the key]") if len(key) >= _SHORTEST_KEY else words
    words = one_line(words, WORDS_CHARACTERS)
    status, wait = getattr(error, "status_code", None), None
    if status == 429:
        wait = seconds_to_reset(error.response.headers, words)
        with contextlib.suppress(ValueError):
            wait = min(max(0.0, float(error.response.headers.get("retry-after", ""))), 1e9)
    lead = f"HTTP {status}" if status else "Error"
    return failed(f"{lead} from {address}: {words}", cause_of(status, words), wait)
