"""OTLP's JSON form as protobuf, which is all that some collectors take.

The few messages that agcon writes are not worth a native library in every install.
"""

import struct
from collections.abc import Iterator
from typing import Any

_VARINT, _FIXED, _SIZED = 0, 1, 2

# Each message's fields, as name: (number, a scalar type or another message).
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Request": {"resourceSpans": (1, "ResourceSpans")},
    "ResourceSpans": {"resource": (1, "Resource"), "scopeSpans": (2, "ScopeSpans")},
    "Resource": {"attributes": (1, "KeyValue")},
    "ScopeSpans": {"scope": (1, "Scope"), "spans": (2, "Span")},
    "Scope": {"name": (1, "string"), "version": (2, "string")},
    "Span": {
        "traceId": (1, "hex"),
        "spanId": (2, "hex"),
        "parentSpanId": (4, "hex"),
        "name": (5, "string"),
        "kind": (6, "int"),
        "startTimeUnixNano": (7, "fixed64"),
        "endTimeUnixNano": (8, "fixed64"),
        "attributes": (9, "KeyValue"),
        "status": (15, "Status"),
    },
    "Status": {"message": (2, "string"), "code": (3, "int")},
    "KeyValue": {"key": (1, "string"), "value": (2, "AnyValue")},
    "AnyValue": {
        "stringValue": (1, "string"),
        "boolValue": (2, "int"),
        "intValue": (3, "int"),
        "doubleValue": (4, "double"),
    },
}


def as_protobuf(values: dict[str, Any], message: str = "Request") -> bytes:
    return b"".join(_fields(values, _MESSAGES[message]))


def _fields(values: dict[str, Any], fields: dict[str, tuple[int, str]]) -> Iterator[bytes]:
    for name, value in values.items():
        number, kind = fields[name]
        for one in value if isinstance(value, list) else [value]:
            wire, data = _encoded(one, kind)
            yield _varint(number << 3 | wire)
            yield _varint(len(data)) + data if wire == _SIZED else data


def _encoded(value: Any, kind: str) -> tuple[int, bytes]:
    match kind:
        case "int":
            return _VARINT, _varint(int(value) % 2**64)
        case "fixed64":
            return _FIXED, struct.pack("<Q", int(value))
        case "double":
            return _FIXED, struct.pack("<d", value)
        case "string":
            return _SIZED, value.encode()
        case "hex":
            return _SIZED, bytes.fromhex(value)
    return _SIZED, as_protobuf(value, kind)


def _varint(number: int) -> bytes:
    data = bytearray()
    while number > 0x7F:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    data.append(number)
    return bytes(data)
