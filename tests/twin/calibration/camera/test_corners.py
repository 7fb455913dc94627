import io
import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from twindeck.twin.calibration.camera.boards import Board, write_printable
from twindeck.twin.calibration.camera.corners import BoardFinder, read_grey
from twindeck.twin.errors import InputError

SIDE = 100


def chess(columns=9, rows=6):
    return np.kron(np.indices((rows + 1, columns + 1)).sum(axis=0) % 2 * 255, np.ones((SIDE, SIDE))).astype(np.uint8)


def charuco(family, share, legacy):
    layout = cv2.aruco.CharucoBoard((9, 6), 1.0, share, cv2.aruco.getPredefinedDictionary(family))
    layout.setLegacyPattern(legacy)
    return layout.generateImage((9 * SIDE, 6 * SIDE))


def photographed(pattern, size, width, blur):
    """Tilted, unevenly lit and noisy, and where its inner corners are. ``width`` is its share of the picture's."""
    height, length = pattern.shape
    outline = np.float32([[0, 0], [length, 0], [length, height], [0, height]])
    seen = (
        np.float32([[-0.5, -0.3], [0.45, -0.38], [0.5, 0.33], [-0.42, 0.28]]) * width * size[0] + np.float32(size) / 2
    )
    warp = cv2.getPerspectiveTransform(outline, seen)
    smooth = cv2.GaussianBlur(np.pad(pattern, SIDE, constant_values=255), (0, 0), 0.5 * length / width / size[0])
    picture = cv2.warpPerspective(smooth, warp @ [[1, 0, -SIDE], [0, 1, -SIDE], [0, 0, 1]], size, borderValue=120)
    picture = cv2.GaussianBlur(picture, (0, 0), blur) * np.linspace(0.2, 0.9, size[0]) + 10
    picture += 2 * np.random.default_rng(0).standard_normal(picture.shape, np.float32)
    grid = np.mgrid[SIDE:length:SIDE, SIDE:height:SIDE].T.reshape(1, -1, 2) - 0.5
    return picture.clip(0, 255).astype(np.uint8), cv2.perspectiveTransform(grid, warp)[0]


def assert_at(corners, truth, within):
    misses = np.linalg.norm(corners.pixels[:, None] - truth, axis=2).min(axis=1)
    assert np.sqrt(np.mean(misses**2)) < within
    warp, _ = cv2.findHomography(corners.points[:, :2], corners.pixels)
    assert np.abs(cv2.perspectiveTransform(corners.points[None, :, :2], warp)[0] - corners.pixels).max() < 5 * within
    assert np.linalg.det(warp) > 0, "it is mirrored"


@pytest.mark.parametrize(
    ("size", "width", "blur", "within"),
    [
        ((640, 480), 0.6, 0.6, 0.1),
        ((640, 480), 0.12, 0.6, 0.2),
        ((640, 480), 0.6, 3.5, 0.5),
        ((3000, 2000), 0.5, 3, 0.2),
    ],
    ids=["plain", "small", "blurred", "large"],
)
def test_a_chessboards_corners_are_found_to_a_fraction_of_a_pixel(size, width, blur, within):
    picture, truth = photographed(chess(), size, width, blur)
    assert_at(BoardFinder(Board.parse("chess:9x6:0.02")).find(picture), truth, within)


@pytest.mark.parametrize(
    ("family", "share", "legacy", "name"),
    [(cv2.aruco.DICT_4X4_50, 0.7, False, "charuco:8x5:0.02"), (cv2.aruco.DICT_5X5_250, 0.56, True, "charuco:6x9:0.02")],
)
def test_a_half_hidden_charuco_board_is_found_whatever_its_markers(family, share, legacy, name):
    picture, truth = photographed(charuco(family, share, legacy), (800, 600), 0.7, 0.6)
    picture[:, :370] = 40
    corners = BoardFinder(Board.parse(name)).find(picture)
    assert 15 <= len(corners.pixels) < 30
    assert_at(corners, truth, 0.15)


def test_a_picture_of_sixteen_bits_keeps_its_contrast():
    file = io.BytesIO()
    Image.fromarray(np.array([[1000, 4000]], np.uint16)).save(file, "PNG")
    assert read_grey(file).tolist() == [[63, 255]]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_read_as_the_sensor_had_it_whatever_its_exif_says(tmp_path, suffix, orientation):
    pixels = np.add.outer(np.arange(16) * 10, np.arange(24) * 4).astype(np.uint8)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(pixels).save(tmp_path / f"view.{suffix}", exif=exif)
    with (tmp_path / f"view.{suffix}").open("rb") as file:
        assert read_grey(file).astype(int) == pytest.approx(pixels.astype(int), abs=3)


@pytest.mark.parametrize("name", ["chess:9x6:0.025", "charuco:5x8:0.02"])
def test_a_printed_board_is_the_one_named_at_true_size(name, tmp_path, monkeypatch):
    pages = []
    save = Image.Image.save
    monkeypatch.setattr(
        Image.Image, "save", lambda page, *rest, **more: pages.append(page) or save(page, *rest, **more)
    )
    board = Board.parse(name)
    write_printable(board, tmp_path / "board.pdf")
    points = float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", (tmp_path / "board.pdf").read_bytes())[1])
    assert points / 72 * 0.0254 == pytest.approx(0.297, abs=1e-4)
    corners = BoardFinder(board).find(np.asarray(pages[0].convert("L")))
    assert len(corners.pixels) == board.columns * board.rows
    side = np.linalg.norm(corners.pixels[1] - corners.pixels[0]) / pages[0].width * 0.297
    assert side == pytest.approx(board.square, rel=0.002)


@given(st.from_regex(r"(chess|charuco|x)?:?\d{0,5}x?\d{0,3}:?-?\d{0,2}[.,]?\d{0,4}(mm)?", fullmatch=True))
def test_a_boards_name_is_refused_or_read_back(text):
    try:
        board = Board.parse(text)
    except InputError:
        return
    assert str(Board.parse(str(board))) == str(board)
