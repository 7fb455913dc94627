"""A stretch of residuals that have left their healthy spread, and the cause that explains it so far."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.change_detector import BLOW, SIGMAS, strength
from twindeck.twin.fidelity.contact import Contact
from twindeck.twin.fidelity.contact_location import contact_force
from twindeck.twin.fidelity.explanation import Explanation
from twindeck.twin.fidelity.hypotheses import Evidence, Hypothesis, Kind
from twindeck.twin.fidelity.smoothing import Unexplained
from twindeck.twin.spec.calibration import Noise

LOOK_BACK = 150  # blocks
_TREND_BLOCKS = 25
_CONFIRMING_SECONDS: dict[Kind, float] = {"payload": 0.2, "friction": 0.3}
_UNDECIDED_SECONDS = 0.3
_COURSE_SECONDS = 0.07
_SETTLED_SECONDS = 2.0
_RELEASED_SECONDS = 0.12
_QUIET_SECONDS = 0.25
_AT_WORK_SECONDS = 0.6
_GRASP_SECONDS = 0.2
_BRIEF_SECONDS = 0.05
_SURELY_NO_GRASP = 2.5  # times the force that a grasp may tug with
_ALONG = 0.35  # the share of a force that has to lie along a support
_EXPLAINS = 0.5
_TELLING_ODDS = 0.5
_GONE = 0.15
"""A standing change that falls to less than this share of itself is taken to have ended."""


class Disturbance:
    """``known`` is the payload and each joint's extra friction before it. ``before`` are the rows that led up to it."""

    def __init__(self, onset: float, before: Sequence[Unexplained], noise: Noise, known: Floats) -> None:
        self.onset = onset
        self._known = known
        self._least_force = noise.force
        self._least = np.array([noise.payload, *noise.friction])
        self._evidence = Evidence(len(noise.floor))
        self.contact = Contact(onset, len(noise.floor), noise.force)
        self.rows = deque(before, maxlen=LOOK_BACK)
        self._forces = deque([0.0], maxlen=5)
        self._hardest = 0.0  # strength
        self._above_noise = 0.0  # seconds
        self._within_noise = 0.0  # seconds since the change last showed
        self._pressing = 0.0  # seconds, for which the tool has pressed too hard
        self._at_work = False
        self.pressed: float | None = None
        """When the tool last pressed on its work."""
        self.explanation: Explanation | None = None
        self.over = False
        self.lasting: Floats | None = None
        """If it is over because it has come to stay: the change in the payload, and in each joint's friction."""
        for left in before:
            if left.row.raw.time > onset:
                self._weigh(left, strength(left, noise.force))

    @property
    def is_collision(self) -> bool:
        return self.explanation is not None and self.explanation.kind == "collision"

    def is_overtaken(self, time: float, stands_out: float) -> bool:
        """By a blow, which has nothing to do with something faint that began well before it."""
        faint = self.explanation is None and self.pressed is None and self._hardest < BLOW
        return faint and stands_out > BLOW and time - self.onset > _UNDECIDED_SECONDS + _BRIEF_SECONDS

    def add(self, left: Unexplained, stands_out: float, supports: Floats | None, forces: tuple[float, float]) -> None:
        """``forces`` are the most that the task may press with, and the most that a grasp may tug with."""
        strike_force, grasp_force = forces
        self.rows.append(left)
        self._weigh(left, stands_out)
        self._at_work |= supports is not None
        self.contact.add(left, stands_out)
        if self._is_task_contact(left, supports if stands_out > SIGMAS else None, strike_force):
            return
        age = left.row.raw.time - self.onset
        hypotheses = self._hypotheses(age)
        ranked = sorted(
            (each for each in hypotheses.values() if not self._is_refuted(each, hypotheses, age)), key=_worse
        )
        best = ranked[0]
        rival = next((each.kind for each in ranked[1:] if each.score > best.score - self._evidence.charge), None)
        if self.is_collision and (age < _SETTLED_SECONDS or rival == "collision"):
            best = hypotheses["collision"]
            found: Explanation | None = self.contact.explanation()
        elif best.kind == "collision":
            found = self.contact.explanation(rival) if self._is_felt(best, grasp_force) else None
        else:
            found = self._change(best, rival)
        if found and (self.is_collision or age >= self._patience(found, age)):
            self.explanation = found
        change = min(hypotheses["payload"], hypotheses["friction"], key=_worse)
        self._follow(left, stands_out, change)
        if not self.over and age > _SETTLED_SECONDS and not self.is_collision:
            self.over = True
            self.lasting = change.size if change.score > 0 else np.zeros_like(change.size)
        if self.over and self.lasting is None and not self.is_collision and self._was_a_touch():
            self.explanation = self.contact.explanation()

    def _patience(self, found: Explanation, age: float) -> float:
        """Before it is told. A blow is told at once, unless a rival has stood for long enough to show its course."""
        if found.kind != "collision":
            return _UNDECIDED_SECONDS if found.rival else _CONFIRMING_SECONDS[found.kind]
        return 0.0 if self._hardest > BLOW and (found.rival is None or age < _COURSE_SECONDS) else _UNDECIDED_SECONDS

    def _weigh(self, left: Unexplained, stands_out: float) -> None:
        self._evidence.add(left)
        self._hardest = max(self._hardest, stands_out)
        if stands_out > SIGMAS:
            self._above_noise += left.row.raw.span

    def _is_task_contact(self, left: Unexplained, supports: Floats | None, strike_force: float) -> bool:
        """A force from a contact that the task allows is the task's business, which judges strikes."""
        if supports is not None and self.explanation is None:
            force = contact_force(left, -1)
            along = supports.dot(force).max(initial=0.0)
            if along > max(_ALONG * math.hypot(*force), self._least_force / 2):
                self.pressed = left.row.raw.time
                if along > strike_force:
                    self._pressing += left.row.raw.span
        if self.pressed is None or self._pressing > _AT_WORK_SECONDS:
            return False
        self.over = left.row.raw.time - self.pressed > _AT_WORK_SECONDS
        return True

    def _hypotheses(self, age: float) -> dict[Kind, Hypothesis]:
        # A sudden upward force is far more often the table than a lighter tool.
        lightest = math.inf if age > 1.0 else 1.3 * max(self._known[0], 0) + self._least_force / 9.81
        return self._evidence.best_of_each(lightest, 1 + self._known[1:])

    def _is_refuted(self, one: Hypothesis, all_three: dict[Kind, Hypothesis], age: float) -> bool:
        """By the course of a blow, if it is in the race with a collision."""
        if one.kind == "collision" or self._hardest < BLOW or self.explanation or age > 2 * _UNDECIDED_SECONDS:
            return False
        if one.score < all_three["collision"].score - self._evidence.charge:
            return False
        return not one.fits_the_course(list(self.rows)[-_TREND_BLOCKS:])

    def _is_felt(self, collision: Hypothesis, grasp_force: float) -> bool:
        """Fingers that close on an object drag it to their middle, which is a light, brief tug."""
        if self._at_work:
            self._forces.append(math.hypot(*self.contact.force))
            hard = min(self._forces) > grasp_force or self.contact.peak > _SURELY_NO_GRASP * grasp_force
            long_enough = self._above_noise > (_BRIEF_SECONDS if hard else _GRASP_SECONDS)
        else:
            long_enough = self._hardest > BLOW or (self._above_noise > _GRASP_SECONDS and collision.score > 0)
        return long_enough and self.contact.peak > self._least_force

    def _change(self, best: Hypothesis, rival: Kind | None) -> Explanation | None:
        index = int(np.abs(best.size).argmax())
        if best.score < 0 or best.share < _EXPLAINS or abs(best.size[index]) < self._least[index]:
            return None
        known = float(self._known[best.size != 0].mean())
        size = best.size.item(index) + known
        place = None if best.place < 0 else best.place
        return Explanation(best.kind, place, size if abs(size) > _GONE * abs(known) else 0.0, self.onset, rival)

    def _follow(self, left: Unexplained, stands_out: float, change: Hypothesis) -> None:
        """Whether it is still there. At rest a change may fit either way, and then nothing is learned."""
        raw = left.row.raw
        odds = left.odds(change.size[0] * left.row.per_load[0] + change.size[1:] * left.row.friction).item(0)
        if self.is_collision or change.score < 0:
            self._within_noise = 0.0 if stands_out > SIGMAS else self._within_noise + raw.span
        elif odds > _TELLING_ODDS:
            self._within_noise = 0.0
        elif odds < -_TELLING_ODDS:
            self._within_noise += raw.span
        if self.is_collision:
            patience = _RELEASED_SECONDS if self.contact.released else 2 * _QUIET_SECONDS
        else:
            patience = _QUIET_SECONDS if self.explanation or self._above_noise else 4 * _QUIET_SECONDS
        self.over = self._within_noise > patience

    def _was_a_touch(self) -> bool:
        """A load or a drag that comes and goes within a moment, or a blow that looked like one."""
        if self.explanation is None:
            felt = self._hardest > BLOW and not self._at_work
        else:
            felt = self._hardest > SIGMAS and self.explanation.size != 0
        return felt and self.contact.peak > self._least_force


def _worse(hypothesis: Hypothesis) -> float:
    return -hypothesis.score
