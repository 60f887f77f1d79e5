"""A response body as JSON objects, whether or not it is the event stream that it should be."""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from agcon.model.text import one_line

Frame = dict[str, Any]

DONE: Frame = {"done": True}
FRAME_BYTES = 64 * 2**20


async def read_frames(body: AsyncIterable[bytes]) -> AsyncIterator[Frame]:
    """Every kind of error comes as `{"error": {...}}`, and the end marker as `DONE` itself."""
    held: list[str] = []
    size = 0
    is_data = is_error = False
    async for line in _lines(body):
        size = size + len(line) if held else len(line)
        if size > FRAME_BYTES:
            yield error_frame(f"The server sent a frame of over {FRAME_BYTES // 2**20} MB.")
            return
        field, _, value = line.partition(":")
        if not line.strip():
            if text := "\n".join(held):
                yield _frame(_parsed(text), is_error) or garbled(text, is_error=is_error)
            held, is_error = [], False
        elif field == "event":
            is_error = value.strip() == "error"
        elif field == "data" and value.strip() == "[DONE]":
            yield DONE
        elif field not in ("", "id", "retry"):
            is_data = field in ("data", "error")  # `error:` is llama.cpp's own field.
            is_error = is_error or field == "error"
            text = value.strip() if is_data else line
            if not held and (frame := _frame(_parsed(text), is_error)) is not None:
                yield frame
            elif text:
                held.append(text)
    if text := "\n".join(held):
        if (frame := _frame(_parsed(text), is_error)) is not None:
            yield frame
        elif is_error or not is_data:  # Half a data line is only a stream that stopped.
            yield garbled(text, is_error=is_error)


def error_frame(error: object) -> Frame:
    if not isinstance(error, dict):
        return {"error": {"message": str(error)}}
    return {"error": error if error.get("message") else error | {"message": json.dumps(error)}}


def garbled(text: str, *, is_error: bool = False) -> Frame:
    words = one_line(text, 300)
    return error_frame(words if is_error else f"This is not a Chat Completions stream: {words}")


async def _lines(body: AsyncIterable[bytes]) -> AsyncIterator[str]:
    """Only LF ends a line: JSON text may hold U+2028 and its kin as they are."""
    rest = bytearray()
    async for piece in body:
        rest += piece
        if b"\n" in piece:
            *whole, rest = rest.split(b"\n")
            for line in whole:
                yield line.decode("utf-8-sig", "replace").rstrip("\r")
        if len(rest) > FRAME_BYTES:
            yield rest.decode("latin-1")  # A character for each byte, so that it is refused.
            return
    if rest:
        yield rest.decode("utf-8-sig", "replace")


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _frame(value: object, is_error: bool) -> Frame | None:
    match value:
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            return error_frame(error)
        case dict() if is_error or value.get("object") == "error":
            return error_frame(value)
        case dict():
            return value
    return None
