"""What the window says can be read to its end."""

import itertools

import pytest
from PySide6.QtWidgets import QWidget

from twindeck.console.model.value_axis import value_axis
from twindeck.console.plots.canvas import Canvas
from twindeck.console.widgets import Table, Text, button, elided, vbox

SENTENCE = "Not watched: faults that were there from the start (needs a calibration)"


def cut_texts(window):
    for each in window.findChildren(Text):
        if each.isVisible() and each.is_cut:
            yield each.text
    for table in window.findChildren(Table):
        if table.isVisible() and not table.wordWrap():
            cells = (cell for _, row, _ in table.rows for cell in enumerate(row))
            width = table.fontMetrics().horizontalAdvance
            yield from (text for at, text in cells if 0 < table.columnWidth(at) < width(text) + 6)


@pytest.mark.parametrize(("lines", "taken", "cut"), [(1, 1, True), (2, 2, True), (9, 3, False)])
def test_a_text_takes_the_lines_that_it_needs_and_may(qtbot, lines, taken, cut):
    qtbot.addWidget(holder := QWidget())
    text = Text(lines=lines)
    holder.setLayout(vbox(text, None))
    holder.setFixedSize(text.fontMetrics().horizontalAdvance(SENTENCE) * 2 // 5, 200)
    holder.show()
    text.show_text(SENTENCE)
    assert (text.height() // text.fontMetrics().height(), text.is_cut) == (taken, cut)
    text.show_text("Short")
    assert text.height() == text.fontMetrics().height() and not text.is_cut


def test_a_button_keeps_the_end_of_a_long_version(qtbot):
    qtbot.addWidget(back := button("", ""))
    back.setFixedWidth(104)
    first, second = elided(back, "Roll back\nto palletiser-with-new-fingers-v12").split("\n")
    assert first == "Roll back" and second.endswith("v12") and back.fontMetrics().horizontalAdvance(second) < 104


@pytest.mark.parametrize("height", [55, 70, 200])
def test_the_labels_of_a_low_plot_do_not_overlap(qtbot, height):
    qtbot.addWidget(canvas := Canvas())
    canvas.resize(300, height)
    axis = value_axis(0, 40, 5)
    canvas.show_range((-30, 0), axis, "mm")
    places = [value * (height - 30) / axis.top for value, _ in canvas.values._tickLevels[0]]
    assert len(places) > 1 and all(high - low >= 11 for low, high in itertools.pairwise(places))


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["pick", "station"])
def test_no_tab_of_a_demo_cell_is_cut_short(console, twindeck, tmp_path, cell):
    twindeck("sim", "--cell", cell, "--record", tmp_path / "run.mcap", "--no-pictures", "--seconds", 10)
    driver = console(tmp_path / "run.mcap")
    driver.loaded()
    window = driver.window
    for size, moment in itertools.product([(1366, 768), (1920, 1080)], [1.0, 9.9]):
        window.setGeometry(0, 0, *size)
        window.fit_docks()
        driver.session.go_to(moment)
        for index in range(window.tabs.count()):
            window.tabs.setCurrentIndex(index)
            for _ in range(2):
                window.refresh_text()
                driver.wait(0.02)
            assert not list(cut_texts(window))
