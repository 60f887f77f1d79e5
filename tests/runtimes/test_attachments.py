"""Files that agents send as base64, which each spells in its own way."""

import pytest

from agcon.runtimes.attachments import saved


def keep(data, media_type):
    return data.hex()


@pytest.mark.parametrize("encoded", ["+/+//w==", "-_-__w==", "-_-__w", "+/+/\r\n/w=="])
def test_every_spelling_gives_the_same_bytes(encoded):
    assert saved(encoded, "image/png", keep) == "Saved image/png as fbffbfff"


@pytest.mark.parametrize("encoded", ["a", "<not found>!", "é"])
def test_what_is_not_base64_is_never_saved_in_part(encoded):
    assert saved(encoded, "image/png", keep).startswith("The agent's image/png could not be saved")
