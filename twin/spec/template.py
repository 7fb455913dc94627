"""The cell file that a newcomer starts from."""

import json
from collections.abc import Sequence
from pathlib import Path

from twindeck.resources import ROOT
from twindeck.twin.errors import InputError, listed
from twindeck.twin.spec.cell import Cell

_OPTIONS = {
    "ur": """\
host = "127.0.0.1"   # the controller's address
arm = {arm}   # ur5e or ur10e; for another, give six figures as nm_per_amp""",
    "ros2": """\
topic = "/joint_states"
# commands = "/joint_commands"   # a JointState with what your program commands; the twin follows it
# stopped = "/protective_stop"   # a Bool that is true during a stop
# With Universal Robots' ROS 2 driver, give these two in its place.
# running = "/io_and_status_controller/robot_program_running"
# safety_mode = "/io_and_status_controller/safety_mode"
# For motion: /NAME/commands or /NAME/joint_trajectory, and its joints in order.
# controller = "/forward_position_controller/commands"
# joints = {joints}""",
    "lerobot": 'port = "/dev/ttyACM0"\nid = "my_arm"   # as given to lerobot-calibrate',
    "zmq": 'address = "tcp://127.0.0.1:5555"   # it publishes there, and takes targets on the next port',
}
_USUAL = {"ur5e": "ur", "ur10e": "ur", "so101": "lerobot"}


def cell_text(cell: Cell, built_in: str, joints: Sequence[str], driver: str, folder: Path) -> str:
    """A model in the cell file's ``folder`` is named from there, so that the two can be moved together."""
    model = Path(cell.robot.model)
    folder = folder.resolve()
    if model.is_relative_to(folder):
        model = model.relative_to(folder)
    driver = driver or _USUAL.get(built_in, "ros2")
    if driver not in _OPTIONS:
        raise InputError(f"there is no driver {driver!r}; the drivers are {listed(_OPTIONS)}")
    values = {
        "name": cell.name,
        "model": built_in or model.as_posix(),
        "driver": driver,
        "joints": joints,
        "joint": joints[0],
        "arm": built_in if driver == _USUAL.get(built_in) == "ur" else "",
    }
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    quoted["rate"] = "50" if driver == "lerobot" else "125"
    quoted["model"] += "".join(
        f"\narguments.{json.dumps(name)} = {json.dumps(value, ensure_ascii=False)}"
        for name, value in (cell.robot.arguments or {}).items()
    )
    template = (ROOT / "cells" / "template.txt").read_text(encoding="utf-8")
    if cell.task is not None and cell.task.base is not None:
        template += (ROOT / "cells" / "template_walker.txt").read_text(encoding="utf-8")
    return template.format(options=_OPTIONS[driver].format(**quoted), **quoted)
