"""The commands that fit a calibration, write a motion to fit it from, and give it to a robot."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from twindeck.comms.requests import Calibrate, Ping
from twindeck.console.cli.control import commander_for
from twindeck.console.cli.options import (
    AddressText,
    Json,
    MapFile,
    Output,
    Overwrite,
    Person,
    Refused,
    Robot,
    Tied,
    show,
    warning_lines,
)
from twindeck.console.cli.progress import progress
from twindeck.twin.errors import InputError
from twindeck.twin.storage import check_output, replacing


def calibrate(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs of the healthy robot, best in motion.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The calibration to write.")],
    robot: Robot = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="One whose cameras and joint zeros are to be kept.")
    ] = None,
    map_file: MapFile = None,
    mjcf: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the calibrated model.")] = None,
    learn_residual: Annotated[
        bool,
        typer.Option("--learn-residual", help="Also learn what the physics misses, if that helps on held-out logs."),
    ] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Fit the twin to a robot's logs, and learn its alarm limits from them."""
    from twindeck.twin.calibration import calibrating
    from twindeck.twin.sources.options import SourceOptions
    from twindeck.twin.spec.calibration import PHYSICS_ALONE
    from twindeck.twin.spec.calibration_text import detection_text, parameter_cells, residual_lines, score_text

    outputs = [path for path in (out, mjcf) if path is not None]
    for path in outputs:
        check_output(path, overwrite=overwrite)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--out and --mjcf must each name a file of their own")
    options = SourceOptions(robot, calibration or _with_geometry(out), map_file)
    try:
        with progress("Fitting", tied=tied) as advance:
            model, found = calibrating.calibrate(logs, options, advance, learn_residual=learn_residual)
    except calibrating.NoBetter as error:
        raise Refused(f"{error}, so nothing was written") from error
    with ExitStack() as drafts:  # neither file is replaced unless there is room for both
        for path, data in zip(outputs, (found.to_bytes(), model.arm.mjcf.encode()), strict=False):
            drafts.enter_context(replacing(path)).write_bytes(data)
    lines = [
        "{:<42} {:<20} {}".format(*map(str, cells))
        for cells in (("Parameter", "Value", "95% interval"), *(parameter_cells(each) for each in found.parameters))
    ]
    lines += [
        *map(score_text, found.scores),
        *map(str, residual_lines(found)),
        str(detection_text(found)),
        *found.notes,
    ]
    lines += warning_lines([str(each) for each in model.arm.warnings])
    told = ("parameters", "scores", "notes", "poorly_excited", "limits", "variation")
    content = {"path": str(out), "hash": found.hash} | {
        name: msgspec.to_builtins(getattr(found, name)) for name in told
    }
    if learn_residual:
        content["residual"] = {
            "kept": bool(found.residual),
            "friction": [each.joint for each in found.residual.friction] if found.residual else [],
            "surfaces": [each.joint for each in found.residual.surfaces] if found.residual else [],
            "scores": msgspec.to_builtins([each for each in found.scores if PHYSICS_ALONE in each.baselines]),
        }
    show(content, [*lines, f"Wrote {out}, version {found.hash[:12]}"], as_json=as_json)


def _with_geometry(path: Path) -> Path | None:
    """The file that is about to be replaced, if it has cameras or joint zeros, which no log could give back."""
    from twindeck.twin.spec.calibration import Calibration

    with suppress(InputError, FileNotFoundError):
        earlier = Calibration.read(path)
        if earlier.cameras or earlier.zeros:
            return path
    return None


def excite(
    output: Output,
    robot: Annotated[str, typer.Option(help="The cell file whose limits the motion keeps to, or a model.")],
    start: Annotated[
        list[float] | None, typer.Option(help="Once for each joint: where the motion begins and ends.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write joint commands that exercise the arm for a calibration. Nothing is sent to any robot."""
    import numpy as np

    from twindeck.twin.calibration.excitation import SECONDS, excitation
    from twindeck.twin.importers import table
    from twindeck.twin.physics.model import Model
    from twindeck.twin.task.starts import home_pose

    check_output(output, overwrite=overwrite, suffixes=(".csv", ".parquet"))
    model = Model.load(robot)
    arm = model.stock
    home = home_pose(model.cell.task, arm)
    pose = np.array(start or home[: arm.chain])
    if len(pose) != arm.chain or not np.isfinite(pose).all():
        raise InputError(f"give --start {arm.chain} times, with a number for each joint that moves the tool")
    with replacing(output) as draft:
        table.write(excitation(model, np.append(pose, home[arm.chain :])).columns(), draft)
    around = (
        "the cell's scene" if model.cell.robot.scene else "the arm itself, but not its surroundings, which are unknown"
    )
    print(f"Wrote {SECONDS:.0f} s of commands to {output}. They keep clear of {around}. Run them slowly first.")
    for line in warning_lines([str(each) for each in model.arm.warnings]):
        print(line)


def calibration(
    address: AddressText,
    file: Annotated[Path | None, typer.Argument(help="A calibration for the robot to use from now on.")] = None,
    revert: Annotated[bool, typer.Option("--revert", help="Return to the calibration before.")] = False,
    person: Person = "",
    as_json: Json = False,
) -> None:
    """Print, change or revert a robot's calibration. For a change, the arm must be held or stopped."""
    from twindeck.twin.spec.calibration import Calibration

    if file is not None and revert:
        raise InputError("give a file or --revert, not both")
    request: Calibrate | Ping = Ping()
    if file is not None:
        request = Calibrate(Calibration.read(file).to_bytes())
    elif revert:
        request = Calibrate()
    with commander_for(address, person) as commander:
        reply = commander.ask(request, 5.0)
    if reply.refusal:
        raise Refused(f"Change of calibration refused: {reply.refusal}")
    name = reply.status.calibration if reply.status else ""
    show({"calibration": name or None}, [f"Calibration {name[:12]}" if name else "No calibration"], as_json=as_json)
