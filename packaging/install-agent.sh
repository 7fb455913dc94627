#!/bin/sh
# Installs the agent, without Qt or torch, into the environment of the given Python: install-agent.sh PYTHON [PACKAGE...]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=$1
shift
"$python" -m pip install --quiet -r "$root/packaging/agent-requirements.txt" "$@"
"$python" -m pip install --quiet --no-deps "$root"
