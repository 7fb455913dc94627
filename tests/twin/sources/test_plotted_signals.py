import numpy as np
import polars as pl
import pytest
from rosbags.highlevel import AnyReader

from twindeck.twin.history.timeseries import TimeSeries
from twindeck.twin.sources.plotted_signals import PlottedSignal, spool


@pytest.fixture
def spooled(tmp_path):
    def series(times):
        made = TimeSeries(["x"])
        made.append(np.array(times), np.array([times], np.float32))
        return made

    signals = {
        PlottedSignal("x", "elbow.position", "deg", 2.0): series([10, 11, 12, 12, 13, 14.0]),
        PlottedSignal("x", "=cmd|a,b", "", 1.0): series([10.5, 11.5, 13.0]),
    }
    (folder := tmp_path / "spool").mkdir()
    list(spool(folder, {signal: [(series, 11, 13)] for signal, series in signals.items()}, 10.0, 1e9))
    return folder


def test_a_table_has_each_true_sample_of_the_range_and_no_formula(twindeck, spooled, tmp_path):
    assert twindeck("export-plotted", spooled, tmp_path / "a.csv").status == 0
    assert pl.read_csv(tmp_path / "a.csv").to_dict(as_series=False) == {
        "time": [1, 1.5, 2, 2, 3],
        "elbow.position (deg)": [22, None, 24, 24, 26],
        "'=cmd|a,b": [None, 11.5, None, None, 13],
    }


def test_a_bag_is_read_by_other_tools(twindeck, spooled, tmp_path):
    assert twindeck("export-plotted", spooled, tmp_path / "a.mcap").status == 0
    with AnyReader([tmp_path / "a.mcap"]) as reader:
        read = [
            (each.topic, time / 1e9 - 1e9, reader.deserialize(data, each.msgtype).data)
            for each, time, data in reader.messages()
        ]
    assert read[:2] == [("/elbow/position", 11, 22), ("/cmd_a_b", 11.5, 11.5)] and len(read) == 6


def test_neither_a_file_that_appeared_meanwhile_nor_the_open_log_is_replaced(twindeck, spooled, tmp_path):
    (log := tmp_path / "log.csv").write_text("time,a.position\n0,1\n1,2\n")
    assert twindeck("export-plotted", spooled, log).failed_with("already exists")
    assert twindeck("export-plotted", spooled, log, "--overwrite", "--shown", log).failed_with("as the input")
    assert twindeck("export-range", log, log, "--overwrite").failed_with("as the input")
    assert log.read_text() == "time,a.position\n0,1\n1,2\n"
