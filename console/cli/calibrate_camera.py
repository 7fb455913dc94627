"""The command that locates a camera, and finds the joints' zeros."""

import math
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.console.cli.options import Json, MapFile, Overwrite, Refused, Robot, Tied, aligned, show
from twindeck.console.cli.progress import progress
from twindeck.twin.errors import InputError
from twindeck.twin.storage import check_output, replacing

if TYPE_CHECKING:
    from twindeck.twin.calibration.camera.job import CameraResult


class FixedTo(StrEnum):
    tool = "tool"
    base = "base"


def calibrate_camera(
    views: Annotated[
        Path, typer.Argument(metavar="POSES", help="A table of pictures and poses, a recording, or the tool's track.")
    ],
    camera_track: Annotated[
        Path | None, typer.Argument(metavar="[CAMERA_TRACK]", help="The camera's poses in a target's frame, over time.")
    ] = None,
    board: Annotated[
        str,
        typer.Option(metavar="KIND:COLUMNSxROWS:METRES", help="chess or charuco, its inner corners, a square's side."),
    ] = "",
    on: Annotated[FixedTo | None, typer.Option(case_sensitive=False, help="What the camera is fixed to.")] = None,
    intrinsics: Annotated[str, typer.Option(metavar="FX,FY,CX,CY", help="In pixels. Found if not given.")] = "",
    distortion: Annotated[str, typer.Option(metavar="K1,K2,P1,P2,K3", help="Found if not given; 0 for none.")] = "",
    camera: Annotated[str, typer.Option(metavar="NAME", help="Which camera, where there are several.")] = "",
    robot: Robot = None,
    group: Annotated[str, typer.Option(metavar="NAME", help="Whose tool, on a robot with several limbs.")] = "",
    calibration: Annotated[Path | None, typer.Option(metavar="FILE", help="The calibration to add to.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The calibration to write, or to add to.")] = None,
    map_file: MapFile = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    tied: Tied = False,
) -> None:
    """Find a camera's lens and pose from views of a board, and with --robot the joints' zeros."""
    from twindeck.twin.calibration.camera.board_views import GivenLens
    from twindeck.twin.calibration.camera.boards import Board
    from twindeck.twin.calibration.camera.job import CameraTask
    from twindeck.twin.sources.options import SourceOptions

    lens = GivenLens(_numbers(intrinsics, "--intrinsics FX,FY,CX,CY", 4, 4), _numbers(distortion, "--distortion", 1, 5))
    if any(focal <= 0 for focal in lens.intrinsics[:2]):
        raise InputError("--intrinsics begin with the two focal lengths in pixels, which are above zero")
    if out is not None:
        check_output(out, overwrite=overwrite)
    task = CameraTask(
        views=views,
        camera_track=camera_track,
        board=Board.parse(board) if board else None,
        on_tool=None if on is None else on is FixedTo.tool,
        lens=lens,
        camera=camera,
        group=group,
        options=SourceOptions(robot, calibration, map_file),
        out=out,
    )
    with progress("Locating", tied=tied) as advance:
        result = task.run(advance)
    content = _content(result, on)
    if result.located.warning:
        if as_json:
            show(content, [], as_json=True)
        raise Refused(f"the camera was not located: {result.located.warning}")
    lines = _lines(result, on)
    if out is not None and result.calibration is not None:
        with replacing(out) as draft:
            draft.write_bytes(result.calibration.to_bytes())
        content |= {"path": str(out), "hash": result.calibration.hash}
        lines.append(f"Wrote {out}, version {result.calibration.hash[:12]}")
    show(content, lines, as_json=as_json)


def _numbers(text: str, option: str, fewest: int, most: int) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.strip("[]() ").replace(",", " ").replace(";", " ").split()))
    except ValueError:
        numbers = (math.nan,)
    if text and not (fewest <= len(numbers) <= most and all(abs(each) < 1e6 for each in numbers)):
        count = most if fewest == most else f"up to {most}"
        raise InputError(f"{option} takes {count} numbers with commas between them, not {text[:80]!r}")
    return numbers


def _content(result: "CameraResult", on: FixedTo | None) -> dict[str, object]:
    from twindeck.twin.calibration.camera.poses import quaternions

    located = result.located
    pictured = located.size is not None
    return {
        "on": on or FixedTo.base,
        "position": located.camera[:3, 3].tolist(),
        "orientation": quaternions(located.camera).tolist(),
        "position_interval": located.interval[3:].tolist(),
        "orientation_interval": located.interval[:3].tolist(),
        "size": located.size,
        "intrinsics": located.lens[:4].tolist() if pictured else None,
        "intrinsics_interval": located.lens_interval[:4].tolist() if pictured else None,
        "distortion": located.lens[4:].tolist() if pictured else None,
        "pixel_error": located.pixel_error,
        "time_offset": located.time_offset[0] if located.time_offset else None,
        "time_offset_interval": located.time_offset[1] if located.time_offset else None,
        "target_position": located.target[:3, 3].tolist(),
        "target_orientation": quaternions(located.target).tolist(),
        "zeros": result.zeros,
        "undetermined_zeros": located.zeros.undetermined,
        "views": located.views,
        "held_out": dict(zip(("position", "orientation"), located.held_out, strict=True)),
        "left_out": {name: str(reason) for name, reason in located.left_out.items()},
        "notes": [str(note) for note in located.notes],
        "warning": located.warning,
    }


def _lines(result: "CameraResult", on: FixedTo | None) -> list[str]:
    from twindeck.twin.calibration.camera.poses import quaternions
    from twindeck.twin.spec.calibration_text import left_out_lines, length_and_angle, zero_cells

    def figures(values: Iterable[float], digits: int, unit: str = "") -> str:
        return ", ".join(f"{each:.{digits}f}" for each in values) + unit

    located = result.located
    where = f"in the {on}" if on else "of the tracker"
    rows: list[tuple[str, ...]] = [
        ("What", "Value", "95% interval, to either side"),
        (f"Position {where}", figures(located.camera[:3, 3], 4, " m"), figures(1000 * located.interval[3:], 2, " mm")),
        (
            "Orientation: x, y, z, w",
            figures(quaternions(located.camera), 5),
            figures(180 / math.pi * located.interval[:3], 3, "°"),
        ),
    ]
    if located.size is not None:
        widths = figures(located.lens_interval[:4], 1) if located.lens_interval[:4].any() else "as given"
        rows.append(("fx, fy, cx, cy", figures(located.lens[:4], 1), widths))
        rows.append(("k1, k2, p1, p2, k3", figures(located.lens[4:], 4), ""))
    if located.time_offset is not None:
        rows.append(("Time offset", f"{located.time_offset[0]:.4f} s", f"{1000 * located.time_offset[1]:.1f} ms"))
    rows += [tuple(map(str, zero_cells(each))) for each in result.zeros]
    summary = f"{located.views} views, held out: {length_and_angle(*located.held_out)} RMS"
    if located.pixel_error is not None:
        summary += f"; corners fit to {located.pixel_error:.2f} px"
    return [*aligned(rows), summary, *map(str, (*located.notes, *left_out_lines(located.left_out)))]
