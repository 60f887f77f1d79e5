"""Putting streamed tool calls together, when neither their ids nor their indexes can be trusted."""

import json
from dataclasses import dataclass, field

from agcon.runtimes.builtin.chat.frames import Frame

UNNAMED = "unnamed"


@dataclass
class _Piece:
    """One delta, or the sum of a call's deltas so far."""

    index: object
    id: str
    name: str
    arguments: str
    extra: Frame = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        if not self.arguments.rstrip().endswith("}"):
            return False
        try:
            json.loads(self.arguments)
        except (ValueError, RecursionError):
            return False
        return True

    @property
    def opens(self) -> bool:
        return self.arguments.lstrip().startswith("{")


class Calls:
    def __init__(self) -> None:
        self._calls: list[_Piece] = []

    def add(self, delta: Frame) -> None:
        piece = _read(delta)
        if not (piece.id or piece.name or piece.arguments or piece.extra):
            return
        call = self._latest_like(piece)
        if call is None or _starts_another(call, piece):
            piece.name = piece.name or (call.name if call else "")
            self._calls.append(piece)
            return
        call.id = call.id or piece.id
        call.extra |= piece.extra
        if piece.name != call.name:
            call.name += piece.name
        if not (piece.opens and call.is_whole):
            call.arguments += piece.arguments
        elif call.arguments.strip() == "{}":  # A placeholder. Anything else is being repeated.
            call.arguments = piece.arguments

    def whole(self) -> list[Frame]:
        """One delta for each call. A call with no name gets one, or it would be dropped."""
        return [
            {
                "index": index,
                "id": call.id or None,
                "type": "function",
                "function": {"name": call.name or UNNAMED, "arguments": call.arguments},
                "extra_content": call.extra,
            }
            for index, call in enumerate(self._calls)
            if not (index and _is_echo(call, self._calls[index - 1]))
        ]

    def _latest_like(self, piece: _Piece) -> _Piece | None:
        latest = self._calls[::-1]
        placed = [call for call in latest if piece.index in (None, call.index)]
        if not placed and not piece.name and latest and piece.id in ("", latest[0].id):
            return latest[0]  # The index counts chunks, not calls.
        named = (call for call in placed if piece.id and call.id == piece.id)
        return next(named, placed[0] if placed else None)


def _read(delta: Frame) -> _Piece:
    function, extra = delta.get("function") or {}, delta.get("extra_content")
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments)
    return _Piece(
        index=delta.get("index"),
        id=str(delta.get("id") or ""),
        name=str(function.get("name") or ""),
        arguments=arguments,
        extra=extra if isinstance(extra, dict) else {},
    )


def _starts_another(call: _Piece, piece: _Piece) -> bool:
    """Some servers repeat the name, or make up a new id, in every delta of one call."""
    other_id = bool(piece.id and call.id and piece.id != call.id)
    if piece.name and call.name and piece.name != call.name:
        return bool(other_id or call.arguments or piece.arguments)  # Or the name came in pieces.
    announced = bool(piece.name and call.name) and (other_id or not piece.id)
    if not (announced or piece.opens):
        return False
    if not call.is_whole:  # It was cut off if a fresh start follows.
        has_content = piece.is_whole and piece.arguments.strip() != "{}"  # As in `find -exec`.
        fresh = has_content or (other_id and not piece.arguments)
        return announced and fresh and bool(call.arguments or other_id)
    if announced or other_id:
        return True
    return "{}" not in (call.arguments.strip(), piece.arguments.strip()) and not _same(call, piece)


def _is_echo(call: _Piece, before: _Piece) -> bool:
    """The name said once more after the arguments, with nothing following."""
    alike = (call.index, call.name) == (before.index, before.name)
    return alike and not (call.id or call.arguments)


def _same(call: _Piece, piece: _Piece) -> bool:
    return piece.is_whole and bool(json.loads(call.arguments) == json.loads(piece.arguments))
