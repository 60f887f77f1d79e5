"""MCP servers made with the MCP SDK, and a script that breaks the protocol as no SDK would."""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from agcon.runtimes.tools.faults import UnansweredError
from tests.support.waiting import eventually
from tests.tools.shed import SDK_SERVER, SECRETS

STDIO = {"command": SDK_SERVER, "secrets": ["TOKEN"]}
PAGES = """
import json, sys
pages = json.loads(sys.argv[1])
for line in sys.stdin:
    asked = json.loads(line)
    result = {"protocolVersion": sys.argv[2]}
    if asked["method"] == "tools/list":
        at = int(asked["params"].get("cursor", 0))
        result = {"tools": [{"name": name, "inputSchema": {}} for name in pages[at]]}
        result |= {"nextCursor": str(at + 1)} if pages[at + 1 :] else {}
    print(json.dumps({"id": asked.get("id"), "result": result}), flush=True)
"""


def paged(*pages, version="2024-11-05"):
    return {"command": [sys.executable, "-S", "-c", PAGES, json.dumps(pages), version]}


@pytest.fixture(scope="module")
def http():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        words = [*SDK_SERVER, str(listening.fileno()), f"Bearer {SECRETS['TOKEN']}"]
        server = subprocess.Popen(words, pass_fds=[listening.fileno()])
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
    yield {"url": url, "secrets": ["TOKEN"], "headers": {"Authorization": "Bearer {TOKEN}"}}
    server.kill()
    server.wait()


@pytest.mark.parametrize("link", ["stdio", "http"])
async def test_a_servers_tools_give_text_files_errors_and_progress(shed, request, link):
    table = STDIO if link == "stdio" else request.getfixturevalue("http")
    shed.configure(["mcp.ops"], mcp={"ops": table | {"read_only": ["chart"]}})

    async with shed.resolved() as box:
        here = json.loads((await shed.use("ops__where", box)).output)
        large = await shed.use("ops__logs_dump", box, lines=50_000)
        chart = await shed.use("ops__chart", box)
        failed = await shed.use("ops__fail", box)
        unfit = await shed.use("ops__logs_dump", box, lines="many")
        holding = asyncio.create_task(shed.use("ops__hold", box, ended=str(shed.folder / "ended")))
        await eventually(lambda: shed.tails == ["half way"])
        holding.cancel()
        await asyncio.wait([holding])

    assert [spec.name for spec in box.specs.values() if spec.read_only] == ["ops__chart"]
    assert here["meta"] == str(shed.workspace)
    assert len(Path(large.output_file).read_text().splitlines()) == 50_000
    assert large.output_file in large.output
    assert len(large.output) < 17_000
    assert Path(chart.output[:-1].partition("saved as ")[2]).read_bytes() == b"\x89PNG-not-really"
    assert (failed.outcome, "the disk is full" in failed.output) == ("error", True)
    assert unfit.output.startswith("Not run, because of its arguments. lines:")
    await eventually(
        (shed.folder / "ended").exists
        if link == "http"
        else lambda: not psutil.pid_exists(here["pid"])
    )


async def test_each_conversation_keeps_a_server_of_its_own_until_it_dies(shed):
    shed.configure(["mcp.ops.where", "mcp.ops.die"], mcp={"ops": STDIO | {"trust_hints": True}})
    (second := shed.folder / "second").mkdir()

    async def where(conversation, workspace):
        async with shed.resolved(conversation, workspace) as box:
            assert {s.name: s.read_only for s in box.specs.values()} == {
                "ops__where": True,
                "ops__die": False,
            }
            return json.loads((await shed.use("ops__where", box)).output)

    one, two = await asyncio.gather(where("c1", shed.workspace), where("c2", second))
    again = await where("c1", shed.workspace)
    with pytest.raises(UnansweredError, match="exited with status 3: fatal: out of memory"):
        await shed.use("ops__die")
    await shed.resolver.close()

    assert one["cwd"] == one["AGCON_WORKSPACE"] == str(shed.workspace)
    assert two["cwd"] == two["AGCON_WORKSPACE"] == str(second)
    assert (one["TOKEN"], one["OTHER"]) == ("[secret:TOKEN]", None)
    assert (again["pid"], again["calls"]) == (one["pid"], 2)
    assert shed.recorded[-1] == "tool_started"
    assert not psutil.pid_exists(two["pid"])


async def test_a_session_that_the_server_has_forgotten_is_opened_again(shed, http):
    shed.configure(["mcp.ops"], mcp={"ops": http})

    async with shed.resolved() as box:
        before = json.loads((await shed.use("ops__where", box)).output)
        client = await box.servers.client("ops", box.declared.mcp["ops"], box.scope)
        await client.link.close()
        after = json.loads((await shed.use("ops__where", box)).output)

    assert after["calls"] == before["calls"] + 1


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda table: {"url": table["url"]}, "HTTP 401: no. Check its headers."),
        (lambda table: table | {"url": table["url"] + "x"}, "the Streamable HTTP endpoint"),
        (lambda table: table | {"url": table["url"] + "/"}, "it redirects to http://"),
        (lambda table: table | {"read_only": ["wher"]}, "no tool 'wher'. Did you mean 'where'?"),
    ],
)
async def test_a_server_at_a_url_that_does_not_serve_stops_the_run(shed, http, change, complaint):
    shed.configure(["mcp.ops"], mcp={"ops": change(http)})

    assert complaint in await shed.refusal()


async def test_every_page_is_listed_under_names_that_providers_take(shed):
    shed.configure(["mcp.ops"], mcp={"ops": paged(["a/b"], ["x" * 80 + "1", "x" * 80 + "2"])})

    async with shed.resolved() as box:
        assert [len(name) for name in box.specs] == [8, 52, 52]
        assert box.specs["ops__a_b"].input_schema == {"type": "object", "properties": {}}


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (paged(["a"], ["a"]), "MCP server ops: it offers 'a' twice."),
        (paged(["a.b", "a_b"]), "mcp.ops.a.b and mcp.ops.a_b clash"),
        (paged([]), "it offers no tools"),
        (paged(["a"], version="1999"), "it speaks MCP 1999"),
        ({"command": ["sh", "-c", "echo 'error: no login' >&2; exit 2"]}, "2: error: no login"),
        ({"command": ["sleep", "600"], "start_timeout_s": 0.1}, "it did not answer in 0.1 s"),
        ({"command": ["no-such-server"]}, "'no-such-server' is not on PATH"),
    ],
)
async def test_one_bad_server_stops_the_run_although_the_other_is_good(shed, table, complaint):
    shed.configure(["mcp.good", "mcp.ops"], mcp={"good": paged(["a"]), "ops": table})

    assert complaint in await shed.refusal()
