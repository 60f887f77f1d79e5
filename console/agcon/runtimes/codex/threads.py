"""Finding a conversation's thread again, or making it one."""

from agcon.model import events as ev
from agcon.model.base import AgentId, Environment, JsonObject
from agcon.model.brief import before_messages, write_brief
from agcon.model.errors import AgconError
from agcon.model.text import one_line
from agcon.model.usage import Tokens
from agcon.model.values import Message
from agcon.runtimes import lost_session
from agcon.runtimes.codex import terms as thread_terms
from agcon.runtimes.codex import wire
from agcon.runtimes.codex.checkpoint import Checkpoint, Memory
from agcon.runtimes.codex.connection import Connection
from agcon.runtimes.codex.settings import CodexSettings
from agcon.runtimes.codex.socket import UnreachableError
from agcon.runtimes.codex.terms import Terms, digest
from agcon.runtimes.interface import Liveness, Turn
from agcon.runtimes.transport.jsonrpc import PeerGoneError, RpcError

_GONE = ("no rollout found", "your current provider", "failed to read session metadata")
_LATEST_TURN = {"limit": 1, "itemsView": "full"}
_NO_TOOLS = (
    "This thread began without targets, and Codex takes no new tools. Hand it off yourself, or "
    "start a new conversation."
)


async def open_thread(turn: Turn, connection: Connection, memory: Memory, terms: Terms) -> None:
    """Leaves it in `connection.opened`."""
    lent = thread_terms.lent_tools(turn.assignment)
    opened: wire.Opened | str | None = None
    if memory.known.thread and digest(lent) == memory.known.lent:
        opened = await _restored(connection, memory, terms)
    elif memory.known.thread:
        opened = "its tools have changed, and Codex takes no new ones"
    if not isinstance(opened, wire.Opened):
        if opened:
            await _brief_instead(turn, memory, why=opened)
        opened = await _started(
            connection, memory, terms, lent, tools=bool(turn.assignment.targets)
        )
    thread, working = opened.thread.id, opened.thread.status.type == "active"
    if not working and not terms.hold_in(opened):
        raise AgconError(
            f"Codex keeps thread {thread} on another model, sandbox or approval policy than "
            f"{turn.assignment.agent.id} has. Close it in the server's other clients, then resume."
        )
    if digest(terms.instructions) != memory.known.instructions:
        item = thread_terms.replacing(terms.instructions)
        await connection.request("thread/inject_items", threadId=thread, items=[item])
        memory.keep(instructions=digest(terms.instructions))
    if not working:
        memory.keep(terms=digest(terms.params))
    if turn.assignment.targets and not memory.known.has_tools:
        turn.report(ev.Noted(text=_NO_TOOLS, level="warning", once=True))
    if terms.reruns_commands:
        turn.report(ev.Noted(text=thread_terms.RERUNS, level="warning", once=True))
    connection.opened = opened


async def join(connection: Connection, thread: str, **params: object) -> wire.Opened:
    """Load a thread, or subscribe to one that is loaded. Its open requests are then sent again."""
    reply = await connection.request(
        "thread/resume", threadId=thread, excludeTurns=True, initialTurnsPage=_LATEST_TURN, **params
    )
    return wire.Opened.model_validate(reply)


async def liveness(
    agent: AgentId, settings: CodexSettings, known: Checkpoint, environment: Environment
) -> Liveness:
    """A turn that ended while nobody listened is alive too: its result is yet to be fetched."""
    if not (settings.url and known.thread and known.unfinished):
        return "dead"
    connection = Connection()
    try:
        await connection.reach(settings.url, settings.token(agent, environment))
        await connection.greet(agent)
        reply = await connection.request("thread/turns/list", threadId=known.thread, limit=1)
    except (UnreachableError, PeerGoneError):
        return "unknown"
    except RpcError:
        return "dead"
    finally:
        await connection.close()
    later = [turn for turn in wire.Turns.model_validate(reply).data if turn.id != known.turn]
    return "alive" if any(t.status == "inProgress" or t.completed_at for t in later) else "dead"


async def _restored(connection: Connection, memory: Memory, terms: Terms) -> wire.Opened | str:
    """The thread, or why it cannot be had for good."""
    known = memory.known
    assert known.thread
    try:
        if known.borrowed:
            return await _forked(connection, memory, terms)
        as_before = connection.shared and known.terms == digest(terms.params)
        # Given any terms, a server loads the thread afresh, which ends its background commands.
        if as_before and known.thread in await connection.loaded_threads():
            if terms.hold_in(opened := await join(connection, known.thread)):
                return opened
            await connection.request("thread/unsubscribe", threadId=known.thread)
        return await join(connection, known.thread, **terms.params)
    except RpcError as error:
        if "active writer" in str(error):
            raise AgconError(
                f"Another Codex process has thread {known.thread} open. Close it, then resume."
            ) from None
        if any(words in str(error) for words in _GONE) or known.borrowed:
            return one_line(str(error).partition(". ")[0])
        raise


async def _forked(connection: Connection, memory: Memory, terms: Terms) -> wire.Opened:
    known = memory.known
    reply = await connection.request(
        "thread/fork",
        threadId=known.thread,
        lastTurnId=known.turn,
        excludeTurns=True,
        **terms.params,
    )
    opened = wire.Opened.model_validate(reply)
    # It inherits the running total, which the original has paid for.
    total = known.totals.get(known.thread or "")
    totals = {opened.thread.id: total} if total else {}
    memory.keep(thread=opened.thread.id, borrowed=False, totals=totals)
    return opened


async def _started(
    connection: Connection, memory: Memory, terms: Terms, lent: list[JsonObject], *, tools: bool
) -> wire.Opened:
    ours = [*(thread_terms.dynamic_tools() if tools else ()), *lent] or None
    reply = await connection.request("thread/start", dynamicTools=ours, **terms.params)
    opened = wire.Opened.model_validate(reply)
    memory.keep(
        thread=opened.thread.id,
        instructions=digest(terms.instructions),
        has_tools=tools,
        lent=digest(lent),
        totals={opened.thread.id: Tokens()},
    )
    return opened


async def _brief_instead(turn: Turn, memory: Memory, why: str) -> None:
    """Codex stores a thread with its first turn, so one that had none is no loss."""
    known = memory.known
    history = before_messages(await turn.history(), [message.text for message in known.unsent])
    memory.keep(**dict(Checkpoint(unsent=known.unsent, awaiting=known.awaiting)))
    is_owed = any(message.text.startswith(lost_session.LEAD) for message in known.unsent)
    if (brief := write_brief(history)) and not is_owed:
        memory.owe(Message(text=lost_session.introduced(brief), origin="note"), first=True)
        turn.report(lost_session.warning(turn.assignment.agent.id, why, "thread"))
