"""A gripper's own position tells whether it has closed on something, on nothing, or cannot open.

Closing on nothing is usual: a gripper does so at rest, and after letting go. It is a miss only where it has held
something before, in the calibration or in this run. Openings are shares of the gripper's travel.
"""

import math
from collections import deque

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.following import MOST_GRASPS, Grasp

_STILL = 0.01
_STILL_SECONDS = 0.35
_STROKE = 0.05  # the least that counts as opening or closing
_SHORT = 0.04  # of its command, at which something is in its way
_THINNEST = 0.06
_SAME_PLACE = 0.2  # of the limb's length
_STALLED_SECONDS = 0.6
_SHOWN_SECONDS = 2.0


class GraspWatch:
    def __init__(self, model: Model, joint: int, length: float) -> None:
        arm = model.arm
        self.joint = joint
        self._name = arm.joints[joint]
        self._shut = arm.shut.item(joint)
        self._travel = arm.opened.item(joint) - self._shut
        self._unit = "m" if arm.slides[joint] else ""
        self._near = _SAME_PLACE * length
        learned = model.healthy.following.grasps if model.healthy.following else ()
        self.grasps = deque((each for each in learned if each.joint == self._name), maxlen=MOST_GRASPS)
        self._missed: Finding | None = None
        self._jammed: Finding | None = None
        self.restart()

    @property
    def findings(self) -> list[Finding]:
        return [each for each in (self._jammed, self._missed) if each]

    def restart(self) -> None:
        self._still = (math.nan, math.nan)  # since when, and where
        self._widest = -math.inf
        self._held: float | None = None
        self._let_go: Floats | None = None
        self._short_since = math.inf
        self._pressing_since = math.inf

    def update(self, now: float, position: float, command: float, tool: Floats, lag: float) -> None:
        """``lag`` is how late the commands may be."""
        opening = (position - self._shut) / self._travel
        wanted = min(max((command - self._shut) / self._travel, 0.0), 1.0)
        if self._missed and now - self._missed.onset > _SHOWN_SECONDS:
            self._missed = None
        if math.isnan(position + command):
            self.restart()
            return
        if not abs(opening - self._still[1]) < _STILL:
            self._still = now, opening
        self._widest = max(self._widest, opening)
        self._watch_opening(now, wanted - opening, opening, lag)
        if self._held is not None and opening > self._held + _STILL and wanted > self._held:
            self._held = None
            self._let_go = tool
        is_pressing = opening - wanted > _SHORT
        self._pressing_since = min(self._pressing_since, now) if is_pressing else math.inf
        since = max(self._still[0], self._pressing_since) if is_pressing else self._still[0]
        if (
            now - since > (_STALLED_SECONDS if is_pressing else _STILL_SECONDS) + lag
            and opening < self._widest - _STROKE
        ):
            self._widest = opening
            self._closed(now, opening, opening - wanted, tool)

    def _closed(self, now: float, opening: float, short: float, tool: Floats) -> None:
        held = self._held
        if short > _SHORT and opening > _THINNEST:
            self._held = opening
            if held is None:
                self.grasps.append(Grasp(self._name, tuple(tool.round(4).tolist()), round(float(opening), 4)))
            return
        just_let_go = self._let_go is not None and math.dist(self._let_go, tool) < self._near
        self._held = self._let_go = None
        widths = [each.opening for each in self.grasps if math.dist(each.place, tool) < self._near]
        if held is not None:
            self._missed = Finding(f"grasp {self._name}", now, "missed_grasp", self._name, variant="dropped")
        elif widths and not just_let_go and opening < min(widths) - _SHORT:
            self._missed = Finding(f"grasp {self._name}", now, "missed_grasp", self._name)

    def _watch_opening(self, now: float, short: float, opening: float, lag: float) -> None:
        if short < _SHORT or opening > 0.9:
            self._short_since = math.inf
            if now - self._still[0] < _STILL_SECONDS:
                self._jammed = None
            return
        self._short_since = min(self._short_since, now)
        since = max(self._short_since, self._still[0])
        if now - since > _STALLED_SECONDS + lag:
            known = self._jammed or Finding(f"jam {self._name}", since, "blocked", estimate=0.0)
            size = max(known.estimate or 0.0, abs(short * self._travel))
            self._jammed = Finding(known.source, known.onset, "blocked", self._name, size, unit=self._unit)
