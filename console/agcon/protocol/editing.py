"""Changing `config.toml` so that all which was not to change stays as its author wrote it."""

import codecs
import contextlib
import fcntl
import os
import stat
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agcon.home import read_settings
from agcon.model.errors import ConflictError, NotFoundError, SettingsError, suggest
from agcon.model.sections import Section, sections
from agcon.model.tables import parse_toml, problem
from agcon.protocol.forms import as_toml, revision

TableKey = tuple[str, ...]


class Draft:
    """The file as it was read, with changes that are not on disk yet. It blocks."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read = self._bytes()
        self.text = read_settings(path)
        self.data = parse_toml(self.text)

    def tables(self, group: str) -> dict[str, dict[str, Any]]:
        found = self.data.get(group, {})
        if not isinstance(found, dict) or not all(isinstance(t, dict) for t in found.values()):
            raise problem([group], f"expected tables such as [{group}.NAME].")
        return found

    def require(self, group: str, name: str, *, exists: bool, seen: str | None = None) -> None:
        """`seen` is the `revision` of the table as the operator last saw it."""
        tables, noun = self.tables(group), group.removesuffix("s")
        if exists and name not in tables:
            raise NotFoundError(
                f"There is no {noun} '{name}' in {self.path}. {suggest(name, tables)}"
            )
        if not exists and name in tables:
            raise ConflictError(f"{self.path} has the {noun} '{name}' already.")
        if seen and revision(tables[name]) != seen:
            raise ConflictError(f"The {noun} '{name}' was changed meanwhile. Open it again.")

    def put(self, key: TableKey, values: Mapping[str, Any]) -> None:
        """Make the table if need be. A value of None takes its key away."""
        table = self.data
        for step in key:
            table = table.setdefault(step, {})
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        self._take_first_faithful(key, self._texts_with(key, values))

    def remove(self, group: str, name: str) -> None:
        del self.data[group][name]
        self._take_first_faithful((group, name), self._texts_without(group, name))

    def write(self) -> None:
        """Through a link, with the mode, line ends and byte order mark that the file had."""
        real, was = Path(os.path.realpath(self.path)), self._read or b""
        is_crlf = was.count(b"\r\n") * 2 > was.count(b"\n")
        data = (self.text.replace("\n", "\r\n") if is_crlf else self.text).encode()
        try:
            real.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._read is not None and not os.access(real, os.W_OK):
                raise SettingsError("it is read-only.")
            with _locked(real.parent):
                self._replace(real, codecs.BOM_UTF8 * was.startswith(codecs.BOM_UTF8) + data)
        except OSError as error:
            raise SettingsError(f"cannot be written: {error.strerror}.") from None

    def _replace(self, real: Path, data: bytes) -> None:
        descriptor, name = tempfile.mkstemp(dir=real.parent, prefix=f".{real.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                if self._read is not None:
                    status = real.stat()
                    with contextlib.suppress(PermissionError):
                        os.fchown(descriptor, status.st_uid, status.st_gid)
                    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            if self._bytes() != self._read:
                raise ConflictError(f"{self.path} was changed meanwhile. Try again.")
            Path(name).replace(real)
        finally:
            Path(name).unlink(missing_ok=True)

    def _bytes(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:  # Unless it is only missing, `read_settings` says what is wrong.
            return None

    def _texts_with(self, key: TableKey, values: Mapping[str, Any]) -> Iterator[str]:
        """Its own section alone first: tomlkit takes the next table's comments for this one's."""
        parts = sections(self.text)
        own = next((one for one in parts if one.key == key), None)
        if own:
            edited = own._replace(body=_edited(own.body, key, values))
            if not own.body and own.tail[:1] != "\n":
                edited = edited._replace(tail="\n" + own.tail)
            yield _joined([edited if one is own else one for one in parts])
        else:
            before = self.text.rstrip("\n") + "\n\n" if self.text.strip() else ""
            yield before + _edited("", key, values)
        yield _edited(self.text, key, values)

    def _texts_without(self, group: str, name: str) -> Iterator[str]:
        yield _joined(
            [
                one._replace(body="", tail=one.tail.lstrip("\n"))
                if one.key[:2] == (group, name)
                else one
                for one in sections(self.text)
            ]
        )
        yield _edited(self.text, (group,), {name: None})

    def _take_first_faithful(self, key: TableKey, texts: Iterator[str]) -> None:
        def meaning(data: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in data.items() if value != {}}

        from tomlkit.exceptions import TOMLKitError

        with contextlib.suppress(TOMLKitError, ValueError):
            for text in texts:
                with contextlib.suppress(tomllib.TOMLDecodeError):
                    if meaning(tomllib.loads(text)) == meaning(self.data):
                        self.text = text
                        return
        raise problem(key, "it is written in a way that only an editor can change safely.")


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Draft]:
    """Names the file in each `SettingsError`."""
    try:
        yield Draft(path)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None


def _joined(parts: list[Section]) -> str:
    return "".join(one.body + one.tail for one in parts)


def _edited(text: str, key: TableKey, values: Mapping[str, Any]) -> str:
    import tomlkit
    from tomlkit.items import InlineTable

    document = tomlkit.parse(text if text.endswith("\n") or not text else text + "\n")
    table: Any = document
    for step in key:
        if step not in table:
            is_inline = isinstance(table, InlineTable)
            table[step] = tomlkit.inline_table() if is_inline else tomlkit.table()
        table = table[step]
    for name, value in values.items():
        if value is None:
            table.pop(name, None)
        elif isinstance(value, dict) and isinstance(table.get(name), dict):
            for gone in table[name].keys() - value.keys():
                del table[name][gone]
            for inner in (one for one in value if table[name].get(one) != value[one]):
                table[name][inner] = tomlkit.value(as_toml(value[inner]))
        else:
            table[name] = tomlkit.value(as_toml(value))
    return tomlkit.dumps(document)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Against another agcon. An editor takes no lock, so the file is compared as well."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems lock no folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
