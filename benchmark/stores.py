"""Large stores, written through the store's own code and kept between runs."""

import contextlib
import itertools
import random
import string
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from sqlite3 import Connection

from agcon.home import Home
from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.model.conversation import Conversation
from agcon.model.usage import Tokens
from agcon.model.values import ToolCall, ToolResult, Workspace
from agcon.store import ledger, log, schema, snapshots
from agcon.store.search import index
from benchmark.load_agent import item_text, job_output

EVENTS_EACH = 100
TITLE, FIRST_WORD, LAST_WORD, RARE_WORD = "Stored work", "OUTSET", "UPSHOT", "zyzzyva"
WEEK = 7 * 86_400
BATCH_RECORDS = 10_000

Seed = Callable[[Connection, int, Workspace], None]


def conversations(db: Connection, count: int, workspace: Workspace) -> None:
    """A year of them, of `EVENTS_EACH` events. Only the oldest has the rare word."""
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=2 + n % 7)) for n in range(20_000)]
    zipf = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(words))))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=zipf, k=length))

    began = time.time() - 52 * WEEK
    for number in range(count):
        rounds = [(prose(16), prose(20)) for _ in range(EVENTS_EACH // 6)]
        events = _turn(prose(8) if number else f"{prose(8)} {RARE_WORD}", rounds)
        _store(db, prose(3), workspace, events, began + 52 * WEEK * number / count, 1)


def items(db: Connection, count: int, workspace: Workspace) -> None:
    """One conversation of a week: messages and tool calls in turn, 500 to each prompt."""

    def events() -> Iterator[ev.Event]:
        # The two words are not prompts, which the trace would show too.
        yield from _turn("Begin.", [(FIRST_WORD, "")])
        for first in range(0, count, 500):
            numbers = range(first, min(first + 500, count), 2)
            rounds = ((item_text(number), job_output(number + 1)) for number in numbers)
            yield from _turn("Go on.", rounds)
        yield from _turn("Sum up.", [(LAST_WORD, "")])

    _store(db, TITLE, workspace, events(), time.time() - WEEK, WEEK / (3.1 * count + 30))


def install(home: Home, cache: Path, seed: Seed, count: int) -> None:
    """Give a home that store, with its search index. Trials only read, so they can share it."""
    versions = (schema.FORMAT, snapshots.FOLD, ledger.VERSION, index.VERSION)
    key = zlib.crc32(repr(versions).encode() + Path(__file__).read_bytes())
    kept = cache / f"{seed.__name__}-{count}-{key:08x}"
    if not kept.exists():
        print(f"Storing {count:,} {seed.__name__} in {kept}", file=sys.stderr)
        (workspace := cache / "workspace").mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            (built := Path(scratch, "store")).mkdir()
            _build(Home.under(built), seed, count, Workspace(kind="directory", path=str(workspace)))
            with contextlib.suppress(OSError):  # Another run was quicker.
                built.rename(kept)
    for path in kept.glob("*.sqlite"):
        (home.data_dir / path.name).symlink_to(path)


def _build(home: Home, seed: Seed, count: int, workspace: Workspace) -> None:
    with contextlib.closing(schema.connect(home.database)) as db:
        db.execute("PRAGMA synchronous = OFF")
        snapshots.refresh(db)
        ledger.refresh(db)
        seed(db, count, workspace)
        with contextlib.closing(index.connect(home.data_dir / "search.sqlite")) as words:
            while index.advance(words, db) < log.head(db):
                pass


def _turn(prompt: str, rounds: Iterable[tuple[str, str]]) -> Iterator[ev.Event]:
    """Each round is a model call that says something, and a tool call with its output."""
    yield (execution := ev.ExecutionStarted())
    yield ev.MessageDelivered(text=prompt, origin="operator")
    for text, output in rounds:
        yield (call := ev.ModelCallStarted(model="load"))
        yield ev.TextStarted(channel="text", text=text, model_call=call.id)
        yield ev.ModelCallEnded(id=call.id, tokens=Tokens(input=900), cost=Decimal("0.001"))
        command = ToolCall(name="shell", arguments={"command": "run job"}, title="run job")
        yield (tool := ev.ToolProposed(call=command))
        yield ev.ToolStarted(id=tool.id)
        yield ev.ToolEnded(id=tool.id, result=ToolResult(outcome="ok", output=output))
    yield ev.ExecutionEnded(id=execution.id, state="completed")


def _store(
    db: Connection,
    title: str,
    workspace: Workspace,
    events: Iterable[ev.Event],
    began: float,
    gap: float,
) -> None:
    created = ev.ConversationCreated(agent="load", title=title, workspace=workspace)
    name, head, execution = new_conversation_id(), log.head(db) + 1, None
    first = ev.Record(seq=head, conversation=name, at=began, agent="load", event=created)
    state, batch = Conversation.created_by(first), log.Batch([first])
    for number, event in enumerate(events, 1):
        execution = event.id if isinstance(event, ev.ExecutionStarted) else execution
        place = {"seq": head + number, "at": began + number * gap, "execution": execution}
        batch.records.append(record := first.model_copy(update={"event": event, **place}))
        clock = state.clock
        state.apply(record)
        batch.stretches += state.clock.changes_since(clock)
        if len(batch.records) == BATCH_RECORDS:
            log.append(db, batch)
            batch = log.Batch()
    batch.snapshots.append(snapshots.Snapshot.of(state, {}))
    log.append(db, batch)
