#!/bin/sh
# On Debian and Ubuntu, installs those of apt-packages.txt and of the arguments that are missing. Then checks the Python.
set -eu
cd "$(dirname "$0")/.."
PYTHON=${PYTHON:-python3}

if command -v dpkg-query >/dev/null; then
    # What a package provides counts too: Ubuntu 24.04 has libglib2.0-0 under another name.
    installed=$(dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Provides}\n' | grep '^.i' | tr -s ' ,' '\n')
    missing=
    for package in $(cat packaging/apt-packages.txt) "$@"; do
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
