"""Telling from a file's first bytes whether it is text, and in which encoding."""

import codecs
from typing import NamedTuple

SAMPLE_BYTES = 64 * 1024

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SIGNATURES = {
    b"\x89PNG\r\n": "PNG image",
    b"\xff\xd8\xff": "JPEG image",
    b"GIF87a": "GIF image",
    b"GIF89a": "GIF image",
    b"%PDF-": "PDF document",
    b"PK\x03\x04": "ZIP archive",
    b"\x1f\x8b": "gzip data",
    b"\x28\xb5\x2f\xfd": "Zstandard data",
    b"\xfd7zXZ\0": "xz data",
    b"\x7fELF": "ELF program",
    b"SQLite format 3\0": "SQLite database",
    b"PAR1\x15": "Parquet table",
}
_RARE_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_HIGH = bytes(range(128, 256))


class Format(NamedTuple):
    encoding: str | None
    """None for a binary file."""
    description: str
    mark_bytes: int = 0
    """The length of its byte order mark."""

    @property
    def unit(self) -> int:
        return len("\n".encode(self.encoding or "latin-1"))


UTF8 = Format("utf-8", "UTF-8 text")
BINARY = Format(None, "binary data")


def sniff(sample: bytes) -> Format:
    for mark, encoding in _MARKS.items():
        if sample.startswith(mark):
            return _unicode(encoding, len(mark))
    for signature, name in _SIGNATURES.items():
        if sample.startswith(signature):
            return Format(None, name)
    if b"\0" in sample:
        return _unmarked_utf16(sample) or BINARY
    if _count(sample, _RARE_CONTROLS) > 2 + len(sample) // 20:
        return BINARY
    return narrow(sample)


def narrow(sample: bytes) -> Format:
    """For text of single bytes. A stray bad byte among good characters leaves it UTF-8."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    bad = text.count("\ufffd") - sample.count("\ufffd".encode())
    if bad <= len(text) - len(text.encode("ascii", "ignore")) - bad:
        return UTF8
    if _count(sample, _HIGH) > 4 + len(sample) // 3:
        return Format("latin-1", "text in an unknown encoding, shown as Latin-1")
    return Format("latin-1", "Latin-1 text")


def _unicode(encoding: str, mark_bytes: int = 0) -> Format:
    return Format(encoding, f"{encoding[:6].upper()} text", mark_bytes)


def _unmarked_utf16(sample: bytes) -> Format | None:
    """Mostly Latin text in it has a zero in every other byte."""
    even, odd = sample[::2], sample[1::2]
    for low, high, encoding in ((even, odd, "utf-16-le"), (odd, even, "utf-16-be")):
        texty = low.count(0) + _count(low, _RARE_CONTROLS) <= len(low) // 50
        if len(low) > 1 and texty and high.count(0) > 0.7 * len(high):
            return _unicode(encoding)
    return None


def _count(data: bytes, these: bytes) -> int:
    return len(data) - len(data.translate(None, these))
