import shutil

import pytest
from rosbags.typesys import Stores

from twindeck.twin.errors import InputError
from twindeck.twin.importers.bag import Bag, bag_files

URDF = '<robot name="long">' + "<!-- more than a scan unpacks -->" * 3000 + "</robot>"


def split(bags, folder, names, storage="MCAP", compression=None):
    """A second in each part, in the order of the names. The position counts the samples."""
    folder.mkdir(exist_ok=True)
    for part, name in enumerate(names):
        bags.messages = []
        for index in range(10 * part, 10 * part + 10):
            bags.state(index / 10, "a", [index / 1000])
        path = bags.write(storage, compression, name=f"part{part}")
        shutil.move(path if path.is_file() else next(path.glob("part*")), folder / name)
    return folder


@pytest.mark.parametrize(
    ("names", "storage", "compression"),
    [
        ([f"{part}_run_2026_03_01-09_59_{part:02d}.mcap" for part in range(12)], "MCAP", None),
        ([f"{part}_7_run_2026_03_01-09_59_{part:02d}.db3" for part in range(2)], "SQLITE3", None),
        (["run_2.mcap", "run_0.mcap", "run_1.mcap"], "MCAP", None),
        (["run_1.db3.zstd", "run_2.db3.zstd", "run_0.db3.zstd"], "SQLITE3", "FILE"),
        (["run_2019-01-02-03-04-05_0.bag", "run_2019-01-02-03-04-06_1.bag"], "", None),
        (["run_1.bag", "run_0.bag"], "", None),
    ],
)
def test_parts_are_one_log_in_time_order(bags, read_log, tmp_path, names, storage, compression):
    bags.use(Stores.ROS2_HUMBLE if storage else Stores.ROS1_NOETIC)
    log = read_log(split(bags, tmp_path / "split", names, storage, compression))
    assert log.values["position"][:, 0] == pytest.approx(log.time / 100) and len(log.time) == 10 * len(names)
    assert log.warnings == ()


def test_parts_of_any_name_are_one_log_if_the_metadata_lists_them(bags, read_log, tmp_path):
    folder = split(bags, tmp_path / "split", ["morning.mcap", "after noon.mcap"])
    (folder / "metadata.yaml").write_text("relative_file_paths:\n  - morning.mcap\n  - after noon.mcap\n")
    assert read_log(folder).values["position"][-1, 0] == 0.019


@pytest.mark.parametrize(
    "names",
    [
        ["0_run_2026_03_01-09_59_00.mcap", "1_run_2026_03_01-09_59_01.mcap", "0_run_2026_03_02-11_00_00.mcap"],
        ["0_left_2026_03_01-09_59_00.mcap", "1_right_2026_03_01-09_59_01.mcap"],
        ["rosbag2_2026_03_01-09_59_00_0.mcap", "rosbag2_2026_03_02-11_00_00_1.mcap"],
        ["2019-01-02-03-04-05.mcap", "2019-01-02-03-04-06.mcap"],
    ],
)
def test_different_logs_in_a_folder_are_told_apart(bags, read_log, tmp_path, names):
    with pytest.raises(InputError, match=f"more than one log.*{names[-1]}"):
        read_log(split(bags, tmp_path / "split", names))


def test_parts_that_overlap_keep_the_order_of_their_numbers(bags, read_log, tmp_path):
    (folder := tmp_path / "split").mkdir()
    for part, first in enumerate((20, 0)):
        bags.messages = []
        for index in range(first, first + 100):
            bags.state(index / 10, "a", [part / 100 + 0.1])
        shutil.move(next(bags.write(name=f"part{part}").glob("*.mcap")), folder / f"sim_{part}.mcap")
    assert read_log(folder).values["position"][[0, -1], 0] == pytest.approx([0.1, 0.11])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", None), ("SQLITE3", None), ("SQLITE3", "MESSAGE"), ("MCAP", "FILE"), ("", None)],
)
def test_the_robots_description_is_found_in_any_namespace_also_if_the_bag_is_cut_off(bags, storage, compression):
    bags.use(Stores.ROS2_HUMBLE if storage else Stores.ROS1_NOETIC)
    for index in range(9000 if compression is None else 10):
        bags.state(index / 100, "a", [0.0])
    bags.add(0, "/robot_description_semantic", bags.make("std_msgs/msg/String", "<srdf/>"))

    def description(path):
        return Bag(path, bag_files(path) if path.is_dir() else [path]).robot_description

    bags.add(0.01, "/cell/arm/robot_description", bags.make("std_msgs/msg/String", URDF))
    path = bags.write(storage, compression)
    assert description(path) == URDF
    if compression is None:
        file = next(path.glob("bag*")) if storage else path
        file.write_bytes(file.read_bytes()[:-5000])
        assert description(path) == URDF
    bags.messages = bags.messages[-3:-1]
    assert description(bags.write(storage, compression, name="without")) == ""
