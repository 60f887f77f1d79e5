#!/usr/bin/env bash
# Installs pi, and a Node of its own, under DIR. Only the launcher DIR/bin/pi is meant for PATH.
set -euo pipefail

PI_VERSION=1.10.0
NODE_VERSION=22.22.3

mkdir -p "${1:?usage: pi.sh DIR}/bin"
dir=$(cd "$1" && pwd)
node=$dir/pi/node-$NODE_VERSION
package=$dir/pi/pi-$PI_VERSION

if [ ! -e "$node/.complete" ]; then
    rm -rf "$node"
    micromamba create --quiet --yes --prefix "$node" --override-channels --channel conda-forge \
        "nodejs=$NODE_VERSION"
    touch "$node/.complete"
fi

if [ ! -e "$package/.complete" ]; then
    rm -rf "$package"
    mkdir -p "$package"
    # Under an older Node, npm would pick older dependencies without a word.
    PATH=$node/bin:$PATH npm install --prefix "$package" --ignore-scripts --no-audit --no-fund \
        --no-update-notifier --loglevel error "@earendil-works/pi-coding-agent@$PI_VERSION"
    touch "$package/.complete"
fi

printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' \
    "$node/bin/node" "$package/node_modules/.bin/pi" >"$dir/bin/.pi.$$"
chmod +x "$dir/bin/.pi.$$"
mv "$dir/bin/.pi.$$" "$dir/bin/pi"
