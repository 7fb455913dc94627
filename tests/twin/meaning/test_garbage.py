import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import JOINTS, by_joint, for_the_twin, motion, table_format, write_bag, write_table

from twindeck.resources import ROOT
from twindeck.twin.errors import InputError
from twindeck.twin.meaning.garbage import absurd, garbled, is_sum
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

TRUE = motion()


def garbage(random, rows):
    """As uninitialised memory looks: huge, tiny, zero, or some other field's numbers. The first row is huge."""
    kinds = [10.0 ** random.uniform(8, 300, (rows, 6)), np.zeros((rows, 6)), random.normal(0, 3, (rows, 6))]
    found = np.array([kinds[kind][row] for row, kind in enumerate(random.integers(3, size=rows))])
    found[0, random.integers(6)] = -1e200
    return found


@given(st.integers(0, 10**6), st.sampled_from([0, 70, None]), st.integers(1, 15))
def test_a_stretch_of_garbage_is_found_whole_and_nothing_else(seed, first, rows):
    first = 200 - rows if first is None else first
    position = TRUE.position.copy()
    position[first : first + rows] = garbage(np.random.default_rng(seed), rows)
    assert np.flatnonzero(garbled(TRUE.time, position, absurd(position))).tolist() == list(range(first, first + rows))


@pytest.mark.parametrize("writer", [write_bag, table_format])
def test_garbage_is_left_out_and_counted_and_does_not_pass_for_degrees(tmp_path, writer):
    position = TRUE.position.copy()
    position[:12] = garbage(np.random.default_rng(1), 12)
    position[100] = 253
    log = for_the_twin(writer(tmp_path / "log.file", TRUE.time, {"position": position}))
    assert log.warnings == ("13 rows are garbage from the logger, and were left out",) and log.time[0] == 0
    assert log.values["position"] == pytest.approx(np.delete(TRUE.position, [*range(12), 100], axis=0))


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3, 20, 200]), st.sampled_from([1, 57.3, 1e3]), st.booleans())
def test_any_holes_in_a_table_give_a_log_or_one_line(tmp_path, seed, rows, scale, with_a_model):
    random = np.random.default_rng(seed)
    cells = np.column_stack([TRUE.time, *TRUE.values.values(), TRUE.position])[:rows] * random.choice([1, scale], 25)
    for _ in range(random.integers(4)):
        row, column = (slice(None) if random.random() < 0.3 else random.integers(size) for size in cells.shape)
        cells[row, column] = random.choice([np.nan, np.inf, 0, 1e300])
    values = dict(zip(("position", "velocity", "effort", "command"), np.split(cells[:, 1:], 4, axis=1), strict=True))
    names = (*JOINTS[:5], "gripper") if seed % 5 == 0 else JOINTS
    with contextlib.suppress(InputError):
        path = table_format(tmp_path / "log.csv", cells[:, 0], values, names)
        log = LogSource(path, SourceOptions("ur5e" if with_a_model else None)).table()
        assert log.time[0] == 0 and not any(np.isinf(each).any() for each in log.values.values())


def test_garbage_in_the_commands_costs_no_measurement(tmp_path):
    command = TRUE.position.copy()
    command[-10:] = garbage(np.random.default_rng(2), 10)
    log = for_the_twin(table_format(tmp_path / "log.csv", TRUE.time, {"position": TRUE.position, "command": command}))
    assert len(log.time) == 200 and np.isnan(log.values["command"]).all(axis=1).tolist() == [False] * 190 + [True] * 10
    assert log.warnings[0].startswith("10 rows have garbage for a command")


def test_an_encoders_glitch_a_reset_and_a_quick_move_between_slow_samples_are_no_garbage():
    glitch, reset, quick = (np.tile(TRUE.position[0], (200, 1)) for _ in range(3))
    glitch[50, 2] += 2
    reset[1:] += 1
    quick[50] += 1
    for time, position in ((TRUE.time, glitch), (TRUE.time, reset), (50 * TRUE.time, quick)):
        assert not garbled(time, position, None).any()


@pytest.mark.parametrize(
    ("label", "time", "summary"),
    [
        ("Total", "38700", np.sum),
        ("", "Summe", np.sum),
        ("", "7960", np.sum),
        ("", "1990", np.mean),
        ("Max", "3980", np.max),
        ("Std. dev.", "1155", np.std),
        ("", "Median", np.median),
    ],
)
@pytest.mark.parametrize("at_top", [0, 1])
def test_a_spreadsheets_row_of_sums_is_left_out_and_said(tmp_path, label, time, summary, at_top):
    degrees = np.degrees(TRUE.position)
    columns = {"label": ["moving"] * 200 + [label], "Time (ms)": [*map(str, range(0, 4000, 20)), time]}
    columns |= by_joint("q{index} [deg]", np.vstack([degrees, summary(degrees, axis=0)]).round(3))
    columns = {name: np.roll(cells, at_top) for name, cells in columns.items()}
    log = for_the_twin(write_table(tmp_path / "log.csv", columns))
    assert log.time == pytest.approx(TRUE.time) and log.warnings == ("rows of totals or averages were left out: 1",)


def test_a_last_row_in_which_one_joint_happens_to_be_at_its_mean_is_a_sample():
    position = TRUE.position.copy()
    position[:, 4] = -1.5708
    position[-1, 4] += 1e-4
    assert not is_sum(position)
    position[:-1, 4] = np.where(TRUE.time[:-1] < 1.99, 0, 2)
    position[-1, 4] = position[:-1, 4].mean()
    assert not is_sum(position)


def test_the_real_logs_with_garbage_lose_just_that(shared):
    log = for_the_twin(shared / "logs/ur10e_faults/ur-19_09_27-11_32_02.csv", None, map=ROOT / "maps/ur10e.toml")
    assert log.warnings[0].startswith("20 rows") and np.abs(np.diff(log.values["position"], axis=0)).max() < 0.05
    gen3 = str(shared / "models/gen3/gen3.xml")
    log = for_the_twin(shared / "logs/gen3/opti_traj_testing1.csv", gen3, map=ROOT / "maps/gen3.toml")
    assert np.isnan(log.values["command"]).any(axis=1).sum() == 21
    assert np.nanmax(np.abs(log.values["command"] - log.values["position"])) < 0.1
