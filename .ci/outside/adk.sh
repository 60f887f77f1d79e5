#!/usr/bin/env bash
# Installs ADK and VeADK under DIR, each in an environment of its own, since VeADK needs an older
# ADK. Leaves their `adk` commands as DIR/bin/adk and DIR/bin/adk-veadk.
set -euo pipefail

mkdir -p "${1:?usage: adk.sh DIR}/bin"
dir=$(cd "$1" && pwd)

# No bytecode is compiled here: the tests import a small part of what is installed.
install() {
    local environment=$dir/$1 launcher=$dir/bin/$2
    shift 2
    [ -x "$environment/bin/python" ] || uv venv --quiet --clear --no-project --python ">=3.11" "$environment"
    uv pip install --quiet --python "$environment/bin/python" "$@"
    ln -sfn "$environment/bin/adk" "$launcher"
}

install adk adk "google-adk==2.17.1" "openai==3.76.1"

# These serve cloud services, databases and documents. No test imports them, and they are slow to unpack.
printf '%s; sys_platform == "never"\n' volcengine-python-sdk volcengine agentkit-sdk-python \
    agent-pilot-sdk vikingdb-python-sdk openviking-sdk tos psycopg2-binary asyncpg pypdfium2 \
    trafilatura opentelemetry-exporter-otlp-proto-grpc >"$dir/veadk-left-out.txt"
install veadk adk-veadk --overrides "$dir/veadk-left-out.txt" \
    "veadk-python[codex]==1.1.19" "google-adk==2.7.1"
