"""Content blocks as text. What is not text is saved, and the text names the file."""

import base64
import mimetypes
from collections.abc import Callable
from pathlib import Path

from agcon.model.base import new_entry_id
from agcon.model.text import one_line
from agcon.runtimes.acp.wire import Content, Resource

Save = Callable[[bytes, str], str]
"""Stores bytes of a media type, and returns their path."""


def saver(folder: Path) -> Save:
    def save(data: bytes, media_type: str) -> str:
        # The name is ours: one that the agent chose could lead out of the folder.
        path = folder / f"{new_entry_id()}{mimetypes.guess_extension(media_type) or '.bin'}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(data)
        return str(path)

    return save


def as_text(content: Content, save: Save) -> str:
    try:
        match content:
            case Content(type="text"):
                return content.text
            case Content(data=str(data)) if data:
                return _saved(base64.b64decode(data), content.mime_type, None, save)
            case Content(resource=Resource(blob=str(blob)) as resource):
                return _saved(base64.b64decode(blob), resource.mime_type, resource.uri, save)
            case Content(resource=Resource(text=str(text)) as resource):
                return _saved(text.encode(), resource.mime_type or "text/plain", resource.uri, save)
            case Content(uri=str(uri)):
                return f"Link: {one_line(uri, 2000)}"
    except (ValueError, OSError) as error:
        return f"The agent's {one_line(content.type, 40)} could not be saved: {error}"
    return f"The agent sent content of a kind that agcon cannot show: {one_line(content.type, 40)}"


def _saved(data: bytes, media_type: str | None, source: str | None, save: Save) -> str:
    media_type = media_type or "application/octet-stream"
    what = one_line(f"{source} ({media_type})" if source else media_type)
    return f"Saved {what} as {save(data, media_type)}"
