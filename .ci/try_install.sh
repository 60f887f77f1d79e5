#!/usr/bin/env bash
# Installs this checkout into a clean environment elsewhere, and runs the demo there to its end.
# A PYTHON that is only a version, such as 3.15, comes from conda-forge. Flags go to `uv pip install`.
set -euo pipefail
source=${1:?usage: try_install.sh wheel|git PYTHON [FLAG...]}
python=${2:?usage: try_install.sh wheel|git PYTHON [FLAG...]}
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ $python == 3.* ]]; then
    # With a cache of its own, since another micromamba may be running.
    CONDA_PKGS_DIRS=$scratch/cache micromamba create --quiet --yes --prefix "$scratch/python" \
        --override-channels --channel conda-forge "python=$python"
    python=$scratch/python/bin/python
fi
uv venv --quiet --no-project --python "$python" "$scratch/installed"
python=$scratch/installed/bin/python

case $source in
wheel)
    uv build --quiet --python "$python" --wheel --out-dir "$scratch/dist" "$root"
    package=$(echo "$scratch"/dist/*.whl)
    ;;
git)
    # A repository of its own, so that what is not yet committed is tried too.
    git init --quiet --bare "$scratch/agcon.git"
    copy=(git -C "$root" --git-dir "$scratch/agcon.git" --work-tree "$root")
    "${copy[@]}" add --all
    "${copy[@]}" -c user.name=CI -c user.email=ci@localhost commit --quiet --no-gpg-sign -m Trial
    package=git+file://$scratch/agcon.git
    ;;
*)
    echo "'$source' is neither wheel nor git." >&2
    exit 2
    ;;
esac

cd "$scratch"
uv pip install --quiet --python "$python" "${@:3}" "$package"
"$python" -I "$root/.ci/try_installed.py"
