#!/usr/bin/env bash
# Installs Codex from its makers' wheel, and leaves it as DIR/bin/codex.
set -euo pipefail

version=0.167.0
mkdir -p "${1:?usage: codex.sh DIR}/bin"
dir=$(cd "$1" && pwd)
target=$dir/codex-$version

if [ ! -d "$target" ]; then
    staging=$(mktemp -d "$target.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    if command -v uv >/dev/null; then
        uv pip install --quiet --no-deps --target "$staging" "openai-codex-cli-bin==$version"
    else
        python3 -m pip install --quiet --no-deps --target "$staging" "openai-codex-cli-bin==$version"
    fi
    mv "$staging" "$target"
fi

program=$(PYTHONPATH=$target python3 -c 'import codex_cli_bin as c; print(c.bundled_codex_path())')
ln -sfn "$program" "$dir/bin/codex"
