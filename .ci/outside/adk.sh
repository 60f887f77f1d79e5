#!/usr/bin/env bash
# Installs ADK and VeADK under DIR, each in an environment of its own, since VeADK needs an older
# ADK. Leaves their `adk` commands as DIR/bin/adk and DIR/bin/adk-veadk.
set -euo pipefail

mkdir -p "${1:?usage: adk.sh DIR}/bin"
dir=$(cd "$1" && pwd)

install() {
    local environment=$dir/$1 launcher=$dir/bin/$2
    shift 2
    [ -x "$environment/bin/python" ] || uv venv --quiet --clear --no-project --python ">=3.11" "$environment"
    uv pip install --quiet --python "$environment/bin/python" "$@"
    ln -sfn "$environment/bin/adk" "$launcher"
}

# Compiles what a server imports, and no more, so that no test has to wait for that.
compile() {
    (cd "$dir/$1" && env -i HOME="$dir/$1" NO_GCE_CHECK=true LITELLM_LOCAL_MODEL_COST_MAP=True \
        MODEL_AGENT_API_BASE=http://127.0.0.1:9 MODEL_AGENT_API_KEY=none \
        bin/python -c "import google.adk.cli.cli_tools_click, google.adk.cli.fast_api, uvicorn; $2")
}

# What a hang-up does to a run depends on the web server, so that is pinned too.
web=("starlette==1.11.2" "uvicorn==0.58.0")

install adk adk "google-adk==2.17.1" "openai==3.76.1" "google-genai==3.12.0" "fastapi==0.168.4" "${web[@]}"
compile adk "import google.adk.integrations.openai, openai.resources.chat"

# These serve cloud services, databases and documents. No test imports them, and they are slow to unpack.
printf '%s; sys_platform == "never"\n' volcengine-python-sdk volcengine agentkit-sdk-python \
    agent-pilot-sdk vikingdb-python-sdk openviking-sdk tos psycopg2-binary asyncpg pypdfium2 \
    trafilatura opentelemetry-exporter-otlp-proto-grpc >"$dir/veadk-left-out.txt"
install veadk adk-veadk --overrides "$dir/veadk-left-out.txt" \
    "veadk-python[codex]==1.1.19" "google-adk==2.7.1" "google-genai==2.34.0" "litellm==1.83.14" \
    "openai-codex==0.159.2" "fastapi==0.141.1" "${web[@]}"
compile veadk "from veadk import Agent; import veadk.runtime.codex.runtime, veadk.runtime.piagent.runtime, litellm"
