"""Content blocks as text. What is not text is saved, and the text names the file."""

from agcon.model.text import one_line
from agcon.runtimes.acp.wire import Content, Resource
from agcon.runtimes.attachments import Save, decoded


def as_text(content: Content, save: Save) -> str:
    try:
        match content:
            case Content(type="text"):
                return content.text
            case Content(data=str(data)) if data:
                return _saved(decoded(data), content.mime_type, None, save)
            case Content(resource=Resource(blob=str(blob)) as resource):
                return _saved(decoded(blob), resource.mime_type, resource.uri, save)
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
