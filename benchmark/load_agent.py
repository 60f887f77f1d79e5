"""An ACP agent whose prompt chooses a workload. It runs as a script, on the standard library.

    stream N RATE     N small chunks of Markdown, RATE a second (0: flat out)
    history N         N items: messages, and tool calls with output
    bulk SHAPE BYTES  that much text as `many` messages, or as one `message`, `code` block,
                      `line` or tool `output`

Each ends with the word `marker(prompt)`.
"""

import itertools
import json
import re
import sys
import threading
import time
import zlib
from collections.abc import Iterable, Iterator

Json = dict[str, object]

CHUNK_BYTES = 4_096
SECTION = """## Step {n}

The worker read **batch {n}** from the queue, checked every record against the schema and
wrote the result to `out/{n}.json`. Nothing was retried, and the totals match the ledger.

- parsed the header of batch {n}
- checked the *checksums* and sizes
- stored the rows in one transaction

```python
def step_{n}(rows):
    total = sum(row.size for row in rows)
    return total + {n}
```

"""

_writing = threading.Lock()


def marker(prompt: str) -> str:
    return f"END{zlib.crc32(' '.join(prompt.split()).encode()):08X}"


def due(answer: str) -> float:
    """When the last chunk of a paced stream was to be sent, by `time.time`."""
    return float(re.findall(r"due (\d+\.\d+)", answer)[-1])


def item_text(number: int) -> str:
    return f"Item {number}: checked **batch {number}**, next is `job {number + 1}`.\n\n"


def job_output(number: int) -> str:
    lines = (f"line {line:08d} status ok".ljust(63, ".") + "\n" for line in range(10))
    return f"output of job {number}\n{''.join(lines)}"


def stream(count: int, rate: float) -> Iterator[str]:
    """Two words at a time. The schedule is absolute, so a late chunk does not delay the rest."""
    sections = (SECTION.format(n=n) for n in itertools.count(1))
    chunks = (chunk for text in sections for chunk in re.findall(r"(?:\S+\s+){1,2}", text))
    start, fences = time.time(), 0
    for number, chunk in enumerate(itertools.islice(chunks, count), 1):
        if rate:
            time.sleep(max(0.0, start + number / rate - time.time()))
        fences += chunk.count("```")
        yield chunk
    if fences % 2:
        yield "\n```\n"
    if rate:
        yield f"\n\ndue {start + count / rate:.3f}"


def _text(value: str) -> Json:
    return {"type": "text", "text": value}


def _message(value: str, **more: str) -> Json:
    return {"sessionUpdate": "agent_message_chunk", "content": _text(value), **more}


def _tool(call: str, title: str, output: str) -> Iterator[Json]:
    start = {"title": title, "kind": "execute", "rawInput": {"command": title}}
    yield {"sessionUpdate": "tool_call", "toolCallId": call, "status": "in_progress", **start}
    end = {"status": "completed", "content": [{"type": "content", "content": _text(output)}]}
    yield {"sessionUpdate": "tool_call_update", "toolCallId": call, **end}


def _history(count: int, turn: int) -> Iterator[Json]:
    for number in range(count):
        if number % 2:
            yield from _tool(f"turn{turn}-{number}", f"run job {number}", job_output(number))
        else:
            yield _message(item_text(number))


def _chunks(template: str, size: int) -> Iterator[str]:
    numbers, each = itertools.count(1), CHUNK_BYTES // len(template)
    while size > 0:
        yield (chunk := "".join(template.format(n=n) for n in itertools.islice(numbers, each)))
        size -= len(chunk)


def _bulk(shape: str, size: int, turn: int) -> Iterator[Json]:
    match shape:
        case "many":
            for number, chunk in enumerate(_chunks(SECTION, size)):
                yield _message(chunk, messageId=f"turn{turn}-{number}")
        case "message":
            yield from map(_message, _chunks(SECTION, size))
        case "code":
            code = _chunks("total_{n} = sum(row.size for row in rows) + {n}  # checked\n", size)
            yield from map(_message, itertools.chain(["```python\n"], code, ["```"]))
        case "line":
            yield _message("".join(_chunks("batch {n} is whole, ", size)))
        case "output":
            yield from _tool(f"turn{turn}", "dump the log", "".join(_chunks("[{n}, true],", size)))


def _workload(prompt: str, turn: int) -> Iterable[Json]:
    match prompt.split():
        case ["stream", count, rate]:
            return map(_message, stream(int(count), float(rate)))
        case ["history", count]:
            return _history(int(count), turn)
        case ["bulk", shape, size]:
            return _bulk(shape, int(size), turn)
    return [_message(__doc__)]


def _send(**fields: object) -> None:
    line = json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"
    with _writing:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()


def _play(request: object, session: str, prompt: str, turn: int) -> None:
    cost = {"amount": turn / 100, "currency": "USD"}
    usage: Json = {"sessionUpdate": "usage_update", "used": 1_000, "size": 200_000, "cost": cost}
    ending = [usage, _message(f"\n\n{marker(prompt)}\n")]
    for update in itertools.chain(_workload(prompt, turn), ending):
        _send(method="session/update", params={"sessionId": session, "update": update})
    _send(id=request, result={"stopReason": "end_turn"})


def _serve() -> None:
    sessions, turns = itertools.count(1), itertools.count(1)
    for line in sys.stdin.buffer:
        match json.loads(line):
            case {"id": request, "method": "initialize"}:
                about: Json = {"agentCapabilities": {}, "authMethods": []}
                _send(id=request, result={"protocolVersion": 1, **about})
            case {"id": request, "method": "session/new"}:
                _send(id=request, result={"sessionId": f"session{next(sessions)}"})
            case {"id": request, "method": "session/prompt", "params": params}:
                prompt = [part["text"] for part in params["prompt"] if "text" in part][-1]
                turn = (request, params["sessionId"], prompt, next(turns))
                threading.Thread(target=_play, args=turn, daemon=True).start()
            case {"id": request, "method": _}:
                _send(id=request, error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    _serve()
