import contextlib
import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.errors import InputError
from twindeck.twin.importers import table
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

CLEAN = "time,a.position,a.command,b.position\n10.0,0.25,,-1.5\n10.5,0.5,1.125,1e-3\n11.0,0.75,2.0,3\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";")
    .replace(".", ",")
    .replace(",position", ".position")
    .replace(",command", ".command"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.upper(),
    "title and empty rows": "Cell 1, night shift\n,,,\n\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "padded": CLEAN.replace(",", " , "),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.split()),
    "unnamed first column": "".join(
        f"{index - 1 if index else ''},{line}\n" for index, line in enumerate(CLEAN.split())
    ),
    "newest first": "\n".join(CLEAN.split()[:1] + CLEAN.split()[:0:-1]),
    "units": "time,a.position,a.command,b.position\nms,mm,-,[m]\n0,250,,-1.5\n500,500,1.125,1e-3\n1000,750,2,3",
    "wide brackets and spaced thousands": "time（ms）,a.position,a.command,b.position\n"  # noqa: RUF001
    + "1\u00a0000,0.25,,-1.5\n1\u00a0500,0.5,1.125,1e-3\n2\u00a0000,0.75,2,3\n",
    "NaN": CLEAN.replace(",,", ",N/A,"),
    "dates": CLEAN.replace("\n1", "\n2026-03-14 03:12:1"),
    "milliseconds": CLEAN.replace("time", "Time (ms)")
    .replace("10.0", "10000")
    .replace("10.5", "10500")
    .replace("11.0", "11000"),
}


def import_log(path):
    return LogSource(path, SourceOptions()).table()


def read(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text.encode())
    return import_log(tmp_path / "log.csv")


@pytest.mark.parametrize("way", SAVED)
def test_a_table_gives_the_same_result_however_it_was_saved(tmp_path, way):
    expected = {
        "time": [0, 0.5, 1],
        "a.position": [0.25, 0.5, 0.75],
        "a.command": [np.nan, 1.125, 2],
        "b.position": [-1.5, 1e-3, 3],
    }
    np.testing.assert_equal(read(tmp_path, SAVED[way]).columns(), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("%PDF\n\x01\0\x02,\x03\n", "is not MCAP"),
        ("x,y\n1,2\n", "begins with x, y"),
        ("time,a.position\n", "no rows"),
        ("time,a.position\n0,1\n\n1,oops\n", "line 4: a.position is 'oops'"),
        ("time,a.position\n0,1\n1,2,5\n", "line 3, has more cells"),
        ("time;a.position\n0;1,234\n", "decimals or thousands"),
        ("time,a.position,A.position\n0,1,2\n", "more than one column"),
        ("time,a.position (turns)\n0,1\n", "unit"),
        ("time,a.position\n01/02/2026 03:00:00,1\n02/02/2026 09:00:00,1\n", "the day or the month"),
        ("time,a.position\n3 o:clock,1\n", "a time like"),
        ("time,a.effort\n0,1\n", "no row with a time and a joint position"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_column_may_be_there_twice_if_both_say_the_same(tmp_path):
    header = " ".join(["timestamp", *(f"actual_q_{index}" for index in (*range(6), 2)), "mode", "mode"])
    log = read(tmp_path, f"{header}\n0 1 2 3 1 2 3 3 7 8\n0.5 1 2 3 1 2 3 3 7 8\n")
    assert log.values["position"][0].tolist() == [1, 2, 3, 1, 2, 3]
    with pytest.raises(InputError, match="more than one column 'actual_q_2', and they differ"):
        read(tmp_path, f"{header}\n0 1 2 3 1 2 3 0 7 7\n")


@pytest.mark.parametrize(("row", "told"), [("{time}, {angle}, 7", 1), ("{count}, {time}, {angle}", 0)])
def test_a_column_that_the_header_leaves_out_is_the_last_unless_it_counts_the_rows(tmp_path, row, told):
    rows = (row.format(count=count + 1, time=count / 4, angle=count % 2) for count in range(4))
    log = read(tmp_path, "\n".join(["time, a.position", *rows]))
    assert log.time.tolist() == [0, 0.25, 0.5, 0.75] and log.values["position"].ravel().tolist() == [0, 1, 0, 1]
    assert len([each for each in log.warnings if "has no name" in each]) == told


def test_commas_before_three_digits_are_decimals_if_thousands_go_ungrouped_and_otherwise_a_map_says(tmp_path):
    log = read(tmp_path, "time (ms);a.position\n1000;1,125\n1020;2,250\n")
    assert log.values["position"].ravel().tolist() == [1.125, 2.25]
    with pytest.raises(InputError, match='decimal = ","'):
        read(tmp_path, "time;a.position (mm)\n0;1,125\n1;2,250\n")
    for mark, first in ((",", 0.001125), (".", 1.125)):
        (tmp_path / "map.toml").write_text(f'format = 1\ndecimal = "{mark}"')
        log = LogSource(tmp_path / "log.csv", SourceOptions(map=tmp_path / "map.toml")).table()
        assert log.values["position"][0, 0] == pytest.approx(first)


def test_a_clock_that_restarts_a_torn_row_and_nonsense_are_reported(tmp_path):
    log = read(tmp_path, "time,a.position,a.effort\n5,1,1\n5.5,2,1e257\n0,3,1\n0.5,3,1\n1,4")
    assert log.time.tolist() == [0, 0.5, 3.5, 4]
    assert np.isnan(log.values["effort"][1, 0])
    assert len(log.warnings) == 3


@given(
    st.lists(
        st.sampled_from([*',;\t"\n\r .-#:', "1", "0.5", "e", "time", "a.position", "\ufeff", "\0", "inf"]), max_size=30
    ),
    st.booleans(),
)
def test_any_text_is_read_or_refused_cleanly(tmp_path, pieces, headed):
    with contextlib.suppress(InputError):
        log = read(tmp_path, "time,a.position\n" * headed + "".join(pieces))
        assert log.time[0] == 0 and (np.diff(log.time) >= 0).all()


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_what_is_written_reads_back_exactly_and_is_no_formula(tmp_path, name):
    columns = {
        "time": np.array([0, 0.1]),
        "=Cmd|x.position": np.array([np.pi, np.nan]),
        "b,;.position": np.array([1e-300, -0.0]),
    }
    table.write(columns, tmp_path / name)
    np.testing.assert_equal(import_log(tmp_path / name).columns(), columns)
    assert b",=" not in (tmp_path / name).read_bytes()[:20]


@pytest.mark.parametrize("name", ["ur5e_actual", "mapping_urinterface_with_rmqfmu"])
def test_an_rtde_recording_agrees_with_a_plain_reader(shared, name):
    path = shared / "logs/ur5e" / f"{name}.csv"
    rows, log = np.genfromtxt(path, names=True), import_log(path)
    assert log.robot == "ur5e"
    assert log.time == pytest.approx(rows["timestamp"] - rows["timestamp"][0])
    for joint, gain in enumerate((11.49, 10.65, 11.37, 7.27, 7.72, 7.91)):
        assert log.values["command"][:, joint].tolist() == rows[f"target_q_{joint}"].tolist()
        assert log.values["effort"][:, joint] == pytest.approx(gain * rows[f"actual_current_{joint}"], rel=1e-3)


def test_an_so101_folder_agrees_with_a_plain_reader(shared):
    folder = shared / "logs/so101/fast_transitions"
    log = import_log(folder)
    for file, quantity in (("state_motor.csv", "position"), ("control.csv", "command")):
        values = np.array(
            [json.loads(row["positions"]) for row in csv.DictReader((folder / file).read_text().splitlines())]
        )
        values[:, 5] = np.radians(-10 + 110 * values[:, 5])
        assert log.values[quantity] == pytest.approx(values)
    assert "effort" not in log.values
