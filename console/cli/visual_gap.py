"""``twindeck visual-gap``: whether the visual randomisation covers real pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.console.cli.options import CalibrationFile, Json, Overwrite, Refused, aligned, show
from twindeck.twin.errors import InputError, listed

if TYPE_CHECKING:
    from twindeck.twin.physics.model import Model
    from twindeck.twin.policy.bundle import Bundle
    from twindeck.twin.policy.registry import Version
    from twindeck.twin.training.visual_gap.widening import GapCheck

_NO_RANGE_HELPS = {
    "texture": "No range gives such pictures. Give the model textures and colours more like the real ones.",
    "lighting": "No range gives such pictures. Check the camera's exposure, and the model's lights.",
    "policy": "No range gives pictures as strange to it. Adapt it, or train it on recorded pictures.",
}


def visual_gap(
    pictures: Annotated[Path, typer.Argument(metavar="PICTURES", help="A recording, or a folder of pictures.")],
    robot: Annotated[str, typer.Option(help="The cell. By default, the recording's own.")] = "",
    calibration: CalibrationFile = None,
    camera: Annotated[str, typer.Option(metavar="NAME", help="By default, each one whose pose is known.")] = "",
    policy: Annotated[str, typer.Option(metavar="VERSION", help="By default, the last one in the recording.")] = "",
    randomisation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, the policy's own ranges, or else train's.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write the widened ranges.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Say whether the visual randomisation covers real pictures' texture, lighting and effect on the policy."""
    import tomli_w

    from twindeck.twin.gate.packed_twin import open_cell
    from twindeck.twin.logs.parts import labels_of
    from twindeck.twin.storage import check_output, replacing
    from twindeck.twin.task.perturbations import parsed, spelled
    from twindeck.twin.training.randomisation import Randomisation
    from twindeck.twin.training.visual_gap.checks import Gauge
    from twindeck.twin.training.visual_gap.real_pictures import in_folder, in_recording
    from twindeck.twin.training.visual_gap.twin_states import TwinStates
    from twindeck.twin.training.visual_gap.widening import checked

    if output is not None:
        check_output(output, overwrite=overwrite, suffixes=(".toml",))
    if not pictures.exists():
        raise InputError(f"{pictures} does not exist")
    if pictures.is_dir() and not robot:
        raise InputError(f"say with --robot which cell the pictures in {pictures} are of")
    if not (pictures.is_dir() or labels_of(pictures)):
        raise InputError(f"{pictures} is neither a twindeck recording nor a folder of pictures")
    given = Randomisation.read(randomisation)
    model, own = open_cell(robot or str(pictures), calibration)
    real = (in_folder if pictures.is_dir() else in_recording)(pictures, model, _cameras(model, camera))
    bundle, needs = _policy(policy, real.policy_hash, own, list(real.moments[0]))
    trained_on = bundle.manifest.looks if bundle is not None and randomisation is None else {}
    ranges = {each.target: each for each in parsed(trained_on) or given.visual}
    gauge = Gauge(TwinStates(model, real.moments, bundle))
    checks, wide = checked(gauge, ranges)
    if output is not None:
        others = [each for each in given.perturbations if not each.kind.visual]
        with replacing(output) as draft:
            draft.write_text(tomli_w.dumps({"format": 2} | spelled([*others, *wide.values()])), encoding="utf-8")
    name = bundle.manifest.name if bundle else None
    source = f"those that {name} was trained on" if trained_on else str(randomisation or "train's default ranges")
    lines = [f"{len(real.moments)} moments of {listed(real.moments[0])}, against {source}"]
    needs = needs or "a policy with a spread, or a recording with the objects' poses"
    wanted = {check: needs if check == "policy" else "pictures that are neither black nor white" for check in checks}
    for check, found in checks.items():
        lines += _lines(check, found, wanted[check])
    content = {
        "moments": len(real.moments),
        "policy": name,
        "ranges": spelled(ranges.values()),
        "checks": checks,
        "needs": {check: wanted[check] for check, found in checks.items() if not found.figures},
    }
    show(content, lines, as_json=as_json)
    if failed := [check for check, found in checks.items() if found.verdict == "not covered"]:
        raise Refused(f"the randomisation does not cover these pictures: {listed(failed)}")


def _cameras(model: "Model", camera: str) -> list[str]:
    from twindeck.twin.world.policy_views import located

    names = [camera] if camera else list(model.cameras) or [each.name for each in model.cell.cameras]
    if not names:
        raise InputError(f"{model.cell.name} has no camera")
    return [located(model, name).name for name in names]


def _policy(name: str, driving: str, own: list["Version"], cameras: list[str]) -> tuple["Bundle | None", str]:
    """One that can be run on those cameras' pictures, or else what is needed. One that was asked for must do."""
    from twindeck.twin.policy.bundle import Bundle
    from twindeck.twin.policy.registry import find_version

    version = next((each for each in own if each.hash == driving), None)
    if name:
        version = find_version(name, {each.hash for each in own})
    if version is None or not version.manifest.cameras:
        needs = "a policy that takes pictures"
    elif version.manifest.served is not None:
        needs = "a policy that is a bundle, and not served"
    elif missing := [each for each in version.manifest.cameras if each not in cameras]:
        needs = f"pictures of the camera {listed(missing)} too"
    else:
        return Bundle(version.data()), ""
    if name:
        raise InputError(f"{name} cannot be checked: that needs {needs}")
    return None, needs


def _lines(check: str, found: "GapCheck", needs: str) -> list[str]:
    if not found.figures:
        return [f"{check.capitalize()}: not measurable: needs {needs}"]
    rows = [
        (
            f"{each.camera}: {each.measure.title}" if each.camera else each.measure.title,
            f"real {each.real[0]:g} to {each.real[1]:g} {each.unit}",
            f"rendered {each.rendered[0]:g} to {each.rendered[1]:g} {each.unit}",
            each.outside.upper(),
        )
        for each in found.figures
    ]
    lines = [f"{check.capitalize()}: {found.verdict}", *(f"  {row}" for row in aligned(rows))]
    lines += [f"  Widen to: {target} = [{low:g}, {high:g}]" for target, (low, high) in found.widen.items()]
    if found.verdict == "not covered" and not found.widen:
        lines.append(f"  {_NO_RANGE_HELPS[check]}")
    return lines
