"""One camera's pictures in, and out whatever has been wrong with them for long enough."""

import math
from dataclasses import replace

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Cause, Finding
from twindeck.twin.diagnosis.pictures import signs
from twindeck.twin.diagnosis.pictures.alignment import STILL
from twindeck.twin.diagnosis.pictures.comparison import Comparison
from twindeck.twin.diagnosis.pictures.cover import Cover
from twindeck.twin.diagnosis.pictures.freezing import FreezeWatch
from twindeck.twin.diagnosis.pictures.healthy_view import FEWEST_FEATURES, HealthyView
from twindeck.twin.diagnosis.pictures.latch import SignLatch
from twindeck.twin.diagnosis.pictures.mount import CameraMount, RobotMoment, Sighting
from twindeck.twin.diagnosis.pictures.photo import Photo
from twindeck.twin.diagnosis.pictures.reference import Reference
from twindeck.twin.diagnosis.pictures.scatter import strain
from twindeck.twin.diagnosis.pictures.signs import ABSENT, MASKED, Sign

_LASTS_SECONDS: dict[Cause, float] = {
    "picture_frozen": 1.1,
    "picture_blocked": 1.9,
    "picture_blurred": 1.5,
    "camera_moved": 1.1,
    "light_changed": 1.9,
    "new_object": 0.7,
}
"""In the order in which each can pass for those after it."""
_LIMITED: tuple[Cause, ...] = ("camera_moved", "picture_blurred", "light_changed")
_ON_TRIAL = 4
"""A fixed camera's view stands once so many pictures in a row agree with it."""
_BLIND = 2.0
"""Where healthy pictures stray by this many limits, one that is within them proves nothing."""
_LEAST_VISIBLE = 0.15
_NEW_SECONDS = 30.0
_Signs = dict[Cause, Sign]


class PictureWatch:
    """``stored`` is what an earlier watch had learned. Without it, the first pictures are taken for healthy.

    ``proofs`` are as ``JointDoubt`` takes them.
    """

    def __init__(self, camera: str, mount: CameraMount, proofs: Floats, stored: bytes = b"") -> None:
        self.mount = mount
        self.reference = Reference(mount, proofs)
        self.reference.restore(stored)
        self._freeze = FreezeWatch()
        self._latches = {cause: SignLatch(f"{cause} {camera}", camera, each) for cause, each in _LASTS_SECONDS.items()}
        self._guess = STILL
        self._cover: Cover | None = None
        self.lessons = int(bool(self.reference.views))
        """Goes up whenever it has learned something that is worth keeping."""
        self.shift = math.nan
        """Of the last picture that could be judged, from the healthy view, in the camera's own pixels."""

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self._latches.values() if each.finding]

    def see(self, time: float, photo: Photo, moment: RobotMoment) -> None:
        mount = self.mount
        sighting = mount.sighting(time, photo, moment)
        frozen = self._freeze.since(sighting)
        found: _Signs = {"picture_frozen": ABSENT if frozen is None else signs.of_freeze(time - frozen)}
        # A camera that may ride on the robot may also be close to a plain surface.
        if photo.is_blank and (photo.is_dark or (mount.located and not mount.rides)):
            found = _masked()
            found["picture_blocked"] = signs.of_cover(mount, 1.0, photo)
        elif self._freeze.outdated:
            found = _masked() | found
        elif (view := self.reference.nearest(sighting)) is not None:
            found = self._judged(view, sighting) | found
        elif not (self.reference.views and self._suspects(time)):
            self._learn(sighting)
        for cause, sign in found.items():
            self._latches[cause].update(time, sign)

    def _suspects(self, time: float) -> bool:
        """That something is wrong with every picture."""
        return any(each.suspects(time) for cause, each in self._latches.items() if cause != "new_object")

    def _learn(self, sighting: Sighting) -> None:
        view = HealthyView.of(self.mount, sighting, self.reference.lighting.gain if self.mount.rides else None)
        if len(view.features.pixels) >= 2 * FEWEST_FEATURES:
            self.reference.add(view)

    def _judged(self, view: HealthyView, sighting: Sighting) -> _Signs:
        reference = self.reference
        rides = self.mount.rides
        seen = Comparison(view, sighting, self._guess, reference.lighting.gain)
        if seen.alignment.warped.visible.mean() < _LEAST_VISIBLE:
            return {}
        if not self.mount.located and reference.joints.doubts(sighting.joints, stayed=seen.stayed):
            return {}
        found = self._signs(seen)
        wrong = any(sign.share > 1 for cause, sign in found.items() if cause != "new_object")
        if not rides and view.agreed < _ON_TRIAL:
            view.agreed += 1
            if wrong:  # the camera was still settling, or somebody was in the way
                reference.start_again()
            self.lessons += not wrong and view.agreed == _ON_TRIAL
            return {"picture_blocked": ABSENT}
        if wrong:
            reference.distrust(view)
        elif seen.alignment.holds:
            reference.vouch(view)
            view.seen = sighting.time
            view.agreed += 1
            self.lessons += rides and view.agreed == 1
            learning = rides and sighting.moving and not reference.lag.settled
            if learning and reference.lag.learn(view, sighting, seen.alignment):
                reference.start_again()
        return found

    def _signs(self, seen: Comparison) -> _Signs:
        mount = self.mount
        reference = self.reference
        sighting = seen.sighting
        if mount.travels and not seen.recognised:  # the base may be somewhere else, and facing a plain wall
            return {}
        cover = seen.cover
        found = _masked()
        found["picture_blocked"] = signs.of_cover(mount, cover.share if cover else 0.0, sighting.photo)
        if found["picture_blocked"].share > 1:
            self._cover = cover
            return found
        if (
            self._cover
            and self._cover.is_in(sighting.photo)
            and self._latches["picture_blocked"].suspects(sighting.time)
        ):
            return {}  # this view has nothing for it to hide
        strained = strain(seen.view, sighting)
        limits = reference.scatter.limits(strained) if mount.rides else np.ones(3)
        if not seen.recognised:
            in_doubt = len(seen.alignment.sought) < 2 * FEWEST_FEATURES or limits[0] > _BLIND
            found["camera_moved"] = signs.of_lost_view(mount)
            return {} if in_doubt else found
        found["picture_blurred"] = signs.of_blur(seen.blur, seen.scale, limits[1])
        if seen.alignment.holds and not seen.soft:
            found["camera_moved"] = MASKED if mount.travels else replace(seen.move, share=seen.move.share / limits[0])
            self._guess = seen.alignment.motion if found["camera_moved"].share > 1 else STILL
            self.shift = seen.scale * seen.alignment.shift
        suddenness = reference.lighting.suddenness(seen.gain)
        level = None if mount.rides else sighting.photo.level
        found["light_changed"] = signs.of_light(reference.lighting.change(sighting.time, seen.gain, level, limits[2]))
        if found["light_changed"].share > 1 and not (mount.rides or seen.soft or found["camera_moved"].share > 1):
            found["light_changed"] = signs.with_texture(found["light_changed"], seen.texture)
        if not any(each.share > 1 for each in found.values()):
            if mount.rides and sighting.moving and reference.lag.settled and not self._suspects(sighting.time):
                moved = 0.0 if math.isnan(seen.move.share) else seen.move.share
                shares = [moved, seen.blur / signs.LEAST_BLUR, suddenness]
                reference.scatter.add(strained, shares)
            if found["camera_moved"].share < 1 or not (seen.alignment.holds or seen.soft):
                found |= self._in_scenery(seen)
        blind = [cause for cause, limit in zip(_LIMITED, limits, strict=True) if limit > _BLIND]
        return {cause: sign for cause, sign in found.items() if sign.share > 1 or cause not in blind}

    def _in_scenery(self, seen: Comparison) -> _Signs:
        view = seen.view
        sighting = seen.sighting
        alignment = seen.alignment
        found: _Signs = {}
        if sighting.all_placed:
            visible = alignment.warped.visible
            view.background.follow(sighting.time, seen.difference, visible, sighting.joints, moving=sighting.moving)
            lately = (each for each in self.reference.views if each is view or sighting.time - each.seen < _NEW_SECONDS)
            found = signs.of_scenery(max(lately, key=lambda each: np.count_nonzero(each.background.new)))
        if seen.stayed and not self.mount.rides:
            view.note_features(alignment.sought, alignment.found)
            self.lessons += view.complete(sighting, alignment.warped.photo, seen.gain)
        return found


def _masked() -> _Signs:
    return dict.fromkeys(_LASTS_SECONDS, MASKED)
