"""What the host keeps from agents, and out of its own diagnostic log."""

import contextlib
import logging
from pathlib import Path

from agcon.home import Home
from agcon.host.agents.roster import Binding, Roster
from agcon.model.base import Environment
from agcon.model.errors import AgconError
from agcon.model.hosts import TOKEN_VARIABLE
from agcon.runtimes.endpoints import PROVIDERS
from agcon.runtimes.paths import path_of
from agcon.runtimes.secrets import keyring, known

_listeners_files: set[Path] = set()


def keep_private(*files: Path) -> None:
    """The listener's tokens and key, which a flag may put anywhere."""
    _listeners_files.update(files)


def notice(roster: Roster, environment: Environment) -> None:
    """Learn a caller's keys and secrets, before anything of theirs is stored or shown."""
    keys = {name for provider in PROVIDERS.values() for name in provider.key_variables}
    keyring.learn_those_at_hand({}, {*keys, TOKEN_VARIABLE}, environment)
    with contextlib.suppress(AgconError):  # Whatever needs the settings reports their faults.
        keys = {*roster.key_variables(environment), *_host_variables(roster)}
        keyring.learn_those_at_hand(roster.file.keys().secrets, keys, environment)


def environment_for(roster: Roster, binding: Binding) -> Environment:
    """The caller's, less the host's tokens and the secrets' sources. An agent keeps its own key."""
    withheld = {source.env for source in binding.settings.secrets.values()}
    withheld |= _host_variables(roster)
    withheld -= binding.runtime.key_variables(binding.agent)
    return {name: value for name, value in binding.environment.items() if name not in withheld}


def private_paths(home: Home, binding: Binding) -> tuple[str, ...]:
    files = (source.file for source in binding.settings.secrets.values())
    secrets = [path_of(file, binding.environment) for file in files if file]
    ours = (home.config_dir, home.settings, home.data_dir, home.socket.parent)
    tokens = [Path(file).expanduser() for file in binding.settings.token_files]
    return tuple(map(str, (*ours, *secrets, *tokens, *sorted(_listeners_files))))


def mask_the_log() -> None:
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_Masking(handler.formatter or logging.Formatter()))


def _host_variables(roster: Roster) -> set[str]:
    keys = roster.file.keys()
    named = [host.token_env for host in keys.hosts.values()]
    named += [keys.otlp.headers_env] if keys.otlp else []
    return {TOKEN_VARIABLE, *filter(None, [*named, keys.notify.webhook_env])}


class _Masking(logging.Formatter):
    def __init__(self, plain: logging.Formatter) -> None:
        super().__init__()
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        return known.mask().text(self._plain.format(record))
