#!/usr/bin/env bash
# Installs the pinned SDK into an environment of its own under DIR, which has no agcon in it,
# and leaves the launcher DIR/bin/python-a2a.
set -euo pipefail

mkdir -p "${1:?usage: a2a.sh DIR}/bin"
dir=$(cd "$1" && pwd)
environment=$dir/a2a

[ -x "$environment/bin/python" ] || uv venv --quiet --clear --no-project --python ">=3.11" "$environment"
uv pip install --quiet --python "$environment/bin/python" \
    "a2a-sdk[http-server]==1.4.1" "sse-starlette==4.0.1" "starlette==1.11.2" "uvicorn==0.58.0"
"$environment/bin/python" -c "import a2a.server.routes, uvicorn" # Compiles what the tests import, and no more.

# Not a link: Python finds its environment from the path that it was started by.
printf '#!/bin/sh\nexec "%s" "$@"\n' "$environment/bin/python" >"$dir/bin/python-a2a"
chmod +x "$dir/bin/python-a2a"
