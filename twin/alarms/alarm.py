"""An alarm, from its onset to its clearing."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.diagnosis.finding import Cause

Priority = Literal["high", "medium", "low"]
PRIORITIES: tuple[Priority, ...] = ("high", "medium", "low")
OwnCause = Literal["storage", "console"]
Key = tuple[str, str | None]


class Consequence(Struct, frozen=True):
    time: float
    layer: str
    text: str
    phrase: Phrase | None = None  # what ``text`` was made from
    term: str = ""  # of the reward, if it is one's drift

    @property
    def words(self) -> Phrase:
        return self.phrase or Phrase(self.text)


class AlarmPhrases(Struct, frozen=True):
    """What the texts of the same names in an ``Alarm`` were made from."""

    what: Phrase
    advice: Phrase


class Antecedent(Struct, frozen=True):
    """What went before a fall, as its own alarm has it."""

    cause: Cause
    time: float
    estimate: float | None = None
    joint: str | None = None
    direction: tuple[float, float, float] | None = None


class Alarm(Struct, frozen=True, tag=True):
    """One occurrence. It is sent again, under the same ``number``, whenever it changes. Times are on the timeline."""

    number: int
    time: float  # the onset, which is earlier than the moment at which it was ``raised``
    raised: float
    cause: Cause | OwnCause
    priority: Priority
    layer: str  # the one in which the cause shows
    metric: str  # whose plot shows it best
    what: str = ""
    advice: str = ""
    joint: str | None = None
    estimate: float | None = None
    unit: str = ""
    rival: Cause | None = None
    consequences: tuple[Consequence, ...] = ()
    cleared: float | None = None
    phrases: AlarmPhrases | None = None
    group: str = ""  # of joints, on a robot that has several, where ``joint`` does not say it
    direction: tuple[float, float, float] | None = None  # of a push or an offset, in the world
    camera: str = ""  # in whose pictures it shows
    degrees: float | None = None  # by which that camera has turned
    spot: tuple[float, float] | None = None  # of something new, as shares of a fixed camera's picture
    changes: dict[str, Any] = {}  # the perturbations that give the twin's pictures this fault, as files spell them
    after: Antecedent | None = None
    term: str = ""  # of the reward, which has drifted from the twin's
    # The cell's monitor adds the rest.
    id: str = ""
    acknowledged_by: str = ""
    acknowledged_at: float | None = None
    robot_ids: tuple[str, ...] = ()  # under which the robot bars Run for it

    @property
    def key(self) -> Key:
        """Repeats have the same one."""
        return self.cause, self.joint or self.group or self.camera or self.term or None

    @property
    def is_open(self) -> bool:
        """Until it has both cleared and been acknowledged."""
        return self.cleared is None or not self.acknowledged_by

    @property
    def bars_running(self) -> bool:
        return self.priority == "high" and not self.acknowledged_by

    @property
    def of_the_robot(self) -> bool:
        """The others are about twindeck itself, and explain no incident."""
        return self.cause not in ("storage", "console")

    @property
    def headline(self) -> Phrase:
        """What happened, with neither its time nor the advice."""
        return self.phrases.what if self.phrases else Phrase(self.what)

    @property
    def size(self) -> float:
        """By which the worst of several occurrences of one cause is told."""
        if self.estimate is None:
            return 0.0
        if self.cause == "policy_regression":
            return 100 - self.estimate
        if self.cause in ("slippery_floor", "wheel_slip"):
            return 1 / (1 + self.estimate)
        return abs(self.estimate - 1 if self.cause in ("friction", "weak_motor") else self.estimate)

    def saying(self, what: Phrase, advice: Phrase) -> "Alarm":
        """With these words. As it is stored, the English of one without a cause runs on into its time, with a comma."""
        english = f"{what}," if self.cause == "unknown" else str(what)
        return replace(self, what=english, advice=str(advice), phrases=AlarmPhrases(what, advice))

    def active_at(self, time: float) -> bool:
        return self.raised <= time and (self.cleared is None or time < self.cleared)

    def words(self, clock: str) -> Phrase:
        """``clock`` is the onset as the reader tells time."""
        advice = self.phrases.advice if self.phrases else Phrase(self.advice)
        if self.cause in ("collision", "fall", "push", "missed_grasp", "console"):
            return phrase("%1 at %2. %3", self.headline, clock, advice)
        if self.cause == "unknown":
            return phrase("%1, since %2. %3", self.headline, clock, advice)
        return phrase("%1 since %2. %3", self.headline, clock, advice)

    def text(self, clock: str) -> str:
        return str(self.words(clock))

    def layers(self) -> list[tuple[str, float]]:
        """In the order in which they moved, each with its time."""
        moves = sorted([(self.time, self.layer), *((each.time, each.layer) for each in self.consequences)])
        first = {layer: time for time, layer in reversed(moves)}
        return sorted(first.items(), key=lambda each: each[1])


class Shelf(Struct, frozen=True, tag=True):
    """Silences an alarm and its repeats. It is sent again without ``until`` when it ends."""

    key: Key
    who: str
    time: float
    until: float | None
