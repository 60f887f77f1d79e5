"""Protobuf's wire format by hand, with AX's field numbers. It shares nothing with our `.proto`."""

import base64
import struct

STRING, BYTES, INT, BOOL, STRUCT = "string", "bytes", "int", "bool", "Struct"
TEXT = {"text": (3, STRING)}
IMAGE_TYPES = ("", "PNG", "JPEG", "WEBP", "HEIC", "HEIF", "", "GIF", "BMP", "TIFF")
DOCUMENT_TYPES = ("", "PDF", "JSON", "PYTHON")
VIDEO_TYPES = ("", "MP4", "MPEG", "MPG", "MOV", "AVI", "X_FLV", "WEBM", "WMV", "3GPP")
AUDIO_TYPES = ("", "WAV", "MP3", "AIFF", "AAC", "OGG", "FLAC", "MPEG", "M4A", "L16", "S16LE")
AUDIO_TYPES += ("OPUS", "ALAW", "MULAW")


def _media(types, uri):
    return {"mime_type": (1, types), "data": (2, BYTES), "uri": (uri, STRING)}


FUNCTION_CALL = {"name": (3, STRING), "arguments": (4, STRUCT)}
FUNCTION_RESULT = {"response": (3, STRUCT), "name": (8, STRING)}
CONFIRMATION = {
    "id": (3, STRING),
    "question": (4, STRING),
    "approval": (5, {"approved": (1, BOOL)}),
    "decline": (6, {"declined": (1, BOOL)}),
}
CONTENT = {
    "thought": (5, {"signature": (7, BYTES), "summary": (9, [{"text": (1, TEXT)}])}),
    "text": (10, TEXT),
    "image": (11, _media(IMAGE_TYPES, 6)),
    "audio": (12, _media(AUDIO_TYPES, 5)),
    "document": (13, _media(DOCUMENT_TYPES, 5)),
    "video": (14, _media(VIDEO_TYPES, 6)),
    "tool_call": (24, {"id": (1, STRING), "function_call": (2, FUNCTION_CALL)}),
    "tool_result": (25, {"function_result": (2, FUNCTION_RESULT), "call_id": (8, STRING)}),
    "confirmation": (26, CONFIRMATION),
    "of_the_future": (99, STRING),
}
MESSAGE = {"role": (1, STRING), "content": (2, CONTENT)}
EXEC_REQUEST = {
    "conversation_id": (1, STRING),
    "inputs": (2, [MESSAGE]),
    "last_seq": (3, INT),
    "harness_id": (4, STRING),
    "harness_config": (5, BYTES),
}
EXEC_RESPONSE = {"outputs": (1, [MESSAGE]), "seq": (2, INT)}

TASK_REQUEST = {"atespace": (1, STRING), "name": (2, STRING)}
LIST_REQUEST = {"atespace": (1, STRING), "limit": (2, INT), "offset": (3, INT)}
METADATA = {"name": (1, STRING), "atespace": (2, STRING), "created": (3, {"seconds": (1, INT)})}
CONDITION = {"type": (1, STRING), "status": (2, STRING)}
CONDITION |= {"reason": (4, STRING), "message": (5, STRING)}
STATUS = {
    "phase": (1, STRING),
    "id": (2, STRING),
    "actor": (3, STRING),
    "worker_ip": (4, STRING),
    "pending_approval": (5, {"id": (1, STRING), "action": (2, STRING)}),
    "usage": (6, {"prompt_tokens": (1, INT), "completion_tokens": (2, INT)}),
    "conditions": (7, [CONDITION]),
}
SPEC = {"suspend": (2, BOOL), "image": (3, STRING), "command": (4, [STRING])}
TASK = {"kind": (2, STRING), "metadata": (3, METADATA), "spec": (4, SPEC), "status": (5, STATUS)}
NOVEMBER_TASK = TASK | {"spec": (4, {"image": (1, STRING), "command": (2, [STRING])})}
RENUMBERED_TASK = TASK | {"status": (5, {"actor": (1, STRING), "state": (5, INT)})}


def encode(form, message):
    """`message` is as protobuf's JSON has it."""
    data = b""
    for name, value in message.items():
        number, kind = form[name]
        for one in value if isinstance(kind, list) else [value]:
            data += _field(number, _plain(kind[0] if isinstance(kind, list) else kind, one))
    return data


def decode(form, data):
    """A number that AX does not have is an error."""
    message, fields = {}, {number: (name, kind) for name, (number, kind) in form.items()}
    while data:
        tag, data = _take_varint(data)
        value, data = _take_varint(data)
        if tag & 7 == 2:
            value, data = data[:value], data[value:]
        name, kind = fields[tag >> 3]
        if isinstance(kind, list):
            message.setdefault(name, []).append(decode(kind[0], value))
        elif isinstance(kind, dict):
            message[name] = decode(kind, value)
        else:
            message[name] = {STRING: bytes.decode, BYTES: bytes, INT: int, BOOL: bool}[kind](value)
    return message


def _plain(kind, value):
    if isinstance(kind, dict):
        return encode(kind, value)
    if isinstance(kind, tuple):
        return value if isinstance(value, int) else kind.index(value.removeprefix("TYPE_"))
    return {STRING: str.encode, BYTES: base64.b64decode, STRUCT: _struct}.get(kind, int)(value)


def _struct(fields):
    pairs = (_field(1, name.encode()) + _field(2, _value(one)) for name, one in fields.items())
    return b"".join(_field(1, pair) for pair in pairs)


def _value(value):
    match value:
        case None:
            return _field(1, 0)
        case bool():
            return _field(4, int(value))
        case int() | float():
            return b"\x11" + struct.pack("<d", value)
        case str():
            return _field(3, value.encode())
        case dict():
            return _field(5, _struct(value))
    return _field(6, b"".join(_field(1, _value(one)) for one in value))


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _take_varint(data):
    size = next(place for place, byte in enumerate(data) if byte < 128) + 1
    return sum((byte & 127) << 7 * place for place, byte in enumerate(data[:size])), data[size:]
