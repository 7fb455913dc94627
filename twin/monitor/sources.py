"""Where messages come from: a live robot, or a log."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from twindeck.comms.address import Address
from twindeck.comms.messages import Asset, Description, Received, Sample
from twindeck.comms.plain import PlainStream
from twindeck.comms.subscription import Stream, Subscription
from twindeck.twin.errors import InputError
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.recording import MAGIC, Recording, collect
from twindeck.twin.monitor.choices import Choices
from twindeck.twin.monitor.matching import built_in_models, described, names_for
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.storage import key_ring


class LiveSource:
    def __init__(self, address: Address, choices: Choices) -> None:
        self._chosen = _load(choices)
        self.stream: Stream = (
            PlainStream(address) if address.plain else Subscription(address, key_ring().credentials(address))
        )

    def receive(self, timeout: float) -> list[Received]:
        received: list[Received] = []
        for message in self.stream.receive(timeout):
            received += _described(message, *self._chosen, {}) if isinstance(message, Description) else [message]
        return received


class LogSource:
    """Iterating gives the messages that a live robot would have sent."""

    def __init__(self, path: Path, choices: Choices) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path
        self._given, self._calibration = _load(choices)
        self._rows = 0
        self._log: Recording | JointLog
        if _is_recording(path):
            self._log = Recording(path)
        else:
            from twindeck.twin.importers.opening import import_log  # the table library is slow to load

            self._log = import_log(path, self._given.built_in if self._given else "", choices.map)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._log.warnings

    @property
    def is_recording(self) -> bool:
        return isinstance(self._log, Recording)

    @property
    def progress(self) -> float:
        return self._log.progress if isinstance(self._log, Recording) else self._rows / len(self._log.time)

    def __iter__(self) -> Iterator[Received]:
        log = self._log
        if isinstance(log, Recording):
            for message in log:
                if isinstance(message, Description):
                    yield from _described(message, self._given, self._calibration, {})
                else:
                    yield message
            return
        model, self._rows = self._given or (Model.load(log.robot) if log.robot else None), 0
        description = Description(secrets.token_hex(8), self.path.resolve().name[:200], log.joints)
        yield from _described(description, model, self._calibration, log.aliases)
        for message in log.messages():
            self._rows += isinstance(message, Sample)
            yield message

    def header(self) -> tuple[Description, dict[str, bytes]]:
        """The first description, and the assets that it names."""
        assets = {}
        for message in self:
            if isinstance(message, Asset):
                assets[message.hash] = message.data
            elif isinstance(message, Description):
                return message, assets
        raise InputError(f"{self.path} does not describe a robot")

    def model(self) -> Model:
        description, assets = self.header()
        if description.model not in assets:
            fitting = " or ".join(model.built_in for model in built_in_models(description.joints))
            advice = f"add --robot {fitting}" if fitting else "name its MJCF or URDF file with --robot"
            raise InputError(f"{self.path} does not say which robot it is from: {advice}")
        return Model.described(description, assets)

    def table(self) -> JointLog:
        """With ``robot``, the joints have the model's names and come in its order. Otherwise they are the log's own."""
        log = replace(collect(self._log), warnings=self.warnings) if isinstance(self._log, Recording) else self._log
        return log if self._given is None else _arranged(log, self._given)

    def table_for(self, model: Model) -> JointLog:
        """Exactly the model's joints, in its order."""
        return _arranged(self.table(), model).select(model.arm.joints)


def _load(choices: Choices) -> tuple[Model | None, Calibration | None]:
    model = Model.load(choices.robot) if choices.robot else None
    return model, Calibration.read(choices.calibration) if choices.calibration else None


def _described(
    description: Description, model: Model | None, calibration: Calibration | None, aliases: Mapping[str, str]
) -> list[Received]:
    *assets, last = described(description, model, aliases)
    if calibration is None or not isinstance(last, Description):
        return [*assets, last]
    asset = Asset(calibration.hash, calibration.to_bytes())
    return [*assets, asset, msgspec.structs.replace(last, calibration=asset.hash)]


def _arranged(log: JointLog, model: Model) -> JointLog:
    names = names_for(model.arm, log.joints, log.aliases)
    order = [name for name in model.arm.joints if name in names] + [
        name for name in names if name not in model.arm.joints
    ]
    return replace(log, joints=names).select(order)


def _is_recording(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
