"""The command table, and the one place where an error becomes a line and an exit status."""

from importlib.metadata import version
from typing import Annotated

import typer

from twindeck.comms.address import LinkError
from twindeck.console.cli import (
    agent,
    alarms,
    audit,
    bench,
    calibrate,
    calibrate_camera,
    check,
    control,
    doctor,
    export,
    gate,
    incidents,
    info,
    keys,
    monitor,
    play,
    policy,
    record,
    release,
    sim,
    train,
    visual_gap,
    window_exports,
    windows,
)
from twindeck.console.cli.options import Refused, warn
from twindeck.console.cli.outputs import protecting_inputs
from twindeck.twin.errors import EXTRAS, InputError, MissingExtra

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(windows.start, windows.demo, windows.connect, windows.replay),
    *(sim.sim, play.play, record.record, monitor.monitor, alarms.alarms),
    *(control.status, control.stop, control.reset, control.run, control.speed),
    *(control.deploy, control.rollout, control.rollback),
    *(agent.init, agent.agent, agent.serve),
    *(info.info, export.export, check.check, export.predict, incidents.report, incidents.storage),
    *(calibrate.calibrate, calibrate.excite, calibrate.calibration, calibrate_camera.calibrate_camera),
    *(gate.reproduce, gate.gate, gate.trial, train.train, train.adapt, train.dataset),
    *(audit.audit, doctor.doctor, bench.bench),
):
    app.command()(command)
app.command()(visual_gap.visual_gap)
app.add_typer(policy.app, name="policy")
app.add_typer(release.app, name="release")
app.add_typer(incidents.app, name="incidents")
app.add_typer(keys.app, name="keys")
for internal in (monitor.read_log, window_exports.export_range, window_exports.export_plotted):
    app.command(hidden=True)(internal)
for group in (app, policy.app, release.app, incidents.app, keys.app):
    for entry in group.registered_commands:
        if entry.callback is not None:
            entry.callback = protecting_inputs(entry.callback)


@app.callback(invoke_without_command=True)
def twindeck(
    context: typer.Context,
    screenshot: windows.Screenshot = None,
    seconds: windows.Seconds = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A digital-twin console for robots that run learned policies. With no command, opens the demo."""
    if show_version:
        print(f"twindeck {version('twindeck')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        windows.demo(screenshot=screenshot, seconds=seconds)


def dispatch(arguments: list[str]) -> int:
    try:
        return int(app(arguments, prog_name="twindeck", standalone_mode=False) or 0)
    except Refused as refusal:
        return _fail(str(refusal), 1)
    except (InputError, LinkError) as error:
        return _fail(str(error), 2)
    except typer.TyperException as error:
        return _fail(error.format_message(), 2)
    except ModuleNotFoundError as error:
        if (module := (error.name or "").partition(".")[0]) not in EXTRAS:
            raise
        return _fail(str(MissingExtra(module)), 2)
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except (typer.Abort, KeyboardInterrupt):
        return 130


def _fail(text: str, status: int) -> int:
    warn(text)
    return status
