"""The twin's pictures for a policy: at the size that it takes, and at each camera's rate and delay."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.adaptation import Adaptation, Appearance
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Manifest, Policy
from twindeck.twin.policy.picture_format import PictureFormat, least_size
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size
from twindeck.twin.world.conditions import calibrated_conditions
from twindeck.twin.world.recorded_look import RecordedLook
from twindeck.twin.world.rendered_cameras import Exposure
from twindeck.twin.world.world import World

TRANSFER_SECONDS = 0.03
"""From a picture's stamp until a policy can have it."""
_ROUNDING = 1e-6


def located(model: Model, camera: str) -> CameraGeometry:
    geometry = model.camera(camera)
    if geometry is None:
        advice = "run calibrate-camera, or give its position in the cell file"
        raise InputError(f"the twin cannot show what the camera {camera!r} sees, since its pose is unknown: {advice}")
    return geometry


class PolicyViews:
    """Raises ``InputError`` unless the twin knows where each of the policy's cameras is."""

    def __init__(
        self,
        model: Model,
        manifest: Manifest,
        formats: Mapping[str, PictureFormat],
        appearances: Mapping[str, Appearance],
    ) -> None:
        self.model = model
        self.cameras = {name: located(model, name) for name in manifest.cameras}
        self.sizes = {name: _size(geometry, formats.values()) for name, geometry in self.cameras.items()}
        self._looks = {name: RecordedLook(each, model.stock.mjcf) for name, each in appearances.items()}

    @classmethod
    def of(cls, model: Model, policy: Policy, adaptation: Adaptation | None = None) -> "PolicyViews":
        """The cell looks as the ``adaptation`` has it, which by default is the policy's own."""
        if not isinstance(policy, Bundle):
            return cls(model, policy.manifest, {}, adaptation.appearances if adaptation else {})
        return cls(model, policy.manifest, policy.formats, (adaptation or policy.adaptation).appearances)

    def picture(self, exposure: Exposure, size: Size | None = None) -> Pixels:
        camera = exposure.geometry.name
        size = size or self.sizes[camera]
        return self._looks[camera].picture(exposure, size) if camera in self._looks else exposure.picture(size)


def _size(camera: CameraGeometry, formats: Iterable[PictureFormat]) -> Size:
    """No finer than the camera's own pictures are."""
    width, height = least_size(formats, camera.name) or camera.size
    return min(width, camera.size[0]), min(height, camera.size[1])


@dataclass(frozen=True)
class TrialPicture:
    """It is rendered only if the policy is asked about it."""

    views: PolicyViews
    exposure: Exposure

    @property
    def size(self) -> Size:
        return self.views.sizes[self.exposure.geometry.name]

    def __array__(self) -> Pixels:
        return self._pixels

    @cached_property
    def _pixels(self) -> Pixels:
        return self.views.picture(self.exposure)


class TrialCameras:
    """A policy's cameras through one trial. Whatever delay the world adds to perception, it adds to pictures too."""

    def __init__(self, views: PolicyViews, world: World) -> None:
        world.cameras = views.model.cameras
        self.views = views
        self.pictures: dict[str, tuple[float, TrialPicture]] = {}
        """The newest of each camera that has arrived, with when it was taken."""
        self.taken: list[tuple[float, Exposure]] | None = None
        """Gets each one, if it is set."""
        self._world = world
        self._usual_delay = calibrated_conditions(views.model).perception_delay
        self._periods = {each.name: 1 / each.rate for each in views.model.cell.cameras}
        self._due = dict.fromkeys(views.cameras, world.time)
        self._on_the_way: dict[str, deque[tuple[float, TrialPicture]]] = {name: deque() for name in views.cameras}

    def advance(self) -> None:
        """Before each tick. The cameras ran before the trial began, so their first pictures are there at once."""
        world = self._world
        now = world.time + _ROUNDING
        for name, waiting in self._on_the_way.items():
            if now >= self._due[name]:
                self._due[name] = max(self._due[name], world.time - world.period) + self._periods[name]
                # It shows the state before this tick, in which the objects may be put at their starts.
                taken = world.time - _ROUNDING
                waiting.append((taken, TrialPicture(self.views, exposure := world.expose(name))))
                if self.taken is not None:
                    self.taken.append((taken, exposure))
            while waiting and (name not in self.pictures or now >= waiting[0][0] + self._delay(name)):
                self.pictures[name] = waiting.popleft()

    def _delay(self, camera: str) -> float:
        added = self._world.conditions.perception_delay - self._usual_delay
        return TRANSFER_SECONDS - self.views.cameras[camera].time_offset + added
