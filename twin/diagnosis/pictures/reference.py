"""All that a camera's watch has learned, as it is kept in the logbook and in recordings."""

import io
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from PIL import Image

from twindeck.comms.messages import Finite, Moment
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.diagnosis.pictures.healthy_view import HealthyView
from twindeck.twin.diagnosis.pictures.lighting import Lighting
from twindeck.twin.diagnosis.pictures.mount import CameraMount, Sighting
from twindeck.twin.diagnosis.pictures.photo import Photo
from twindeck.twin.diagnosis.pictures.scatter import MOST_SAMPLES, JointDoubt, Scatter
from twindeck.twin.diagnosis.pictures.stamp_lag import MOST_LAG, StampLag

MOST_VIEWS = 32
_Pose = Annotated[list[Finite], Meta(min_length=16, max_length=16)]
_Twist = Annotated[list[Finite], Meta(min_length=6, max_length=6)]
_Sample = Annotated[list[Finite], Meta(min_length=7, max_length=7)]


class _StoredView(Struct, frozen=True):
    jpeg: bytes
    known: bytes
    proven: bytes
    trusted: bytes
    pose: _Pose
    twist: _Twist
    agreed: int


class _StoredReference(Struct, frozen=True):
    format: Literal[1]
    setting: str
    views: Annotated[list[_StoredView], Meta(max_length=MOST_VIEWS)]
    light: tuple[Finite, Finite, Finite]
    time: Moment
    scatter: Annotated[list[_Sample], Meta(max_length=MOST_SAMPLES)]
    joints: list[tuple[Finite, Finite]]
    lag: Annotated[float, Meta(ge=-MOST_LAG, le=MOST_LAG)]
    lag_settled: bool


class Reference:
    """A fixed camera has one view. One on the robot has a view for each place that it often comes to."""

    def __init__(self, mount: CameraMount, proofs: Floats) -> None:
        self._mount = mount
        self.views: list[HealthyView] = []
        self.lighting = Lighting()
        self.scatter = Scatter([])
        self.joints = JointDoubt(proofs)
        self.lag = StampLag()

    def nearest(self, sighting: Sighting) -> HealthyView | None:
        if not self._mount.rides:
            return next(iter(self.views), None)
        view = min(self.views, key=lambda each: each.distance(sighting.pose), default=None)
        return view if view is not None and view.distance(sighting.pose) <= 1 else None

    def add(self, view: HealthyView) -> None:
        """In place of the one that has served least, and of those the one that has waited longest."""
        if len(self.views) == MOST_VIEWS:
            self.views.remove(min(self.views, key=lambda each: (min(each.agreed, 3), each.seen)))
        self.views.append(view)

    def start_again(self) -> None:
        self.views = []
        self.lighting = Lighting()
        self.joints = JointDoubt(self.joints.proofs)

    def vouch(self, view: HealthyView) -> None:
        """All is well against that view, so it was when the later ones were learned."""
        for each in self.views[self.views.index(view) + 1 :]:
            each.vouched = True

    def distrust(self, view: HealthyView) -> None:
        """Something is wrong against that view, so those that were learned just now may have the fault in them."""
        later = self.views.index(view) + 1
        self.views[later:] = [each for each in self.views[later:] if each.vouched]

    def packed(self, time: float) -> bytes:
        views = [
            _StoredView(
                _jpeg_of(each.photo),
                np.packbits(each.known).tobytes(),
                np.packbits(each.background.proven).tobytes(),
                np.packbits(each.trust > 0.5).tobytes(),
                each.pose.ravel().tolist(),
                each.twist.tolist(),
                each.agreed,
            )
            for each in self.views
            if each.vouched or each.agreed
        ]
        level, warmth, tint = self.lighting.usual.tolist()
        ranges = zip(self.joints.low.tolist(), self.joints.high.tolist(), strict=True)
        joints = [(low, high) for low, high in ranges if low <= high]
        stored = _StoredReference(
            1,
            self._mount.setting,
            views,
            (level, warmth, tint),
            time,
            self.scatter.samples,
            joints,
            self.lag.seconds,
            self.lag.settled,
        )
        return msgspec.msgpack.encode(stored)

    def restore(self, data: bytes) -> None:
        """One that is damaged, or of another model, calibration or size of picture, is passed over."""
        try:
            stored = msgspec.msgpack.decode(data, type=_StoredReference)
            if stored.setting != self._mount.setting:
                return
            self.views = [self._view(each) for each in stored.views]
        except (ValueError, RecursionError):
            return
        self.lighting.usual = np.array(stored.light).clip(-5, 5)
        self.lighting.time = stored.time
        self.scatter = Scatter(stored.scatter)
        self.lag.seconds = stored.lag
        self.lag.settled = stored.lag_settled
        if len(stored.joints) == len(self.joints.low):
            self.joints.low, self.joints.high = np.array(stored.joints).T

    def _view(self, stored: _StoredView) -> HealthyView:
        photo = Photo.decoded(stored.jpeg)
        if photo is None or photo.size != self._mount.size:
            raise ValueError("the view is damaged")
        shape = photo.cells.shape[:2]

        def mask(bits: bytes) -> Mask:
            return np.unpackbits(np.frombuffer(bits, np.uint8)).reshape(shape) > 0

        view = HealthyView(
            self._mount, photo, mask(stored.known), np.reshape(stored.pose, (4, 4)), np.array(stored.twist)
        )
        view.background.proven = mask(stored.proven)
        view.trust[:] = mask(stored.trusted)
        view.agreed = stored.agreed
        view.vouched = True
        return view


def _jpeg_of(photo: Photo) -> bytes:
    file = io.BytesIO()
    Image.fromarray(photo.pixels).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()
