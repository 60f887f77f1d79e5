"""One request to an OTLP collector over HTTP."""

import json
import re
from urllib.parse import unquote, urlsplit

from agcon.config.schema import OtlpKeys
from agcon.host.posting import post_to
from agcon.model.base import Environment, JsonObject
from agcon.model.errors import SettingsError
from agcon.model.otlp_binary import as_protobuf

PATH = "/v1/traces"

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+) *= *([ -~]*)", re.ASCII)


def headers_from(keys: OtlpKeys, environment: Environment) -> dict[str, str]:
    """An error names the variable, and never its value."""
    if keys.headers_env is None:
        return {}
    if not (text := environment.get(keys.headers_env, "").strip()):
        raise SettingsError(f"{keys.headers_env} is not set, and otlp.headers_env names it.")
    pairs = [_HEADER.fullmatch(unquote(pair).strip()) for pair in text.split(",") if pair.strip()]
    if not all(pairs):
        raise SettingsError(f"{keys.headers_env} has to be in the form name=value,name=value.")
    return {pair[1]: pair[2] for pair in pairs if pair}


async def post(keys: OtlpKeys, headers: dict[str, str], request: JsonObject) -> int:
    """Return the status, or raise `OSError`."""
    url, as_json = urlsplit(keys.endpoint), keys.protocol == "http/json"
    return await post_to(
        url._replace(path=url.path.rstrip("/").removesuffix(PATH) + PATH),
        headers | {"Content-Type": "application/json" if as_json else "application/x-protobuf"},
        lambda: json.dumps(request).encode() if as_json else as_protobuf(request),
        keys.timeout_s,
    )
