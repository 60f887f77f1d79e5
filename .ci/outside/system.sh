#!/usr/bin/env bash
# Installs tmux, bubblewrap, and ripgrep, which opencode would otherwise download for itself.
set -euo pipefail
if ! command -v tmux || ! command -v rg || ! command -v bwrap; then
    apt-get update -q
    apt-get install -q -y --no-install-recommends tmux ripgrep bubblewrap
fi
