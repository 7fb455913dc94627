"""Tells a recording from a bag, a table or a dataset, and opens it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from twindeck.comms.messages import Description
from twindeck.twin.errors import InputError
from twindeck.twin.importers.stage import SettledLog
from twindeck.twin.logs.joint_log import LoadedLog, Log, LogInUnits
from twindeck.twin.logs.parts import parts_of
from twindeck.twin.logs.recording import Recording
from twindeck.twin.meaning.map_file import Map
from twindeck.twin.meaning.names import built_in_for
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.loading import from_json

if TYPE_CHECKING:
    from twindeck.twin.importers.bag import Bag


def open_log(path: Path, plan: Map, given: Model | None, *, hurried: bool) -> Log:
    """A recording as it is, and anything else behind the stage that settles what it means."""
    settled = partial(SettledLog, path=path, given=given, hurried=hurried)
    if parts_of(path):
        return _recorded(Recording(path), plan, given, settled)
    from twindeck.twin.importers.bag import Bag, bag_files, is_bag_file

    folder = path.parent if path.name.lower() == "metadata.yaml" else path
    files = bag_files(folder) if folder.is_dir() else list(filter(is_bag_file, [path]))
    if files:
        _refuse_columns(path, plan)
        bag = Bag(folder, files)
        own_model = cache(partial(_described_model, bag, files[0].parent))
        with suppress(InputError):  # the stage tells of a description that cannot be used
            model = given or (own_model() if bag.senses_base and not plan.robot else None)
            bag.arm = model.arm if model else None
        return settled(bag, plan=plan, own_model=own_model, cameras=bag.cameras)
    from twindeck.twin.importers.formats import import_log, map_for  # the table library is slow to load

    plan = map_for(path, plan)
    return settled(LoadedLog(import_log(path, plan)), plan=plan)


def _described_model(bag: "Bag", folder: Path) -> Model | None:
    """A URDF seldom says that its base moves. One that stands on legs or wheels, beside an IMU or odometry, does."""
    if not (text := bag.robot_description):
        return None
    if bag.senses_base:
        with suppress(InputError):
            model = Model.from_urdf(text, folder, floating=True)
            if len(Feet(model.arm).names) > 1:
                return model
    return Model.from_urdf(text, folder)


def _recorded(recording: Recording, plan: Map, given: Model | None, settled: Callable[..., SettledLog]) -> Log:
    """One that was made without a model has not been checked against any, so it goes through the stage."""
    description = next((each for each in recording if isinstance(each, Description)), None)
    plan = plan.for_export(description.joints if description else ())
    if description is None or description.model:
        if description and (given or Path(from_json(description.cell).robot.model).stem == plan.robot):
            plan = replace(plan, robot="")
        if plan.on_reading:
            raise InputError(
                f"{recording.path} is a recording in SI units, so the map's {plan.on_reading[0]} cannot apply"
            )
        return recording
    _refuse_columns(recording.path, plan)
    if not (description.units or plan.on_reading or given or built_in_for(description.joints)):
        return recording
    log = settled(LogInUnits(recording, description.units), plan=plan, cameras=recording.cameras)
    next(log.pieces())
    is_as_recorded = not (description.units or plan.on_reading) and log.warnings == recording.warnings
    return recording if is_as_recorded else log


def _refuse_columns(path: Path, plan: Map) -> None:
    if plan.time or plan.decimal:
        raise InputError(f"{path} is not a table, which a map of columns or decimals is for")
