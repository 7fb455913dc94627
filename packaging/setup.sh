#!/bin/sh
# Installs what is missing: the system's libraries, .venv, and twindeck itself. An argument names an extra.
set -eu
cd "$(dirname "$0")/.."
PYTHON=${PYTHON:-python3}
extra=${1:-}

sh packaging/system-packages.sh
wanted="$(cat pyproject.toml packaging/constraints.txt | cksum) $(pwd)"
stamp=".venv/installed-$extra"
[ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit 0
[ -x .venv/bin/pip ] || "$PYTHON" -m venv .venv
.venv/bin/python -m pip install --quiet --no-compile --constraint packaging/constraints.txt --editable ".${extra:+[$extra]}"
# pip would compile on one core. This passes over the libraries' own tests, and files that are meant for another Python.
.venv/bin/python -m compileall -qq -j 0 -x '/site-packages/.*/(tests?|rllib)/' .venv/lib console twin comms resources || true
echo "$wanted" | tee .venv/installed- >"$stamp"
