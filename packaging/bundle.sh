#!/bin/sh
# Builds dist/twindeck, a folder that runs on a computer without Python.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${PYTHON:-python3}" -m venv "$work/venv"
rm -rf build
"$work/venv/bin/pip" install --quiet --constraint packaging/constraints.txt . pyinstaller
"$work/venv/bin/pyinstaller" --noconfirm --log-level WARN --workpath "$work/build" packaging/twindeck.spec
cp LICENSE resources/twindeck.svg packaging/twindeck.desktop packaging/install-desktop-entry.sh dist/twindeck/
