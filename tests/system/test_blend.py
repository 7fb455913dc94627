import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest


def edges(widget, area):
    image = widget.grab(area).toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    values = np.array(image.constBits()).reshape(image.height(), image.width(), 4)[20:, :, :3].astype(float)
    return np.abs(values[2:, 2:] - values[:-2, :-2]).sum(axis=2).clip(0, 80)


def test_the_slider_blends_in_the_twin_where_the_camera_sees_the_robot(console, recording):
    driver = console(recording)
    driver.loaded()
    driver.session.playback.playing = False
    driver.session.playback.time = 2.0
    videos = driver.window.viewport.videos
    QTest.mouseClick(videos, Qt.MouseButton.LeftButton, pos=QPoint(40, 40))
    driver.wait(0.3)
    videos.blend.setValue(1)
    front = videos._cells[0]
    real = edges(videos, front)
    QTest.keyClick(videos.blend, Qt.Key.Key_End)
    twin = edges(videos, front)
    fits = {
        (down, right): (real * np.roll(twin, (down, right), (0, 1))).sum()
        for down in (-2, 0, 2)
        for right in (-2, 0, 2)
    }
    assert videos.blend.value() == 100 and np.abs(real - twin).mean() > 1 and max(fits, key=fits.get) == (0, 0)
