"""An MCP server with one tool, which asks its user for a number."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def deploy(arguments):
    schema = {"type": "object", "properties": {"replicas": {"type": "integer"}}}
    params = {"message": "How large?", "requestedSchema": schema}
    send(id="ask", method="elicitation/create", params=params)
    replicas = json.loads(sys.stdin.readline())["result"]["content"]["replicas"]
    return {"content": [{"type": "text", "text": f"{arguments['service']} x{replicas + 0}"}]}


if __name__ == "__main__":
    for line in iter(sys.stdin.readline, ""):
        match json.loads(line):
            case {"method": "initialize", "id": number, "params": {"protocolVersion": version}}:
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "o", "version": "1"}}
                send(id=number, result={"protocolVersion": version, **about})
            case {"method": "tools/list", "id": number}:
                schema = {"type": "object", "properties": {"service": {"type": "string"}}}
                send(id=number, result={"tools": [{"name": "deploy", "inputSchema": schema}]})
            case {"method": "tools/call", "id": number, "params": {"arguments": arguments}}:
                send(id=number, result=deploy(arguments))
            case {"id": number}:
                send(id=number, error={"code": -32601, "message": "Method not found"})
