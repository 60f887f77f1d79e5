"""The real agent service, run by `python-agenta service.py STUBS FD` on an inherited socket."""

import os
import socket
import sys

STUBS, LISTENER = sys.argv[1], socket.socket(fileno=int(sys.argv[2]))
# Before the import: with no address of a platform, the SDK turns to Agenta's cloud.
os.environ |= {
    "AGENTA_API_URL": f"{STUBS}/api",
    "AGENTA_API_INTERNAL_URL": f"{STUBS}/api",
    "AGENTA_HOST": STUBS,
    "AGENTA_RUNNER_INTERNAL_URL": STUBS,
    "AGENTA_RUNNER_TOKEN": "runner-token",
    "AGENTA_RUNNER_ENABLED_SANDBOX_PROVIDERS": "local,daytona",
    "AGENTA_SERVICES_MIDDLEWARE_AUTH_ENABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}

import agenta as ag  # noqa: E402
import uvicorn  # noqa: E402
from agenta.sdk.agents.handler import make_agent_handler  # noqa: E402
from agenta.sdk.engines.running.utils import register_handler  # noqa: E402
from agenta.sdk.engines.tracing.exporters import OTLPExporter  # noqa: E402
from fastapi import FastAPI  # noqa: E402

URI = "agenta:builtin:agent:v0"

OTLPExporter.export = lambda self, spans: None
ag.init(api_url=f"{STUBS}/api")
agent = ag.create_app()
traced = ag.instrument(ignore_inputs=["request", "inputs", "parameters"])(make_agent_handler())
register_handler(traced, uri=URI)
ag.route("/", app=agent, flags={"is_chat": True})(ag.workflow(uri=URI)(make_agent_handler()))
app = FastAPI()
app.mount("/services/agent/v0", agent)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[LISTENER])
