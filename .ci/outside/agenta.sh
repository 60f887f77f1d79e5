#!/usr/bin/env bash
# Installs the pinned SDK into an environment of its own under DIR, which has no agcon in it,
# and leaves the launcher DIR/bin/python-agenta.
set -euo pipefail

mkdir -p "${1:?usage: agenta.sh DIR}/bin"
dir=$(cd "$1" && pwd)
environment=$dir/agenta

[ -x "$environment/bin/python" ] || uv venv --quiet --clear --no-project --python ">=3.11,<3.14" "$environment"
uv pip install --quiet --python "$environment/bin/python" "agenta==0.125.1" \
    "litellm==1.114.2" "fastapi==0.139.2" "starlette==1.11.2" "uvicorn==0.58.0"
# Compiles what the service imports. With no address, the SDK would turn to Agenta's cloud.
AGENTA_API_URL=http://127.0.0.1:9/api LITELLM_LOCAL_MODEL_COST_MAP=True OTEL_SDK_DISABLED=true \
    "$environment/bin/python" -P -c "import agenta.sdk.agents.handler, uvicorn" >/dev/null

# Not a link: Python finds its environment from the path that it was started by.
printf '#!/bin/sh\nexec "%s" "$@"\n' "$environment/bin/python" >"$dir/bin/python-agenta"
chmod +x "$dir/bin/python-agenta"
