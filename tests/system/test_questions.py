import numpy as np
import pytest
from made_up_logs import by_joint, motion, table_format, write_table
from PySide6.QtWidgets import QDialog, QFileDialog, QPushButton

from twindeck.console.dialogs.answer_dialog import AnswerDialog
from twindeck.console.dialogs.questions import choose_logs
from twindeck.twin.errors import MapQuestion
from twindeck.twin.meaning.map_file import Map, read_map
from twindeck.twin.sources.options import SourceOptions

TRUE = motion(np.zeros(6), reach=0.05)


def choose(dialog, title):
    next(each for each in dialog.options.buttons() if each.text().startswith(title)).click()


@pytest.mark.parametrize(
    ("question", "title", "answer"),
    [
        (MapQuestion("angles", ("deg", "normalised", "ticks", "rad", "old_deg")), "Encoder", {"angles": "ticks"}),
        (MapQuestion("times", ("s", "ms", "us", "ns")), "Micro", {"times": "us"}),
        (MapQuestion("times", ("s", "ms")), "Frames", {"rate": 30}),
        (MapQuestion("rate", ("50",)), "Frames", {"rate": 50}),
        (MapQuestion("efforts", ("Nm", "reversed", "A", "none"), ("a",)), "Motor", {"efforts": "A"}),
        (MapQuestion("efforts", ("Nm",), ("a", "<b>")), "Another", {"effort_gains": {"a": 1, "<b>": 1}}),
        (MapQuestion("prefix", ("left_", "right_")), "right_", {"prefix": "right_"}),
        (MapQuestion("decimal", (",", ".")), "Decimals", {"decimal": ","}),
    ],
)
def test_every_question_can_be_answered_and_earlier_answers_are_kept(qtbot, question, title, answer):
    used = []
    dialog = AnswerDialog(None, "log.csv", question, Map(1, robot="ur5e"), used.append, list)
    assert not dialog.save.isEnabled()
    choose(dialog, title)
    dialog.save.click()
    assert used == [Map(1, robot="ur5e", **answer)]


def test_a_log_is_plotted_while_it_asks_and_its_map_is_offered_for_the_next_of_that_shape(console, tmp_path):
    columns = {"time": np.arange(200)} | by_joint("q{index}", np.degrees(TRUE.position))
    replay = console(write_table(tmp_path / "monday.csv", columns), drawn=False, source_options=SourceOptions("ur5e"))
    dialog = replay.dialog(AnswerDialog)
    assert replay.window.signals.charts and replay.session.arm is None
    assert replay.session.store.end == 199
    choose(dialog, "Degrees")
    replay.click(dialog.save)
    replay.until(lambda: (question := replay.session.store.question) and question.key == "times")
    dialog = replay.dialog(AnswerDialog)
    dialog.rate.setValue(50)
    replay.click(dialog.save)
    replay.until(lambda: replay.session.arm is not None and replay.session.store.health.progress == 1)
    plan = replay.session.source_options.map
    assert read_map(plan) == Map(1, angles="deg", rate=50) and replay.session.store.end == pytest.approx(3.98)
    replay.close()
    replay = console(write_table(tmp_path / "tuesday.csv", columns), drawn=False, source_options=SourceOptions("ur5e"))
    replay.click(
        next(each for each in replay.dialog(QDialog).findChildren(QPushButton) if each.text() == "Use this map")
    )
    replay.until(lambda: replay.session.arm is not None)
    assert replay.session.source_options.map == plan


def test_the_open_dialog_lists_the_formats_and_starts_where_the_last_log_was(qtbot, tmp_path):
    def opened():
        qtbot.addWidget(parent := QDialog())
        choose_logs(parent, chosen.extend)
        return parent, parent.findChild(QFileDialog)

    chosen = []
    (folder := tmp_path / "logs").mkdir()
    path = table_format(folder / "log.csv", TRUE.time, {"position": TRUE.position})
    _first, dialog = opened()
    assert all(suffix in dialog.nameFilters()[0] for suffix in ("*.hdf5", "*.h5", "*.npz"))
    dialog.selectFile(str(path))
    dialog.accept()
    _second, dialog = opened()
    assert chosen == [path] and dialog.directory().path() == str(folder)
