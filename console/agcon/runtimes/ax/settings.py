"""The keys of an `ax` agent."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from agcon.model.base import Environment, JsonObject
from agcon.runtimes.paths import FullPath, path_of
from agcon.runtimes.transport.http import ServerSettings

Generation = Literal["conversations", "tasks"]

_ONLY_FOR: dict[str, Generation] = {
    "harness": "conversations",
    "harness_config": "conversations",
    "event_log": "conversations",
    "atespace": "tasks",
}


class AxSettings(ServerSettings):
    generation: Generation = "conversations"
    harness: str = ""
    harness_config: JsonObject | None = None
    event_log: FullPath | None = None
    atespace: str = "default"

    @property
    def is_encrypted(self) -> bool:
        return urlsplit(self.url).scheme == "https"

    @property
    def target(self) -> str:
        """With its resolver named, so that a host called `unix` is still a host."""
        parts = urlsplit(self.url)
        port = "" if parts.port else ":443" if self.is_encrypted else ":80"
        return f"dns:///{parts.netloc.rstrip(':')}{port}"

    def log_path(self, environment: Environment) -> Path | None:
        return path_of(self.event_log, environment) if self.event_log else None

    @field_validator("url")
    @classmethod
    def _a_server(cls, url: str) -> str:
        if urlsplit(url).path.strip("/"):
            raise ValueError("gRPC takes no path. Give http://HOST:PORT, or https:// for TLS")
        return url.rstrip("/")

    @field_validator("headers")
    @classmethod
    def _metadata(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in headers:
            if re.fullmatch(r"te|grpc-.*|.*-bin", name, re.I):
                raise ValueError(f"{name} has a meaning of its own in gRPC")
        return headers

    @model_validator(mode="after")
    def _keys_that_apply(self) -> Self:
        for key, generation in _ONLY_FOR.items():
            if key in self.model_fields_set and generation != self.generation:
                raise ValueError(f'{key} needs generation = "{generation}"')
        return self
