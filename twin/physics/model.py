"""A cell with its compiled arm, calibrated if there is a calibration."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace

from twindeck.comms.messages import Description
from twindeck.resources import BUILT_IN
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.assembly import assemble
from twindeck.twin.physics.base_dynamics import gait_horizon
from twindeck.twin.physics.calibrated import calibrated
from twindeck.twin.physics.keyframes import completed_task
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.optics import stated_geometries
from twindeck.twin.physics.servo import Drive
from twindeck.twin.spec.calibration import BaseModel, Calibration, EffortModel, Healthy, LimbCalibration
from twindeck.twin.spec.calibration_residual import LearnedResidual
from twindeck.twin.spec.camera_geometry import CameraGeometry
from twindeck.twin.spec.cell import Cell, Fidelity, Robot
from twindeck.twin.spec.loading import file_of, from_json, load_cell, to_json
from twindeck.twin.spec.validation import naming_lines


@dataclass(frozen=True)
class Model:
    cell: Cell
    stock: Arm
    """As the model's files have it. This is what travels on the wire, beside the calibration."""
    arm: Arm
    calibration: Calibration | None = None

    @classmethod
    def load(cls, robot: str | Path) -> "Model":
        cell = load_cell(robot)
        with naming_lines(file_of(robot)):
            arm = Arm(assemble(cell.robot, cell.task, textured=bool(cell.cameras)))
            stated_geometries(cell.cameras, arm.mjcf)  # a wrong name is refused now
            cell = replace(cell, task=completed_task(cell, arm))
            if arm.walks and cell.fidelity.horizon == Fidelity().horizon:
                cell = replace(cell, fidelity=replace(cell.fidelity, horizon=gait_horizon(arm)))
        return cls(cell, arm, arm).using(Calibration.read(Path(cell.calibration)) if cell.calibration else None)

    @classmethod
    def from_urdf(cls, text: str, folder: Path, *, floating: bool = False) -> "Model":
        """From a log's own description. That may open no files but meshes, in ``folder`` or in ROS's packages."""
        from twindeck.twin.physics.model_files import described_spec

        robot = Robot("the robot's description", floating=floating or UNSET)
        arm = Arm(assemble(robot, opener=lambda: described_spec(text, folder)))
        name = arm.model.names.partition(b"\0")[0].decode(errors="replace")
        return cls(Cell(2, name[:100], robot), arm, arm)

    @classmethod
    def described(cls, description: Description, assets: Mapping[str, bytes]) -> "Model":
        if any(name not in assets for name in (description.model, description.calibration) if name):
            raise InputError("the robot's model or its calibration is missing or damaged")
        arm = Arm(assets[description.model].decode(errors="replace"))
        named = description.calibration
        calibration = Calibration.from_bytes(assets[named], "the robot's calibration") if named else None
        return cls(from_json(description.cell), arm, arm).using(calibration)

    def using(self, calibration: Calibration | None) -> "Model":
        arm = calibrated(self.stock, calibration) if calibration else self.stock
        return Model(self.cell, self.stock, arm, calibration)

    @property
    def assets(self) -> dict[str, bytes]:
        """The model's text, then the calibration if there is one, each under its hash."""
        files = [self.stock.mjcf.encode()]
        if self.calibration:
            files.append(self.calibration.to_bytes())
        return {hashlib.sha256(data).hexdigest(): data for data in files}

    def describe(self, description: Description) -> Description:
        hashes = list(self.assets)
        model = hashes[0]
        calibration = hashes[1] if self.calibration else ""
        return replace(description, cell=to_json(self.cell), model=model, calibration=calibration)

    @cached_property
    def cameras(self) -> dict[str, CameraGeometry]:
        """Those whose pose is known: from the calibration, or else from the cell file. Each has the cell's size."""
        found = stated_geometries(self.cell.cameras, self.stock.mjcf)
        sizes = {each.name: each.size for each in self.cell.cameras}
        for each in (self.calibration and self.calibration.cameras) or ():
            found[each.name] = each.resized(sizes.get(each.name, each.size))
        return found

    def camera(self, name: str) -> CameraGeometry | None:
        """None for a real camera whose pose is not known."""
        names = dict.fromkeys([*(each.name for each in self.cell.cameras), *self.cameras])
        if name not in names:
            raise InputError(f"there is no camera {name!r}; the cameras are {listed(names)}")
        return self.cameras.get(name)

    @property
    def built_in(self) -> str:
        """The built-in arm that this is, or is made from."""
        path = Path(self.cell.robot.model)
        return path.stem if path.with_suffix(".toml") in BUILT_IN.values() else ""

    @property
    def efforts(self) -> EffortModel | None:
        return self.calibration.efforts if self.calibration else None

    @property
    def residual(self) -> LearnedResidual | None:
        return self.calibration.residual or None if self.calibration else None

    @property
    def healthy(self) -> Healthy:
        return self.calibration.healthy if self.calibration else Healthy()

    def learned(self, limb: Limb) -> LimbCalibration:
        """It is empty if the calibration has nothing on these joints."""
        joints = limb.names(self.arm)
        known = self.calibration.limbs if self.calibration else ()
        return next((each for each in known if each.joints == joints), LimbCalibration(joints))

    @property
    def drive(self) -> Drive:
        servos = self.calibration.servos if self.calibration else None
        lead = self.arm.servo_damping / self.arm.stiffness
        if servos is None:
            return Drive(self.cell.robot.delay, lead if self.cell.robot.feed_forward else None, 0 * lead, 0 * lead)
        return Drive(
            servos.delay, lead if servos.feed_forward else None, np.array(servos.backlash), np.array(servos.offset)
        )

    @property
    def base(self) -> BaseModel | None:
        return self.calibration.base or None if self.calibration else None

    @property
    def base_delay(self) -> float:
        """Of the commands to its legs or wheels."""
        return self.base.delay if self.base else self.drive.delay

    def following_lag_of(self, limb: Limb) -> float:
        """Seconds by which the slowest joint trails a steady command: the delay, and its damping over its stiffness."""
        arm = self.arm
        drive = self.drive
        damping = arm.model.dof_damping[arm.dofs]
        if drive.lead is None:
            damping = damping + arm.servo_damping
        return drive.delay + float((damping / arm.stiffness)[limb.joints].max())

    @property
    def limits(self) -> dict[str, float]:
        """Those in the cell file, and the learned ones where it sets none."""
        sources = [self.calibration.limits, self.cell.limits] if self.calibration else [self.cell.limits]
        return {name: limit for each in sources for name, limit in asdict(each).items() if limit}
