"""The caller's proxy variables, which are not those of the process that makes the request."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from agcon.runtimes.endpoints import is_this_machine


def proxy_for(url: str, environment: Mapping[str, str]) -> str | None:
    parts = urlsplit(url)
    host = parts.hostname or ""
    listed = _either_case(environment, "no_proxy").lower().split(",")
    direct = {name.strip().removeprefix("*.").lstrip(".") for name in listed} - {""}
    if is_this_machine(host) or "*" in direct or f"{host}:{parts.port}" in direct:
        return None
    if any(f".{host}".endswith(f".{name}") for name in direct):
        return None
    proxy = _either_case(environment, f"{parts.scheme}_proxy")
    proxy = proxy or _either_case(environment, "all_proxy")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def bypassing(environment: Mapping[str, str], *hosts: str) -> dict[str, str]:
    """The same, for a program that has to reach these hosts directly."""
    direct = _either_case(environment, "no_proxy")
    if direct == "*" or not any(name.lower().endswith("_proxy") for name in environment):
        return dict(environment)
    listed = ",".join(dict.fromkeys([*filter(None, direct.split(",")), *hosts]))
    return {**environment, "no_proxy": listed, "NO_PROXY": listed}


def _either_case(environment: Mapping[str, str], name: str) -> str:
    return environment.get(name) or environment.get(name.upper(), "")
