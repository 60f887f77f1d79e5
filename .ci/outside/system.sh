#!/usr/bin/env bash
# Installs tmux, bubblewrap, and ripgrep, which opencode would otherwise download for itself.
set -euo pipefail
if ! command -v tmux || ! command -v rg || ! command -v bwrap; then
    mkdir -p "${1:?usage: system.sh DIR}"
    exec 9>"$1/apt.lock" # Other scripts run at the same time, and apt serves one.
    flock 9
    apt-get update -q
    apt-get install -q -y --no-install-recommends tmux ripgrep bubblewrap
fi
