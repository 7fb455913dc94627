"""``twindeck doctor``: whether this computer can run a console, and what to do if not."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Annotated

import typer

from twindeck.comms.address import Address, LinkError
from twindeck.console import child_processes
from twindeck.console.cli.options import Json, show
from twindeck.console.cli.windows import require_display
from twindeck.twin.errors import InputError, listed
from twindeck.twin.settings import Settings, settings_problem
from twindeck.twin.storage import home, key_ring

_LIBRARIES = (
    *("GL.so.1", "EGL.so.1", "fontconfig.so.1", "dbus-1.so.3", "glib-2.0.so.0", "xkbcommon-x11.so.0", "X11-xcb.so.1"),
    *(f"xcb-{name}" for name in ("cursor.so.0", "icccm.so.4", "image.so.0", "keysyms.so.1", "render-util.so.0")),
    *(f"xcb-{name}" for name in ("randr.so.0", "shape.so.0", "xfixes.so.0", "xkb.so.1")),
)
_LEAST_GB = 1.0


def doctor(
    address: Annotated[
        str, typer.Argument(metavar="[ADDRESS]", help="A robot to try. By default, a simulated one.")
    ] = "",
    opengl: Annotated[bool, typer.Option("--opengl", hidden=True)] = False,
    cameras: Annotated[bool, typer.Option("--cameras", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Check OpenGL, rendered cameras, the system's libraries, the disk, the keys and the link."""
    if opengl or cameras:
        print(_draw() if opengl else _render())
        return
    checks: dict[str, Callable[[], str]] = {
        "libraries": _libraries,
        "opengl": _opengl,
        "cameras": partial(_in_another_process, "--cameras"),
        "disk": _disk,
        "keys": _keys,
    }
    found = {name: _outcome(check) for name, check in (checks | {"link": partial(_link, address)}).items()}
    lines = [f"{'ok    ' if each['ok'] else 'FAILED'} {name:<10} {each['text']}" for name, each in found.items()]
    show(found, lines, as_json=as_json)
    if failed := [name for name, each in found.items() if not each["ok"]]:
        raise InputError(f"these checks failed: {listed(failed)}")


def _outcome(check: Callable[[], str]) -> dict[str, object]:
    try:
        return {"ok": True, "text": check()}
    except (InputError, LinkError, OSError, subprocess.TimeoutExpired) as error:
        return {"ok": False, "text": str(error)}


def _libraries() -> str:
    missing = []
    needed = _LIBRARIES if sys.platform == "linux" else ()
    for name in needed:
        try:
            ctypes.CDLL(f"lib{name}")
        except OSError:
            missing.append(f"lib{name}")
    if missing:
        raise InputError(f"{listed(missing, 20)} cannot be loaded: install those in packaging/apt-packages.txt")
    return "all that Qt needs are there"


def _opengl() -> str:
    require_display("twindeck doctor")
    return _in_another_process("--opengl")


def _in_another_process(check: str) -> str:
    """A broken driver takes its process with it."""
    done = subprocess.run(child_processes.command(["doctor", check]), capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise InputError((done.stderr.strip().splitlines() or ["the driver crashed"])[-1].removeprefix("twindeck: "))
    return done.stdout.strip()


def _draw() -> str:
    from twindeck.console import app
    from twindeck.console.viewport.opengl_check import draw_a_robot

    app.application()
    return draw_a_robot()


def _render() -> str:
    from twindeck.twin.physics.model import Model
    from twindeck.twin.physics.renderer import Renderer
    from twindeck.twin.world.conditions import Conditions
    from twindeck.twin.world.world import World

    model = Model.load("push")
    picture = World(model.stock.mjcf, model.cell, Conditions(), 0).picture("front")
    device = Renderer.of(model.stock.mjcf).device
    if (picture == picture[0, 0]).all():
        raise InputError(f"{device} renders a blank picture")
    return f"{device} renders a camera's picture"


def _disk() -> str:
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=home()):
        free = shutil.disk_usage(home()).free / 1e9
        budget = Settings.read().budget
    if free < _LEAST_GB:
        raise InputError(f"{home()} has only {free:.1f} GB free: make room, or set TWINDECK_HOME to another disk")
    if problem := settings_problem():
        raise InputError(f"{problem}: run twindeck storage --budget GB")
    return f"{free:.0f} GB free in {home()}, and recordings may take {budget:g}"


def _keys() -> str:
    peers = key_ring().peers()
    own = home() / "keys" / "identity.json"
    if os.name == "posix" and own.stat().st_mode & 0o077:
        raise InputError(f"other users can read {own}: run chmod 600 on it")
    return f"this computer has its own, and its robots admit {len(peers) - 1} more"


def _link(text: str) -> str:
    from twindeck.comms.commander import Commander
    from twindeck.comms.requests import Ping

    with ExitStack() as stack:
        address = Address.parse(text) if text else stack.enter_context(child_processes.simulation(["--no-monitor"]))
        if address.plain:
            raise InputError(f"{address} answers no questions: try it with twindeck record")
        commander = stack.enter_context(closing(Commander(address, key_ring().credentials(address))))
        role = commander.ask(Ping(), 5.0 if text else 30.0).role
        commander.ask(Ping())
        trip = f"{1000 * commander.clock.round_trip:.1f} ms, and its clock is {commander.clock.wall_offset:+.2f} s off"
    return f"{address if text else 'a simulated robot'} answers this {role} in {trip}"
