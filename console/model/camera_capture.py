"""Collects views of a board while the operator jogs: one each time the arm comes to rest somewhere new."""

import csv
import io
import math
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console.model.session import Session
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.camera.boards import Board
from twindeck.twin.calibration.camera.corners import BoardFinder, read_grey
from twindeck.twin.calibration.camera.diversity import Diversity, are_near
from twindeck.twin.calibration.camera.poses import posed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

MOST_VIEWS = 100
_STILL_SECONDS = (0.0, 0.25, 0.5)
"""Before a picture's stamp. A camera may stamp its pictures late."""
_STILL = 0.002  # rad or m, which is more than a hobby servo's step
_NEW = math.radians(5), 0.03
_STALE_SECONDS = 3.0
_NO_PICTURE = phrase("No fresh picture from this camera")


@dataclass(frozen=True)
class Shot:
    jpeg: bytes
    corners: Floats | None  # pixels, if the board is seen
    joints: Floats | None  # if the arm stood still


class CameraCapture:
    """The board is looked for on a thread of its own, in one picture at a time."""

    def __init__(self, session: Session, arm: Arm, camera: str, board: Board, group: int) -> None:
        self.newest: Shot | None = None
        self.views: list[Shot] = []
        self.diversity: Diversity | None = None
        self.state: Phrase = _NO_PICTURE
        self._session = session
        self._camera = camera
        self._group = group
        self._kinematics = Kinematics(arm)
        self._finder = BoardFinder(board)
        self._poses = np.zeros((0, 4, 4))
        self._taken = math.nan
        self._searcher = ThreadPoolExecutor(1, "board search")
        self._search: Future[Shot | None] | None = None

    def update(self) -> None:
        if self._search is not None and self._search.done():
            shot = self._search.result()
            self._search = None
            if shot is not None:
                self.newest = shot
                self.state = self._take(shot)
        taken, jpeg, age = self._session.picture(self._camera)
        if age > _STALE_SECONDS:
            self.state = _NO_PICTURE
        elif self._search is None and taken != self._taken:
            self._taken = taken
            self._search = self._searcher.submit(self._look, jpeg, self._resting_joints(taken))

    def save(self, folder: Path) -> Path:
        """The pictures, and the table that names them."""
        table = folder / "views.csv"
        with table.open("w", newline="", encoding="utf-8") as file:
            rows = csv.writer(file)
            rows.writerow(["image", *self._kinematics.arm.joints])
            for number, view in enumerate(self.views, 1):
                assert view.joints is not None
                (folder / f"{number:02}.jpg").write_bytes(view.jpeg)
                rows.writerow([f"{number:02}.jpg", *view.joints.tolist()])
        return table

    def close(self) -> None:
        self._searcher.shutdown(wait=False)

    def _resting_joints(self, taken: float) -> Floats | None:
        store = self._session.store
        arm = self._kinematics.arm
        own = list(arm.groups[self._group].joints)
        columns = [f"{arm.joints[joint]}.position" for joint in own]
        readings = np.array([store.values(columns, min(taken, store.end) - before) for before in _STILL_SECONDS])
        if taken > store.end + _STILL_SECONDS[1] or not (np.ptp(readings, axis=0) < _STILL).all():
            return None
        joints = arm.rest.copy()
        joints[own] = readings.mean(axis=0)
        return joints

    def _look(self, jpeg: bytes, joints: Floats | None) -> Shot | None:
        try:
            grey = read_grey(io.BytesIO(jpeg))
        except (OSError, ValueError):
            return None
        corners = self._finder.find(grey, thorough=False)
        return Shot(jpeg, None if corners is None else corners.pixels, joints)

    def _take(self, shot: Shot) -> Phrase:
        if shot.corners is None:
            return phrase("Board not seen: bring all of it into view")
        if shot.joints is None:
            return phrase("Board seen: stop the arm to take a view")
        if len(self.views) == MOST_VIEWS:
            return phrase("Board seen, and there is no room for more views")
        self._kinematics.move(shot.joints)
        point, rotation = self._kinematics.tool_of(self._group)
        pose = posed(rotation, point)
        if not are_near(self._poses, pose, *_NEW).any():
            self.views.append(shot)
            self._poses = np.concatenate([self._poses, pose[None]])
            self.diversity = Diversity.of(self._poses)
        return phrase("✓ This view is taken: jog to the next")
