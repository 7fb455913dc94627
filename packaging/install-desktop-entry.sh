#!/bin/sh
# Run from the bundle's folder, wherever that has been copied: adds twindeck to this user's applications menu.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/icons/hicolor/scalable/apps"
cp "$here/twindeck.svg" "$data/icons/hicolor/scalable/apps/"
{
    grep -v '^Exec=' "$here/twindeck.desktop"
    printf 'Exec="%s/twindeck" start\n' "$here"
} >"$data/applications/twindeck.desktop"
