"""What is kept of each run of reinforcement learning: its learning curve, and until it ends, enough to resume it."""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from filelock import FileLock, Timeout
from msgspec import Meta, Struct

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import InputError, listed
from twindeck.twin.gate.reward_check import RewardGaming
from twindeck.twin.storage import home, replacing

Method = Literal["ppo", "sac"]
_ID = r"\A[0-9a-f]{8}\Z"
_RECORD = "run.json"
_MOST_POINTS = 1000
_MOST_FINISHED = 50


class CurvePoint(Struct, frozen=True, array_like=True):
    """Of the latest training episodes, which have noisy actions and the curriculum's harder worlds."""

    steps: int
    reward: float  # of an episode
    success: float


class MeasuredSuccess(Struct, frozen=True):
    """Success in the calibrated twin, with no noise in the actions. The one at step 0 is the parent's."""

    steps: int
    nominal: float
    cases: float | None  # None if there are none
    others: float | None  # in the gate's other scenarios
    met: bool = False  # whether there was nothing left to learn

    @property
    def score(self) -> float:
        return self.nominal + (self.cases or 0) + (self.others or 0)


class TrainingRun(Struct, kw_only=True):
    format: Literal[1] = 1
    id: Annotated[str, Meta(pattern=_ID)]
    began: float  # Unix time
    method: Method
    cell: str
    parent: PolicyInfo
    cases: tuple[str, ...]
    name: str  # of the version to come; the next free one if empty
    seed: int
    minutes: Annotated[float, Meta(gt=0)]
    seconds: float = 0.0  # that it has run for
    steps: int = 0
    curve: list[CurvePoint] = []
    measurements: list[MeasuredSuccess] = []
    gaming: RewardGaming | None = None  # at the latest measurement
    result: PolicyInfo | None = None

    @property
    def folder(self) -> Path:
        return runs_folder() / self.id

    @property
    def best(self) -> MeasuredSuccess | None:
        """Of the learner's own. A tie goes to the later."""
        return max(reversed(self.measurements[1:]), key=lambda each: (each.met, each.score), default=None)

    @property
    def has_learnt(self) -> bool:
        """Once may be luck, so it goes on: until the next measurement agrees, or two have brought nothing better."""
        met = [each.met for each in self.measurements[1:]]
        return met[-2:] == [True, True] or met[-3:] == [True, False, False]

    @property
    def running(self) -> bool:
        with suppress(Timeout), FileLock(self.folder / "lock", timeout=0):
            return False
        return True

    @property
    def standing(self) -> Phrase:
        if self.result is not None:
            return phrase("made %1", self.result.name)
        spent = f"{self.seconds / 60:.1f}", f"{self.minutes:g}"
        if self.running:
            return phrase("running, %1 of at most %2 minutes", *spent)
        return phrase("can be resumed, after %1 of %2 minutes", *spent)

    def add(self, point: CurvePoint) -> None:
        self.curve = [*(self.curve if len(self.curve) < _MOST_POINTS else self.curve[::2]), point]

    def save(self) -> None:
        with replacing(self.folder / _RECORD) as draft:
            draft.write_bytes(msgspec.json.encode(self))

    def finish(self, result: PolicyInfo) -> None:
        """Only its record stays, and only those of the newest runs."""
        self.result = result
        self.save()
        for path in self.folder.iterdir():
            if path.name not in (_RECORD, "lock"):
                path.unlink()
        for each in [each for each in training_runs() if each.result][_MOST_FINISHED:]:
            shutil.rmtree(each.folder, ignore_errors=True)

    def discard(self) -> None:
        with self.held():
            shutil.rmtree(self.folder)

    @contextmanager
    def held(self) -> Iterator[None]:
        """By one process at a time."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / "lock").acquire(timeout=1)
        except Timeout as error:
            raise InputError(f"the run {self.id} is running already") from error
        with lock:
            yield


def runs_folder() -> Path:
    return home() / "training"


def new_run(
    method: Method, cell: str, parent: PolicyInfo, cases: tuple[str, ...], name: str, seed: int, minutes: float
) -> TrainingRun:
    return TrainingRun(
        id=secrets.token_hex(4),
        began=time.time(),
        method=method,
        cell=cell,
        parent=parent,
        cases=cases,
        name=name,
        seed=seed,
        minutes=minutes,
    )


def training_runs() -> list[TrainingRun]:
    """Those that can be read, with the newest first."""
    found = []
    for path in runs_folder().glob(f"*/{_RECORD}"):
        with suppress(InputError, OSError):
            found.append(_read(path))
    return sorted(found, key=lambda each: -each.began)


def find_run(text: str) -> TrainingRun:
    """By its id or the name that it was given, or ``last`` for the newest that has not ended."""
    wanted = text.strip().lower()
    if re.match(_ID, wanted) and (path := runs_folder() / wanted / _RECORD).exists():
        return _read(path)
    unfinished = [each for each in training_runs() if each.result is None]
    for each in unfinished:
        if wanted in ("last", each.name.lower()):
            return each
    raise InputError(
        f"there is no run {text!r}; those that can be resumed are {listed(each.id for each in unfinished)}"
    )


def _read(path: Path) -> TrainingRun:
    try:
        run = msgspec.json.decode(path.read_bytes(), type=TrainingRun)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if run.id != path.parent.name:
        raise InputError(f"{path} is the record of another run, {run.id}")
    return run
