"""Policies that are sent to the robot: received in pieces, then checked, loaded and stored off the control loop."""

import hashlib
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import MOST_SCENARIOS, Deploy, Upload
from twindeck.twin.agent.exceptions import Refusal, refusal_for
from twindeck.twin.agent.gate_check import PassTerms, RobotScenarios, camera_settings, settings_of, success_floor
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.versions import Version, Versions
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import MAX_BUNDLE_BYTES, Bundle
from twindeck.twin.policy.fit import check_fit
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.spec.cell import Camera, Task
from twindeck.twin.world.default_scenarios import default_scenarios, gate_scenarios, visual_scenarios
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import library

KEPT = 8
"""Of those that were sent. The active one and the one before it always stay."""
LARGE_BYTES = 16 * 1024 * 1024
"""The libraries that load a graph keep other threads waiting, for about 0.4 ms a megabyte at a time."""


@dataclass
class _PartialUpload:
    sender: str
    pieces: list[bytes] = field(default_factory=list)
    size: int = 0


class PolicyLoader:
    def __init__(
        self,
        journal: Journal,
        own: Sequence[Bundle],
        arm: Arm,
        task: Task | None,
        cameras: Sequence[Camera] = (),
        *,
        threaded: bool,
    ) -> None:
        """``own`` are those in the cell file."""
        self.loading = ""
        self.scenarios = journal.memory.scenarios if journal.memory else ()
        """The names of those that consoles have shown the robot."""
        self._stored = RobotScenarios(threaded=threaded)
        self._journal, self._arm, self._threaded = journal, arm, threaded
        self._own, self._task = list(own), task
        self._cameras = cameras
        self._visual: list[Scenario] = []
        for bundle in own if task else ():  # a cell that is only watched may list any
            check_fit(bundle, arm, task, cameras)
        taken = {bundle.manifest.name for bundle in own}
        recalled = (Bundle(journal.kept(name)) for name in (journal.memory.policies if journal.memory else ()))
        self._sent = [bundle for bundle in recalled if bundle.manifest.name not in taken]
        self._upload = _PartialUpload("")
        self._loaded: Future[Bundle] = Future()
        self._large: list[Future[Bundle]] = []

    @property
    def bundles(self) -> list[Bundle]:
        return self._own + self._sent

    @property
    def hashes(self) -> tuple[str, ...]:
        return tuple(bundle.hash for bundle in self._sent)

    @property
    def holds_up_control(self) -> bool:
        """Whether a large bundle is being loaded, even if nobody is waiting for it any more."""
        return not all(each.done() for each in self._large)

    def check_gate(self, order: Deploy, active: Version, model: Model, known: Version | None = None) -> None:
        """Raises unless the order has a pass that holds here, or a reason.

        The robot remembers each scenario that a console has shown it, so that no other console's gate can leave it
        out. It forgets one only at an override whose pass lacks nothing else.

        Whether a version takes pictures shows at once if it is ``known``, and else when it has been loaded.
        """
        ran = order.gate.scenarios if order.gate else {}
        told = set(order.scenarios) - {each.name for each in default_scenarios(model)}
        self.scenarios = (*self.scenarios, *sorted(told.difference(self.scenarios)))[:MOST_SCENARIOS]
        objection = self._objection(order, active, model)
        lacking = [name for name in self.scenarios if name not in ran]
        if order.reason.strip():
            if not objection:
                self.scenarios = tuple(name for name in self.scenarios if name in ran)
        elif objection:
            raise Refusal(Code.GATE_NEEDED(objection))
        elif lacking:
            raise Refusal(Code.PASS_LACKS_SCENARIOS(order.version, listed(lacking, 6)))
        self._visual = visual_scenarios(model)
        if known is not None:
            self._check_visual(order, known.manifest)

    def receive(self, sender: str, piece: Upload, *, resting: bool = False) -> Event | None:
        """Returns the refusal, if any."""
        if not piece.offset:
            self._upload = _PartialUpload(sender)
        upload = self._upload
        if (sender, piece.offset) != (upload.sender, upload.size):
            return Code.PIECE_MISSING()
        if upload.size + len(piece.data) > MAX_BUNDLE_BYTES:
            return Code.BUNDLE_TOO_LARGE()
        if upload.size + len(piece.data) > LARGE_BYTES and not resting:
            return Code.LARGE_NEEDS_REST()
        upload.pieces.append(piece.data)
        upload.size += len(piece.data)
        return None

    def load(self, sender: str, order: Deploy, *, resting: bool = False) -> None:
        if sender != self._upload.sender or not self._upload.size:
            raise Refusal(Code.BUNDLE_NOT_SENT(order.version))
        if any(bundle.manifest.name == order.version for bundle in self.bundles):
            raise Refusal(Code.NAME_TAKEN(order.version))
        is_large = self._upload.size > LARGE_BYTES
        if is_large and not resting:
            raise Refusal(Code.LARGE_NEEDS_REST())
        pieces = self._upload.pieces
        self._upload = _PartialUpload(sender)
        self.loading = order.version
        self._loaded = Future()
        self._large = [each for each in self._large if not each.done()]
        if is_large:
            self._large.append(self._loaded)
        loader = threading.Thread(
            target=self._load, args=(pieces, order, self._loaded), name="policy loader", daemon=True
        )
        if self._threaded:
            loader.start()
        else:
            loader.run()

    def cancel(self) -> None:
        self.loading = ""

    def finish(self, versions: Versions) -> bool:
        """Whether the version is now among ``versions``. Raises if it was refused."""
        if not self._loaded.done():
            return False
        self.loading = ""
        self._sent.append(bundle := self._loaded.result())
        spare = [
            each for each in self._sent[:-1] if each.manifest.name not in (*versions.history[-2:], versions.pending)
        ]
        for old in spare[: max(len(self._sent) - KEPT, 0)]:
            self._sent.remove(old)
            versions.remove(old.manifest.name)
        versions.add(bundle)
        return True

    def _check_visual(self, order: Deploy, manifest: Manifest) -> None:
        if order.gate is None or order.reason.strip() or not manifest.cameras:
            return
        for what, digest in camera_settings(self._cameras, manifest).items():
            if order.gate.settings.get(what) != digest:
                raise Refusal(Code.GATE_NEEDED(Code.PASS_OTHER_SETTINGS(order.version, Phrase(what))))
        if lacking := [each.name for each in self._visual if order.gate.scenarios.get(each.name) != each.hash]:
            raise Refusal(Code.GATE_NEEDED(Code.PASS_OLD_SCENARIOS(order.version, listed(lacking, 6))))

    def _objection(self, order: Deploy, active: Version, model: Model) -> Event | None:
        hashes = {bundle.manifest.name: bundle.hash for bundle in self.bundles}
        candidate = order.hash or hashes.get(order.version) or hashes.get(order.version.lower(), "")
        model_hash, calibration, *_ = *model.assets, ""
        try:
            own = gate_scenarios(model, library(model.cell.name, model_hash, self._stored.current()))
        except InputError as error:
            return refusal_for(error)
        terms = PassTerms(
            PolicyInfo(order.version, candidate),
            PolicyInfo(active.manifest.name, active.hash),
            model_hash,
            settings_of(model.cell, calibration),
            success_floor(model),
            [*((each.name, each.hash) for each in own), *order.scenarios.items()],
        )
        return terms.objection(order.gate)

    def _load(self, pieces: list[bytes], order: Deploy, loaded: Future[Bundle]) -> None:
        try:
            if hashlib.sha256(data := b"".join(pieces)).hexdigest() != order.hash:
                raise Refusal(Code.BUNDLE_DAMAGED())
            bundle = Bundle(data, order.version)
            if bundle.manifest.name != order.version:
                raise Refusal(Code.BUNDLE_MISNAMED(bundle.manifest.name))
            check_fit(bundle, self._arm, self._task, self._cameras)
            self._check_visual(order, bundle.manifest)
            self._journal.keep(bundle.hash, data)
            loaded.set_result(bundle)
        except (InputError, OSError) as error:
            loaded.set_exception(Refusal(refusal_for(error)))
