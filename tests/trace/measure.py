"""Time the trace and budget queries on 50,000 spans: `python -m tests.trace.measure`."""

import asyncio
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from agcon.home import Home
from agcon.model import events as ev
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from agcon.protocol.spending import ReadSpending, ReportUsage
from agcon.protocol.traces import ReadSpan, ReadTrace
from agcon.store import ledger, log, schema
from tests.trace.story import Story

TURNS, ROUNDS = 100, 249
SETTINGS = """
[agents.a]
runtime = "builtin"
model = "openai-compatible:m"
base_url = "http://127.0.0.1:1/v1"  # Nothing runs, so nothing is sent there.
"""


def write_log(home):
    story = Story(at=time.time() - 200_000)
    for _ in range(TURNS):
        story.begin()
        for number in range(ROUNDS):
            call = story.call()
            story.add(ev.TextStarted(channel="text", text="word " * 40, model_call=call))
            story.add(ev.ToolStarted(id=(tool := story.propose())))
            story.finish(tool, output=f"line {number}\n" * 50)
        story.end()
    with contextlib.closing(schema.connect(home.database)) as db:
        ledger.refresh(db)
        log.append(db, log.Batch(records=story.log))
        db.executescript("DELETE FROM meta")
    return call


async def read_all(client):
    cursor, more, began, first = 0, True, time.perf_counter(), None
    while more:
        page = await client.call(ReadTrace(conversation="root", after=cursor))
        cursor, more, first = page.cursor, page.more, first or time.perf_counter() - began
    print(
        f"{page.total:,} spans: first page {first:.2f} s, all {time.perf_counter() - began:.2f} s"
    )
    return cursor


async def seconds(client, query):
    began = time.perf_counter()
    await client.call(query)
    return time.perf_counter() - began


def report(name, samples):
    median, worst = statistics.median(samples) * 1e3, max(samples) * 1e3
    print(f"{name}: median {median:.1f} ms, worst {worst:.0f} ms")


async def measure(home, call):
    async with await Client.connect(home) as client:
        try:
            host = psutil.Process(client.welcome.pid)
            await client.call(c.Show(conversation="root"))
            before, pings = host.memory_info().rss, []
            reading = asyncio.create_task(client.call(ReadTrace(conversation="root", limit=1)))
            began = time.perf_counter()
            while not reading.done():
                pings.append(await seconds(client, c.Status()))
                await asyncio.sleep(0.02)
            print(f"first fold: {time.perf_counter() - began:.1f} s")
            report("another query meanwhile", pings)
            cursor = await read_all(client)
            print(f"host memory: +{(host.memory_info().rss - before) / 2**20:.0f} MB")
            for name, query in {
                "nothing new": ReadTrace(conversation="root", after=cursor),
                "the last round": ReadTrace(conversation="root", after=cursor - 7),
                "a model call in detail": ReadSpan(conversation="root", span=call),
                "spending": ReadSpending(conversation="root"),
                "usage by turn": ReportUsage(conversation="root", by="turn"),
                "usage by day": ReportUsage(),
            }.items():
                report(name, [await seconds(client, query) for _ in range(20)])
        finally:
            await client.call(c.Shutdown(mode="force"))
            await client.lost()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Home.under(Path(folder))
        home.settings.write_text(SETTINGS)
        asyncio.run(measure(home, write_log(home)))
