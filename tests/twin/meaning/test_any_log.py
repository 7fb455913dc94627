"""A known motion in random formats, units, orders and spellings reads back right, or asks."""

import os

import numpy as np
import pytest
from made_up_logs import (
    JOINTS,
    NM_PER_AMP,
    by_joint,
    for_the_twin,
    motion,
    write_bag,
    write_dataset,
    write_hdf5,
    write_table,
)

from twindeck.twin.errors import NeedsMap

CASES = int(os.environ.get("TWINDECK_LOG_CASES", "120"))
UNITS = {
    "time": {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9},
    "position": {"rad": 1, "deg": 180 / np.pi},
    "velocity": {"rad/s": 1, "deg/s": 180 / np.pi, "rpm": 30 / np.pi},
    "effort": {"Nm": 1, "A": 1 / NM_PER_AMP, "reversed": -1, "zeros": 0, "mA": 1000 / NM_PER_AMP},
}
WORDS = {
    "position": ["q", "pos", "position", "angle", "qpos"],
    "velocity": ["qd", "vel", "velocity", "dq", "qvel"],
    "effort": ["tau", "torque", "effort"],
    "command": ["target", "cmd", "q_ref"],
}
FORMATS = ("table", "numbered", "named", "rtde", "flattened", "bag", "npz", "hdf5", "dataset")
WITHOUT_A_CUSTOM = ("numbered", "named", "npz", "hdf5", "dataset")


class Case:
    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.format = self.pick(FORMATS)
        self.rate = self.pick([10, 25, 50, 125, 250])
        # Where a format says SI, degrees that never leave the zero pose are beyond any check.
        small = self.format in WITHOUT_A_CUSTOM and random.random() < 0.15
        pose = np.zeros(6) if small else random.uniform(-1, 1, 6) * [3, 3, 2.2, 3, 3, 3]
        reach = 0.08 if small else self.pick([0, 0.1, 0.5, 0.8])
        self.truth = motion(pose, reach, self.rate, 4, self.pick([0, 0, 2]), load=self.pick([0, 0, 3]), seed=seed)
        self.units = {name: self.pick([next(iter(units))] * 2 + list(units)) for name, units in UNITS.items()}
        self.units["command"] = self.units["position"]
        self.stated = random.random() < 0.3
        self.time = (self.truth.time + self.pick([0, 512, 1.7e9])) * UNITS["time"][self.units["time"]]
        self.values = {
            name: (values * UNITS[name][self.units[name]]).round(self.pick([4, 6, 12]))
            for name, values in self.truth.values.items()
            if name == "position" or random.random() < 0.7
        }
        if random.random() < 0.4:
            self.values["command"] = self.values["position"].copy()
        self.order = random.permutation(6)
        spelling = self.pick(["{}", "{}", "ur_{}", "left/{}", "Arm 1 {}"])
        short = self.pick([False, True])
        self.names = [spelling.format(name.removesuffix("_joint") if short else name) for name in JOINTS]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def header(self, text, quantity):
        unit = self.units[quantity]
        return f"{text} ({unit})" if self.stated and unit not in ("reversed", "zeros", "mA") else text

    def write(self, folder):
        names = [self.names[each] for each in self.order]
        shuffled = {quantity: values[:, self.order] for quantity, values in self.values.items()}
        words = {quantity: self.pick(WORDS[quantity]) for quantity in self.values}
        if self.format == "bag":
            shuffled.pop("command", None)
            return write_bag(folder / "log.mcap", self.truth.time, shuffled, names)
        if self.format == "dataset":
            keys = {"position": self.pick(["observation.state", "state"]), "command": self.pick(["action", "actions"])}
            features = {keys.get(name, f"observation.{name}"): values for name, values in shuffled.items()}
            return write_dataset(folder / "set", self.rate, features, dict.fromkeys(features, names))
        if self.format in ("npz", "hdf5"):
            arrays = {words[quantity]: values for quantity, values in self.values.items()}
            arrays |= {self.pick(["t", "time", "timestamps"]): self.time} if self.random.random() < 0.7 else {}
            if self.format == "hdf5":
                return write_hdf5(folder / "log.h5", {f"obs/{key}": values for key, values in arrays.items()})
            np.savez(folder / "log.npz", **arrays)
            return folder / "log.npz"
        columns = self.columns(names, shuffled, words)
        columns = {key: columns[key] for key in self.random.permutation(list(columns))}
        spelt = self.pick([str, str, str.upper])
        path = folder / self.pick(["log.csv", "log.csv", "log.parquet"])
        return write_table(path, {spelt(key): each for key, each in columns.items()}, self.pick(",;\t"))

    def columns(self, names, shuffled, words):
        if self.format == "rtde":
            fields = {"position": "actual_q", "velocity": "actual_qd", "command": "target_q"}
            fields |= {"effort": "actual_current"} if self.units["effort"] in ("A", "zeros") else {}
            columns = {"timestamp": self.time}
            for quantity in fields.keys() & self.values.keys():
                columns |= by_joint(f"{fields[quantity]}_{{index}}", self.values[quantity])
            return dict(sorted(columns.items()))
        columns = {self.header("time", "time"): self.time}
        for quantity, word in words.items():
            if self.format == "numbered":
                columns |= by_joint(self.header(f"{word}_{{index}}", quantity), self.values[quantity])
                continue
            named = word if len(word) > 2 and "_" not in word else quantity
            pattern = {"table": f"{{name}}.{quantity}", "named": f"{{name}}_{named}", "flattened": f"{word}[{{index}}]"}
            columns |= by_joint(self.header(pattern[self.format], quantity), shuffled[quantity], names)
        if self.format == "flattened":
            columns |= {f"name[{index}]": [name] * len(self.time) for index, name in enumerate(names)}
        return columns

    def mistakes(self, log):
        """What is there must be right. Only what was never measured, or cannot be used, may be missing."""
        if len(log.time) != len(self.truth.time) or np.abs(log.time - self.truth.time).max() > 1e-4:
            yield "time"
            return
        truth = self.truth.values | {"command": self.truth.position}
        for quantity, values in log.values.items():
            error = np.abs(values - truth[quantity])
            if (error > {"effort": 0.02, "velocity": 2e-3}.get(quantity, 2e-4)).any():
                yield quantity
        if np.isnan(log.values["position"]).any():
            yield "missing positions"


def test_no_log_reads_wrong_and_most_read_without_a_question(tmp_path):
    wrong = {}
    asked = 0
    for seed in range(CASES):
        case = Case(seed)
        (folder := tmp_path / str(seed)).mkdir()
        try:
            if mistakes := list(case.mistakes(for_the_twin(case.write(folder)))):
                wrong[seed] = mistakes, case.format, case.units, list(case.values)
        except NeedsMap as question:
            assert "--map" in str(question)
            asked += 1
    print(f"{CASES} logs: {len(wrong)} read wrong, {asked} asked")
    assert not wrong and asked / CASES == pytest.approx(0.25, abs=0.15)
