"""Files that agents send as base64, which each spells in its own way."""

import pytest

from agcon.runtimes.attachments import saved, saver
from agcon.runtimes.tools.mcp.client import result_of


def keep(data, media_type):
    return data.hex()


@pytest.mark.parametrize("encoded", ["+/+//w==", "-_-__w==", "-_-__w", "+/+/\r\n/w=="])
def test_every_spelling_gives_the_same_bytes(encoded):
    assert saved(encoded, "image/png", keep) == "Saved image/png as fbffbfff"


@pytest.mark.parametrize("encoded", ["a", "<not found>!", "é"])
def test_what_is_not_base64_is_never_saved_in_part(encoded):
    assert saved(encoded, "image/png", keep).startswith("The agent's image/png could not be saved")


async def test_a_servers_tool_keeps_its_result_when_its_file_cannot_be_written(tmp_path):
    (tmp_path / "taken").touch()
    content = [{"type": "text", "text": "Deployed."}, {"data": "aGk=", "mimeType": "image/png"}]

    result = await result_of({"content": content}, saver(tmp_path / "taken" / "output"))

    assert result.outcome == "ok"
    assert result.output.startswith("Deployed.\n[image/png, which could not be saved: ")
