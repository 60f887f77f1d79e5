"""The tables of `config.toml` that a client reads for itself, with no host."""

from typing import TypeVar

from pydantic import BaseModel

from agcon.home import Home, read_settings
from agcon.model.errors import SettingsError
from agcon.model.tables import checked, parse_toml

M = TypeVar("M", bound=BaseModel)


def client_settings(home: Home, model: type[M]) -> M:
    """Check the top-level keys that `model` declares. A fault in any other is the host's news."""
    try:
        tables = parse_toml(read_settings(home.settings))
        return checked(model, {key: tables[key] for key in model.model_fields if key in tables})
    except SettingsError as error:
        raise SettingsError(f"{home.settings}: {error}") from None
