"""More text than one record or one frame should hold."""

from agcon.host.recording.streaming import RECORD_CHARACTERS
from agcon.protocol import commands
from tests.runtimes.acp.scripting import say, texts


async def test_a_huge_chunk_is_stored_and_sent_in_parts_and_is_the_answer(agcon, fake):
    line = "é word " * (RECORD_CHARACTERS // 2) + "end"
    fake.turns([{"until": "followed"}, say(f"{line}\n")])
    conversation = agcon("run", "go", "--detach")["id"]
    frames = []

    async with await agcon.connect(on_push=frames.append) as client:
        await client.call(commands.Follow(conversation=conversation))
        fake.release("followed")
        assert (await client.call(commands.Wait(conversation=conversation))).answer == line

    assert texts(agcon, {"id": conversation}) == [f"{line}\n"]
    sizes = [len(frame.model_dump_json()) for frame in frames]
    assert sum(sizes) > 2 * len(line)
    assert max(sizes) < 2.1 * RECORD_CHARACTERS
