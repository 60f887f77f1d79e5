#!/usr/bin/env bash
# Installs the pinned SDK into an environment of its own under DIR, which has no agcon in it,
# and leaves the launcher DIR/bin/python-antigravity.
set -euo pipefail

mkdir -p "${1:?usage: antigravity.sh DIR}/bin"
dir=$(cd "$1" && pwd)
environment=$dir/antigravity

[ -x "$environment/bin/python" ] || uv venv --quiet --clear --no-project --python ">=3.11" "$environment"
uv pip install --quiet --python "$environment/bin/python" "google-antigravity==0.1.22"
"$environment/bin/python" -c "import google.antigravity" # Compiles what the tests import, and no more.

# Not a link: Python finds its environment from the path that it was started by.
printf '#!/bin/sh\nexec "%s" "$@"\n' "$environment/bin/python" >"$dir/bin/python-antigravity"
chmod +x "$dir/bin/python-antigravity"
