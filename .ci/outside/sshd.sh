#!/usr/bin/env bash
# Installs OpenSSH from the system's packages, and leaves DIR/bin/sshd. It starts no server:
# the tests run their own, on loopback, with their own keys and settings.
set -euo pipefail

mkdir -p "${1:?usage: sshd.sh DIR}/bin"

if [ ! -x /usr/sbin/sshd ] || ! command -v ssh; then
    # These scripts run side by side, and a second apt fails instead of waiting.
    flock "$1/apt.lock" sh -ec \
        'apt-get update -q; apt-get install -q -y --no-install-recommends openssh-server openssh-client'
fi

# sshd confines its unprivileged half there, and only its service would create the folder.
[ "$(id -u)" != 0 ] || install -d -m 755 /run/sshd
printf '#!/bin/sh\nexec /usr/sbin/sshd "$@"\n' >"$1/bin/sshd"
chmod +x "$1/bin/sshd"
