import numpy as np
import polars as pl
import pytest

from twindeck.comms.messages import Description, Sample
from twindeck.twin.logs.recorder import Recorder


@pytest.fixture(params=["recording", "bag", "table"])
def log(request, bags, tmp_path, monkeypatch):
    """Five seconds at 100 Hz, in which the position counts the samples."""
    if request.param == "bag":
        monkeypatch.setattr("twindeck.twin.logs.batch._GATHERED_BYTES", 2000)
        monkeypatch.setattr("twindeck.twin.importers.bag_pieces._PIECE_MESSAGES", 40)
        for index in range(500):
            bags.state(index / 100, "a", [index / 1000])
        for time, value in ((0.2, 5.0), (0.4, 7.0), (2.5, 9.0)):
            bags.add(time, "/load", bags.make("std_msgs/msg/Float64", value))
        return bags.write("SQLITE3")
    if request.param == "table":
        rows = (f"{30 + index / 100},{index / 1000},{index},row {index}\n" for index in range(500))
        (path := tmp_path / "log.csv").write_text("time,a.position,count,remark\n" + "".join(rows))
        return path
    recorder = Recorder(path := tmp_path / "log.mcap")
    recorder.write(Description("s", "arm", ("a",), 1.7e9))
    for index in range(500):
        recorder.write(Sample(81.3 + index / 100, [index / 1000]))
    recorder.close()
    return path


@pytest.mark.parametrize("suffix", ["mcap", "csv", "parquet"])
@pytest.mark.parametrize(
    ("options", "rows"),
    [(("--from", 1.1, "--to", 3.3), range(110, 331)), (("--from", 4), range(400, 500)), (("--to", 0.5), range(51))],
)
def test_a_stretch_has_the_samples_between_its_ends(twindeck, read_log, tmp_path, log, suffix, options, rows):
    assert twindeck("export", log, out := tmp_path / f"out.{suffix}", *options).status == 0
    assert read_log(out).values["position"][:, 0] == pytest.approx(np.array(rows) / 1000)


def test_a_table_keeps_the_logs_times_and_the_values_in_force(twindeck, tmp_path, log):
    found = twindeck("export", log, out := tmp_path / "out.csv", "--from", 2, "--to", 3, "--json").json
    rows = pl.read_csv(out)
    assert (rows["time"][0], rows["time"][-1]) == (2, 3) and not [each for each in found["warnings"] if "fast" in each]
    if log.suffix == ".csv":
        assert (rows["count"][0], rows["remark"][-1]) == (200, "row 300")
    elif log.is_dir():
        assert rows["/load/data"].to_list() == [7] * 50 + [9] * 51


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--from", 3, "--to", 2), "must be later than --from"),
        (("--to", 0), "must be later than --from"),
        (("--from", -1), "--from must be a number of seconds"),
        (("--to", "nan"), "--to must be a number of seconds"),
        (("--from", 60), "which lasts 4.99 s"),
        (("--from", 1.001, "--to", 1.002), "no samples at that time"),
    ],
)
def test_a_bad_range_gets_one_line_and_no_file(twindeck, tmp_path, log, options, cause):
    for suffix in ("csv", "mcap"):
        assert twindeck("export", log, tmp_path / f"out.{suffix}", *options).failed_with(cause)
    assert not list(tmp_path.glob("*out*"))


def test_a_table_may_have_just_some_signals(twindeck, tmp_path, log):
    assert twindeck("export", log, out := tmp_path / "out.csv", "--signal", "b").failed_with("has no signal b")
    assert twindeck("export", log, out, "--signal", "a.position").status == 0
    assert [name.split()[0] for name in pl.read_csv(out).columns] == ["time", "a.position"]
