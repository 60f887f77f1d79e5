"""What is done to each program. A trial leaves its figures on the stage."""

import asyncio
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from agcon.model.base import ConversationId
from agcon.protocol import commands as c
from agcon.protocol.client import Client
from agcon.protocol.keeping import Search
from benchmark import stores
from benchmark.load_agent import due
from benchmark.stage import PATIENCE_SECONDS, Stage
from benchmark.terminal import COLUMNS, UnfinishedError

STORED = 10_000
BULK_BYTES = 10_000_000
SHAPES = ("many", "message", "code", "line", "output")
KEYS, KEY_SECONDS = 80, 0.12


@dataclass(frozen=True)
class Trial:
    play: Callable[[Stage], None]
    share: float = 1
    """Of `--runs`. A launch is short and noisy, and a long trial averages by itself."""


def warm_up(stage: Stage) -> None:
    """Have bytecode cached for what the other trials import."""
    stage.launch()
    stage.play("stream 100 0")
    stage.play("history 2")


def _launch_stored(stage: Stage) -> None:
    stage.serve(stores.conversations, stage.scaled(STORED))
    stage.launch()


def _ls(stored: int, stage: Stage) -> None:
    stage.serve(stores.conversations, stage.scaled(stored))
    stage.figures["ls_s"] = statistics.median(stage.command("ls") for _ in range(3))


def _idle(stage: Stage) -> None:
    """With a conversation open, so that its workspace is being watched."""
    stage.launch()
    stage.play("stream 100 0")
    stage.type(KEYS, KEY_SECONDS)
    stage.rest(1)
    stage.idle(10)


def _stream(chunks: int, stage: Stage) -> None:
    stage.launch()
    stage.play(f"stream {stage.scaled(chunks)} 0")


def _history(items: int, stage: Stage) -> None:
    stage.launch()
    stage.play(f"history {stage.scaled(items)}")


def _long_history(stage: Stage) -> None:
    _history(20_000, stage)
    stage.type(KEYS, KEY_SECONDS)


def _paced(stage: Stage) -> None:
    stage.launch()
    with stage.turn(f"stream {stage.scaled(6_000)} 200"):
        stage.rest(2)
        stage.type(KEYS, 0.3)


def _bulk(shape: str, stage: Stage) -> None:
    stage.launch()
    stage.play(f"bulk {shape} {stage.scaled(BULK_BYTES)}")
    stage.type(KEYS // 4, KEY_SECONDS)


def _browse(items: int, stage: Stage) -> None:
    stage.serve(stores.items, stage.scaled(items))
    stage.launch()
    terminal, figures = stage.terminal, stage.figures
    stage.until("? help", terminal.send("\x1b"))
    terminal.send("0")
    stage.rest(0.3)
    figures["open_ms"] = stage.until(stores.LAST_WORD, terminal.send("j")) * 1_000
    stage.rest(0.5)
    figures["resize_ms"] = stage.until(stores.LAST_WORD, terminal.resize(COLUMNS - 10)) * 1_000
    terminal.send("1")
    stage.rest(0.5)
    figures["top_ms"] = stage.until(stores.FIRST_WORD, terminal.send("g")) * 1_000


def _search(events: int, stage: Stage) -> None:
    async def seconds(client: Client) -> float:
        began = time.perf_counter()
        if len((await client.call(Search(text=stores.RARE_WORD))).hits) != 1:
            raise UnfinishedError("not found")
        return time.perf_counter() - began

    async def search() -> None:
        async with await Client.connect(stage.home, start=False) as client:
            samples = [await seconds(client) * 1_000 for _ in range(15)]
        stage.figures |= {"first_ms": samples[0], "search_ms": statistics.median(samples)}

    stage.serve(stores.conversations, stage.scaled(events // stores.EVENTS_EACH))
    asyncio.run(search())


def _crowd(stage: Stage) -> None:
    """The console starts one and shows it. Keys are typed while all of them stream."""
    prompt = f"stream {stage.scaled(500)} 20"

    async def speaks(client: Client, conversation: ConversationId) -> None:
        query = c.ReadRecords(conversation=conversation)
        while all(one.event.type != "text_started" for one in (await client.call(query)).records):
            await asyncio.sleep(0.2)

    async def end(client: Client, conversation: ConversationId) -> tuple[float, float]:
        summary = await client.call(c.Wait(conversation=conversation))
        if summary.state != "completed" or summary.answer is None:
            raise UnfinishedError(f"a turn is {summary.state}")
        return due(summary.answer), time.time()

    async def watch() -> None:
        start = c.Start(text=prompt, agent="load", workspace=str(stage.workspace))
        async with await Client.connect(stage.home, start=False) as client:
            await asyncio.gather(*(client.call(start) for _ in range(stage.scaled(49))))
            names = [one.id for one in (await client.call(c.ListConversations())).conversations]
            ending = asyncio.gather(*(end(client, name) for name in names))
            for name in names:
                await speaks(client, name)
            typed_by = time.time() + stage.scaled(KEYS) * KEY_SECONDS
            await asyncio.to_thread(stage.type, KEYS, KEY_SECONDS)
            ends = await ending
        if min(was_due for was_due, _ in ends) < typed_by:
            raise UnfinishedError("too slow to start them all")
        stage.figures["lag_s"] = max(ended - was_due for was_due, ended in ends)

    stage.launch()
    with stage.turn(prompt):
        try:
            asyncio.run(asyncio.wait_for(watch(), PATIENCE_SECONDS))
        except TimeoutError:
            raise UnfinishedError("timed out") from None


TRIALS = {
    "launch": Trial(Stage.launch, 5 / 3),
    "launch-stored": Trial(_launch_stored, 5 / 3),
    "ls": Trial(partial(_ls, 100)),
    "ls-stored": Trial(partial(_ls, STORED), 1 / 3),
    "idle": Trial(_idle, 1 / 3),
    "stream": Trial(partial(_stream, 20_000)),
    "stream-x10": Trial(partial(_stream, 200_000), 1 / 3),
    "history": Trial(partial(_history, 2_000)),
    "history-x10": Trial(_long_history, 1 / 3),
    "paced": Trial(_paced, 1 / 3),
    **{f"bulk-{shape}": Trial(partial(_bulk, shape), 1 / 3) for shape in SHAPES},
    "items-100": Trial(partial(_browse, 100)),
    "items-100k": Trial(partial(_browse, 100_000)),
    "search-10k": Trial(partial(_search, 10_000)),
    "search-1m": Trial(partial(_search, 1_000_000)),
    "crowd": Trial(_crowd, 1 / 3),
}
