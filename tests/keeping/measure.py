"""The figures in docs/keeping.md, in CPU time: `python -m tests.keeping.measure FOLDER`."""

import asyncio
import itertools
import random
import string
import sys
import time
from pathlib import Path

import psutil

from agcon.home import Home
from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.model.day_book import KEPT_SECONDS
from agcon.model.usage import Tokens
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from agcon.store import digests, graves, ledger, log, schema, snapshots, sums
from agcon.store.search import finding, index
from tests.model.stories import Story

RARE = ("zyzzyva", "数据", "timeouts")
"""The last is rare only as a whole: each three of its letters in a row are common."""
QUERIES = (*RARE, "timeout", "e")

chance = random.Random(1)
WORDS = ["timeout", "layouts"]
WORDS += ["".join(chance.choices(string.ascii_lowercase, k=2 + n % 7)) for n in range(20_000)]
ZIPF = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(WORDS))))


def prose(words):
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=words)) + " "


def fill(db, conversations):
    """About 100 events in each, and the rare words in the first."""
    template = Story()
    for _ in range(10):
        template.say("")
        template.reply("", "", "", calls=[("", "")], tokens=Tokens(input=900, output=30))
    template.add(ev.ExecutionEnded(id=template.records[1].event.id, state="completed"))
    state = template.state
    for number in range(conversations):
        name, head, records, offset = new_conversation_id(), log.head(db), [], 0
        for record in template.records:
            match event := record.event:
                case ev.MessageDelivered() | ev.TextStarted():
                    text = prose(8) + " ".join(RARE) * (number == 0 and record.seq == 3)
                    event, offset = event.model_copy(update={"text": text}), len(text)
                case ev.TextAppended():
                    event = event.model_copy(update={"text": prose(8), "offset": offset})
                    offset += len(event.text)
                case ev.ToolEnded():
                    result = event.result.model_copy(update={"output": prose(20)})
                    event = event.model_copy(update={"result": result})
            place = {"conversation": name, "seq": head + record.seq, "at": head + record.seq}
            records.append(record.model_copy(update=place | {"event": event}))
        own = state.model_copy(update={"id": name, "seq": records[-1].seq})
        log.append(db, log.Batch(records, snapshots=[snapshots.Snapshot.of(own, {})]))


def timed(label, work, times=5):
    spent = []
    for _ in range(times):
        began = time.process_time()
        work()
        spent.append(time.process_time() - began)
    print(f"  {label}: {min(spent) * 1000:,.2f} ms", flush=True)


def measure(folder, conversations):
    folder.mkdir(parents=True)
    db, words = schema.connect(folder / "log.sqlite"), index.connect(folder / "search.sqlite")
    db.execute("PRAGMA synchronous = OFF")

    def start():
        graves.finish_purging(db), snapshots.refresh(db), ledger.refresh(db), log.head(db)
        sums.day_book(db, time.time() - KEPT_SECONDS), snapshots.families(db, 0)

    def build():
        while index.advance(words, db) < log.head(db):
            pass

    start()
    fill(db, conversations)
    head = log.head(db)
    print(f"{conversations:,} conversations, {head:,} events")
    timed("the store's part of a start", start)
    timed("list 200", lambda: snapshots.families(db, 200))
    timed("digest of 1,000 events", lambda: digests.doings(db, head - 1_000, head, head - 1_000, 0))
    timed("build the index", build, 1)
    for text in QUERIES:
        timed(f"search {text}", lambda text=text: finding.find(words, db, finding.Question(text)))
    print({path.name: f"{path.stat().st_size / 2**20:.0f} MB" for path in folder.glob("*.sqlite")})
    db.close(), words.close()
    asyncio.run(through_a_host(Home.under(folder)))


async def through_a_host(home):
    """The host's own CPU time, which only Linux reports finely enough."""
    async with await Client.connect(home) as client:
        host = psutil.Process(client.welcome.pid)

        def used():
            files = Path(f"/proc/{host.pid}/task").glob("*/schedstat")
            return sum(int(file.read_text().split()[0]) for file in files) / 1e6

        async def cost(label, command, times=20):
            began = used()
            for _ in range(times):
                await client.call(command)
            print(f"  host, {label}: {(used() - began) / times:,.1f} ms", flush=True)

        print(f"  host, start: {used():,.0f} ms")
        await client.call(listing := c.ListConversations(recent=100))
        await cost("list 100", listing)
        (hit,) = (await client.call(c.Search(text=RARE[0]))).hits
        for text in QUERIES:
            await cost(f"search {text}", c.Search(text=text))
        print(f"  host, memory: {host.memory_info().rss >> 20} MB")
        await cost("delete", c.Delete(conversation=hit.conversation), 1)
        await client.call(c.Shutdown())


if __name__ == "__main__":
    for count in (100, 10_800):
        measure(Path(sys.argv[1], str(count)), count)
