"""An Antigravity agent on the scripted model, and calls as its model has to write them."""

from agcon_conformance import Call


def agent(model, name="m"):
    return {
        "runtime": "antigravity",
        "python": "python-antigravity",
        "model": f"openai-compatible:{name}",
        "base_url": model.url,
    }


def fence(model):
    """The binary has no switch for telemetry, so its proxy is a server that passes nothing on."""
    return {"HTTPS_PROXY": model.origin, "HTTP_PROXY": model.origin}


def call(name, **arguments):
    return Call(name, arguments | {"toolSummary": "A step", "toolAction": "Working"})


def shell(command, wait_ms=60_000):
    return call("run_command", CommandLine=command, Cwd="/", WaitMsBeforeAsync=wait_ms)
