#!/bin/sh
# Builds dist/twindeck, a folder that runs on a computer without Python.
set -eu
cd "$(dirname "$0")/.."
PYTHON=${PYTHON:-python3}
sh packaging/system-packages.sh binutils
# Debian keeps the shared library of its own Python in a package apart.
library=$("$PYTHON" -c 'import sys; print("libpython%d.%d" % sys.version_info[:2] if sys.base_prefix == "/usr" else "")')
sh packaging/system-packages.sh $library
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$PYTHON" -m venv "$work/venv"
rm -rf build
"$work/venv/bin/pip" install --quiet --no-compile --constraint packaging/constraints.txt . pyinstaller
"$work/venv/bin/pyinstaller" --noconfirm --log-level WARN --workpath "$work/build" packaging/twindeck.spec
cp LICENSE resources/twindeck.svg packaging/twindeck.desktop packaging/install-desktop-entry.sh dist/twindeck/
