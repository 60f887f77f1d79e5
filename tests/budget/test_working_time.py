from agcon.protocol.spending import ReadSpending
from tests.support.model_server import Gate, Reply, shell


async def test_the_cap_counts_work_but_neither_waiting_nor_downtime(agcon, model, clock):
    agcon.configure(a={"budget": {"working_time": "1h"}})
    slow, cut, slower = Gate(), Gate(), Gate()
    model.script(
        Reply(slow, shell("true")),
        Reply(cut),
        Reply(slower, shell("true")),
        Reply("Done."),
    )
    conversation = agcon("run", "go", "--detach")["id"]
    assert slow.reached.wait(60)
    clock.skip(50 * 60)
    async with await agcon.connect() as client:
        busy = await client.call(ReadSpending(conversation=conversation))
    assert (busy.working, round(busy.usage.working_s / 600)) == (1, 5)
    assert 400 < busy.caps[0].seconds_left <= 600
    slow.set()
    waiting = agcon("wait", conversation, status=3)

    clock.skip(5 * 3_600)
    agcon.answer(waiting, "always", "--detach")
    assert cut.reached.wait(60)
    agcon.kill_host()
    clock.skip(5 * 3_600)
    agcon("resume", conversation, "--detach")
    assert slower.reached.wait(60)
    clock.skip(20 * 60)
    slower.set()
    capped = agcon("wait", conversation, status=3)

    (reached,) = capped["inbox"][0]["caps"]
    assert (reached["name"], reached["cap"], reached["spent"] // 600) == ("working_time", 3_600, 7)
    assert len(model.requests) == 3
    (warning,) = (note["text"] for note in agcon.events(conversation, "noted"))
    assert "of 1h working time" in warning

    done = agcon.answer(capped, "raise", "--working-time", "1h30m")

    assert (done["answer"], done["budget"]["working_time"]) == ("Done.", 5_400)
    async with await agcon.connect() as client:
        ended = await client.call(ReadSpending(conversation=conversation))
    assert (ended.working, ended.elapsed_s // 3_600) == (0, 11)
    assert abs(agcon("usage")["total"]["working_s"] - done["usage"]["working_s"]) < 0.01
