"""The lines of an export, each checked. Everything here blocks."""

import json
from collections.abc import Iterator
from typing import IO, Any

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model import export
from agcon.model.base import storable
from agcon.model.errors import UsageError

LINE_BYTES = 256 * 2**20
LAST_MOMENT = 2**35


class DamageError(ValueError):
    """What is wrong with the line that was read last."""


class Lines:
    def __init__(self, file: IO[bytes]) -> None:
        self.number = 0
        self.characters = 0
        self._file = file
        self._values = self._read()
        self._count = 0
        file.seek(0)

    def header(self) -> export.Began:
        if not isinstance(first := next(self._values, None), export.Began):
            raise DamageError("it is not the header that `agcon export --format jsonl` writes")
        return first

    def body(self) -> Iterator[ev.Record | export.Output]:
        for value in self._values:
            match value:
                case export.Began():
                    raise DamageError("a second export begins. Import one at a time")
                case export.Ended():
                    self._finish(value)
                    return
                case export.ChildRecord():
                    yield _checked(value.record)
                case ev.Record():
                    yield _checked(value)
                case _:
                    yield value
        raise DamageError("the file stops here, before its last line. It was cut short")

    def refusal(self, damage: DamageError) -> UsageError:
        return UsageError(f"Line {max(self.number, 1)}: {damage}. Nothing was imported.")

    def _finish(self, last: export.Ended) -> None:
        if last.lines != (found := self._count - 1):
            raise DamageError(f"{last.lines:,} lines should come before it, and {found:,} do")
        if next(self._values, None) is not None:
            raise DamageError("more follows the export's last line. Import one at a time")

    def _read(self) -> Iterator[ev.Record | export.Extra]:
        while line := self._file.readline(LINE_BYTES):
            self.number += 1
            self.characters += len(line)
            if len(line) == LINE_BYTES:
                raise DamageError(f"it is longer than {LINE_BYTES // 2**20} MB")
            if line.strip():
                self._count += 1
                yield _parsed(line)


def _parsed(line: bytes) -> ev.Record | export.Extra:
    try:
        data = json.loads(line.decode("utf-8-sig"))
        event = data.get("event") if isinstance(data, dict) else None
        if not isinstance(event, dict):
            raise DamageError("it is not an object with an `event`")
        if not str(event.get("type")).startswith("export_"):
            return storable(ev.Record.model_validate(data))
        _require_known_version(event)
        return storable(export.ExtraLine.model_validate(data)).event
    except UnicodeDecodeError:
        raise DamageError("it is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise DamageError(f"it is not JSON ({error.msg}, column {error.colno})") from None
    except ValidationError as error:
        raise _in_words(error) from None
    except DamageError:
        raise
    except (RecursionError, ValueError):
        raise DamageError("it holds a value that is too deep or too large") from None


def _require_known_version(event: dict[str, Any]) -> None:
    if event["type"] == "export_began" and str(event.get("version")) != str(export.VERSION):
        raise DamageError(
            f"the export is in version {str(event.get('version'))[:20]}, and this agcon reads "
            f"version {export.VERSION}. Upgrade agcon"
        )


def _checked(record: ev.Record) -> ev.Record:
    """What goes into the log has to come out again, which NaN, for one, would not."""
    if not 0 <= record.at < LAST_MOMENT:
        raise DamageError(f"at: {record.at} is not a time")
    try:
        return ev.Record.model_validate_json(record.model_dump_json())
    except ValidationError as error:
        raise _in_words(error) from None


def _in_words(error: ValidationError) -> DamageError:
    first = error.errors()[0]
    if first["type"] == "union_tag_invalid":
        return DamageError(f"this agcon knows no type '{first.get('ctx', {})['tag'][:60]}'")
    return DamageError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
