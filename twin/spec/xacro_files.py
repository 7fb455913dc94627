"""A xacro file as URDF text."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from twindeck.twin.errors import InputError

REFUSED = 3
CPU_SECONDS = 10


def expanded(path: Path, arguments: Mapping[str, str]) -> str:
    command = [sys.executable, "-P", "-m", "twindeck.twin.spec.xacro_process"]
    request = json.dumps([str(path.absolute()), CPU_SECONDS, arguments]).encode()
    environment = os.environ | {"PYTHONUTF8": "1"}  # the library opens tables in the default encoding
    too_long = InputError(f"{path} cannot be expanded: it takes more than {CPU_SECONDS} s")
    try:
        done = subprocess.run(command, input=request, capture_output=True, env=environment, timeout=6 * CPU_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise too_long from error
    if done.returncode < 0:
        raise too_long
    if done.returncode:
        cause = done.stdout if done.returncode == REFUSED else done.stderr.strip().rpartition(b"\n")[2]
        raise InputError(f"{path} cannot be expanded: {cause.decode(errors='replace')}")
    return done.stdout.decode()
