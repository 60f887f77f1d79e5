import asyncio
import json

import pytest

from agcon.runtimes.transport import jsonrpc


def note(text):
    return json.dumps({"method": "say", "params": text}, ensure_ascii=False).encode()


async def hear(data):
    heard, reader = [], asyncio.StreamReader()
    reader.feed_data(data)
    reader.feed_eof()
    peer = jsonrpc.Peer(reader, None, None, lambda _, text: heard.append(text))
    await peer.serve()
    return heard, peer


async def test_lines_are_whole_wherever_a_read_cuts_them():
    said = ["é" * size for size in (1, 200_000, 16_370, 0, *range(500))]
    heard, _ = await hear(b"\n\n".join(map(note, said)))
    assert heard == said


async def test_a_line_over_the_limit_ends_the_peer(monkeypatch):
    monkeypatch.setattr(jsonrpc, "LINE_BYTES", 2**20)
    heard, peer = await hear(note("first") + b"\n" + note("x" * 2**20) + b"\n")
    assert heard == ["first"]
    with pytest.raises(jsonrpc.PeerGoneError, match="a line of over 1 MB"):
        await peer.request("more", None)
