#!/usr/bin/env bash
# Installs zsh and fish, for the tests of completion.
set -euo pipefail
if ! command -v zsh || ! command -v fish; then
    mkdir -p "${1:?usage: shells.sh DIR}"
    exec 9>"$1/apt.lock" # Other scripts run at the same time, and apt serves one.
    flock 9
    apt-get update -q
    apt-get install -q -y --no-install-recommends zsh fish
fi
