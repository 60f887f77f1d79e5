"""An MCP server made with the MCP SDK: on standard streams, or over HTTP on a socket's number."""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("ops", log_level="CRITICAL")
seen = []


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def where(ctx: Context) -> str:
    """Says where it runs."""
    seen.append(None)
    variables = {name: os.environ.get(name) for name in ("AGCON_WORKSPACE", "TOKEN", "OTHER")}
    meta = dict(ctx.request_context.meta)
    here = {"cwd": str(Path.cwd()), "pid": os.getpid(), "calls": len(seen)}
    return json.dumps(variables | here | {"meta": meta["agcon/workspace"]})


@server.tool(name="logs.dump")
def dump(lines: int) -> str:
    return "".join(f"line {number}\n" for number in range(lines))


@server.tool()
def chart() -> Image:
    return Image(data=b"\x89PNG-not-really", format="png")


@server.tool()
def fail() -> str:
    raise ToolError("the disk is full")


@server.tool()
async def hold(ctx: Context, ended: str) -> str:
    await ctx.report_progress(1, 2, "half way")
    try:
        await anyio.sleep_forever()
    finally:
        Path(ended).touch()


@server.tool()
def die() -> str:
    print("fatal: out of memory", file=sys.stderr, flush=True)
    os._exit(3)


def guarded(app, token):
    async def serve(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", token.encode()) in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body", "body": b"no"})

    return serve


if len(sys.argv) > 1:
    import uvicorn

    app = guarded(server.streamable_http_app(), sys.argv[2])
    listening = socket.socket(fileno=int(sys.argv[1]))
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listening])
else:
    server.run()
