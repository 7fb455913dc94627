"""The calibrations that were sent to a robot, so that each can be taken back."""

from twindeck.comms.events import Code
from twindeck.twin.agent.exceptions import Refusal
from twindeck.twin.agent.journal import Journal
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration

_REMEMBERED = 50


class CalibrationHistory:
    """``model`` has the newest of ``hashes``, or the cell file's own calibration while there are none."""

    def __init__(self, own: Model, journal: Journal) -> None:
        self._own, self._journal = own, journal
        self.hashes = journal.memory.calibrations if journal.memory else ()
        self.model = self._recalled(self.hashes)

    def add(self, data: bytes) -> None:
        calibration = Calibration.from_bytes(data, "the file")
        model = self._own.using(calibration)
        self._journal.keep(calibration.hash, calibration.to_bytes())
        self.model = model
        self.hashes = (*self.hashes, calibration.hash)[-_REMEMBERED:]

    def revert(self) -> None:
        if not self.hashes:
            raise Refusal(Code.NO_EARLIER_CALIBRATION())
        self.model = self._recalled(self.hashes[:-1])
        self.hashes = self.hashes[:-1]

    def _recalled(self, hashes: tuple[str, ...]) -> Model:
        if not hashes:
            return self._own
        return self._own.using(Calibration.from_bytes(self._journal.kept(hashes[-1]), "the kept calibration"))
