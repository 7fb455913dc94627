#!/bin/sh
# Installs what is missing: the system's libraries, .venv, and twindeck itself. An argument names an extra.
set -eu
cd "$(dirname "$0")/.."
PYTHON=${PYTHON:-python3}
extra=${1:-}

if command -v dpkg-query >/dev/null; then
    # What a package provides counts too: Ubuntu 24.04 has libglib2.0-0 under another name.
    installed=$(dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Provides}\n' | grep '^.i' | tr -s ' ,' '\n')
    missing=
    for package in $(cat packaging/apt-packages.txt); do
        if [ "$package" = python3-venv ] && "$PYTHON" -c 'import ensurepip' 2>/dev/null; then continue; fi
        printf '%s\n' "$installed" | grep -qxF "$package" || missing="$missing $package"
    done
    if [ -n "$missing" ] && [ "$(id -u)" != 0 ]; then
        echo "Some system packages are missing. Run this, then try again:" >&2
        echo "  sudo apt-get update && sudo apt-get install -y --no-install-recommends$missing" >&2
        exit 2
    elif [ -n "$missing" ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
    fi
fi

if ! "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "twindeck needs Python 3.11 or newer. Name one like this: make run PYTHON=python3.11" >&2
    exit 2
fi

wanted="$(cat pyproject.toml packaging/constraints.txt | cksum) $(pwd)"
stamp=".venv/installed-$extra"
[ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit 0
[ -x .venv/bin/pip ] || "$PYTHON" -m venv .venv
.venv/bin/python -m pip install --quiet --no-compile --constraint packaging/constraints.txt --editable ".${extra:+[$extra]}"
# pip would compile on one core. Like pip, this passes over the few library files that are meant for another Python.
.venv/bin/python -m compileall -qq -j 0 .venv/lib console twin comms resources || true
echo "$wanted" | tee .venv/installed- >"$stamp"
