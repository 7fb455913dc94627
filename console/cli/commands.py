"""The command table, and the one place where an error becomes a line and an exit status."""

import inspect
from importlib import import_module

import typer

from twindeck.comms.address import LinkError
from twindeck.console.cli.options import Refused, warn
from twindeck.console.cli.outputs import protecting_inputs
from twindeck.twin.errors import InputError, missing_module

COMMANDS = {
    **dict.fromkeys(("start", "demo", "connect", "replay"), "windows"),
    "sim": "sim",
    "play": "play",
    "record": "record",
    "monitor": "monitor",
    "alarms": "alarms",
    **dict.fromkeys(("status", "stop", "reset", "run", "speed", "deploy", "rollout", "rollback"), "control"),
    **dict.fromkeys(("init", "agent", "serve"), "agent"),
    "info": "info",
    "export": "export",
    "check": "check",
    "predict": "export",
    **dict.fromkeys(("report", "storage"), "incidents"),
    **dict.fromkeys(("calibrate", "excite", "calibration"), "calibrate"),
    "calibrate-camera": "calibrate_camera",
    **dict.fromkeys(("reproduce", "gate", "trial"), "gate"),
    **dict.fromkeys(("train", "adapt", "dataset"), "train"),
    "audit": "audit",
    "doctor": "doctor",
    "bench": "bench",
    "visual-gap": "visual_gap",
}
"""Each with the module that has a function of its name."""
_INTERNAL = {"read-log": "monitor", "export-range": "window_exports", "export-plotted": "window_exports"}
_FAMILIES = ("policy", "release", "incidents", "keys")
"""Modules with an ``app`` of commands."""


def application(first_argument: str) -> typer.Typer:
    """With only the command that is named, if one is, since loading them all takes longer than many of them run."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    modules = COMMANDS | _INTERNAL | {name: name for name in _FAMILIES}
    if first_argument in modules:
        modules = {first_argument: modules[first_argument]}
        app.callback()(_no_options)
    else:
        from twindeck.console.cli.no_command import twindeck

        app.callback(invoke_without_command=True)(twindeck)
    for name, module_name in modules.items():
        module = import_module(f"twindeck.console.cli.{module_name}")
        if name in _FAMILIES:
            app.add_typer(_protected(module.app), name=name)
        else:
            app.command(name, hidden=name in _INTERNAL)(protecting_inputs(getattr(module, name.replace("-", "_"))))
    return app


def _no_options() -> None:
    """Without a callback, typer would take a lone command for the program itself."""


def _protected(family: typer.Typer) -> typer.Typer:
    for entry in family.registered_commands:
        if entry.callback is not None:
            entry.callback = protecting_inputs(inspect.unwrap(entry.callback))
    return family


def dispatch(arguments: list[str]) -> int:
    try:
        app = application(arguments[0] if arguments else "")
        return int(app(arguments, prog_name="twindeck", standalone_mode=False) or 0)
    except Refused as refusal:
        return _fail(str(refusal), 1)
    except (InputError, LinkError) as error:
        return _fail(str(error), 2)
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    except ModuleNotFoundError as error:
        return _fail(str(missing_module(error.name or str(error))), 2)
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except (typer.Abort, KeyboardInterrupt):
        return 130


def _fail(text: str, status: int) -> int:
    warn(text)
    return status
