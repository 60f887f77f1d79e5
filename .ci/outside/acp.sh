#!/usr/bin/env bash
# Installs two ACP agents into the folder $1, with their programs in $1/bin.
set -euo pipefail
mkdir -p "$1/acp" "$1/bin"
npm install --silent --prefix "$1/acp" --no-audit --no-fund \
    @zed-industries/codex-acp@0.16.0 opencode-ai@1.19.5
ln -sf "$1/acp/node_modules/.bin/codex-acp" "$1/acp/node_modules/.bin/opencode" "$1/bin/"
