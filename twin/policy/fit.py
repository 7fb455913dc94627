"""Whether a policy can run in a cell."""

from collections.abc import Sequence

from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.action_layout import action_layout, action_size
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.policy.observer import observer_for
from twindeck.twin.policy.picture_format import PictureFormat
from twindeck.twin.spec.cell import Camera, Task


def check_fit(bundle: Bundle, arm: Arm, task: Task | None, cameras: Sequence[Camera] = ()) -> None:
    try:
        check_sizes(bundle, arm, task, cameras)
    except WrongValue as error:
        raise InputError(f"{bundle.manifest.name} does not fit this cell: {error}") from error


def check_cameras(manifest: Manifest, cameras: Sequence[Camera]) -> None:
    """Raises ``WrongValue``."""
    names = [each.name for each in cameras]
    for name, each in manifest.pictures.items():
        if lacking := [camera for camera in each.cameras if camera not in names]:
            known = f"its cameras are {listed(names)}" if names else "it has none"
            raise WrongValue(f"the cell has no camera {lacking[0]!r}; {known}", f"pictures.{name}")


def stated_formats(manifest: Manifest, cameras: Sequence[Camera]) -> dict[str, PictureFormat]:
    """Of its pictures, where there is no graph yet. Each has its first camera's size, unless it names another."""
    check_cameras(manifest, cameras)
    sizes = {each.name: each.size for each in cameras}
    return {name: PictureFormat.stated(each, sizes[each.cameras[0]]) for name, each in manifest.pictures.items()}


def check_sizes(bundle: Bundle, arm: Arm, task: Task | None, cameras: Sequence[Camera] = ()) -> None:
    """Raises ``WrongValue``, at the manifest's key."""
    manifest = bundle.manifest
    if manifest.joints not in ((), arm.joints):
        raise WrongValue(f"it is for a robot with the joints {listed(manifest.joints, 8)}", "joints")
    check_cameras(manifest, cameras)
    size = action_size(action_layout(manifest.actions, arm))
    if size != bundle.size:
        raise WrongValue(f"the graph gives {bundle.size} numbers a step, and the actions take {size}", "actions")
    for name, sizes in observer_for(arm.mjcf, task, manifest.inputs, size).sizes.items():
        given, taken = manifest.inputs[name], bundle.input_sizes[name]
        if taken not in (None, sum(sizes) * given.history):
            each = ", ".join(f"{size} from {text}" for size, text in zip(sizes, given.quantities, strict=True))
            steps = f", for {given.history} steps" if given.history > 1 else ""
            told = f"the graph's input {name!r} takes {taken} numbers, and gets {sum(sizes)}{steps}: {each}"
            raise WrongValue(told[:800], f"inputs.{name}")
