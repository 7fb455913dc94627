import base64
import contextlib
import io
import json
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory, timestamp_pb2
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer
from PIL import Image
from rosbags.typesys import Stores, get_types_from_msg

from twindeck.console.model.video_decoder import VideoDecoder
from twindeck.twin.errors import InputError
from twindeck.twin.history.store import Store
from twindeck.twin.importers import pixels
from twindeck.twin.importers.bag_pictures import BagPictures
from twindeck.twin.importers.picture_messages import PictureMessage
from twindeck.twin.monitor.replay import for_viewer
from twindeck.twin.sources.excerpts import Excerpt, drafts_of
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

START = 1_700_000_000
ORANGE, BLUE = (220, 120, 30), (20, 60, 200)
FLAG = np.array([[ORANGE] * 8 + [BLUE] * 8] * 4 + [[BLUE] * 16] * 4, np.uint8)
FFMPEG = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE = "foxglove_msgs/msg/CompressedVideo"
DEFINITIONS = {
    FFMPEG: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n"
    "bool is_bigendian\nuint8[] data",
    FOXGLOVE: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
}


def packed(values, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(values).save(file, kind)
    return file.getvalue()


def raw(encoding, rows, padding=6, **fields):
    rows = np.pad(np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1), ((0, 0), (0, padding)))
    return pixels.from_raw(PictureMessage(rows.tobytes(), "", encoding, 16, 8, rows.shape[1], **fields))


def is_flag(picture):
    if len(picture) == 4:  # a Bayer picture has half the size
        picture = picture.repeat(2, 0).repeat(2, 1)
    places = ([1, 1, 6], [3, 12, 3])
    return picture.shape == FLAG.shape and np.abs(picture[places].astype(int) - FLAG[places]).max() < 6


def yuv():
    """BT.601, as OpenCV has it."""
    matrix = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]
    return (FLAG / 255 @ np.transpose(matrix) + (16, 128, 128)).round().astype(np.uint8).transpose(2, 0, 1)


def mosaic(pattern):
    channels = np.tile(np.reshape(["rgb".index(each) for each in pattern], (2, 2)), (4, 8))
    return np.take_along_axis(FLAG, channels[:, :, None], 2)[:, :, 0]


Y, U, V = yuv()
ALPHA = np.full((8, 16, 1), 255, np.uint8)
COLOURED = {
    "rgb8": FLAG,
    "bgr8": FLAG[:, :, ::-1],
    "8UC3": FLAG[:, :, ::-1],
    "rgba8": np.dstack([FLAG, ALPHA]),
    "bgra8": np.dstack([FLAG[:, :, ::-1], ALPHA]),
    "rgb16": FLAG.astype("<u2") * 257,
    "bgr16": FLAG[:, :, ::-1].astype("<u2") * 257,
    **dict.fromkeys(("yuv422", "uyvy"), np.dstack([U[:, ::2], Y[:, ::2], V[:, ::2], Y[:, 1::2]])),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), np.dstack([Y[:, ::2], U[:, ::2], Y[:, 1::2], V[:, ::2]])),
    "nv12": np.vstack([Y, np.dstack([U, V])[::2, ::2].reshape(4, 16)]),
    "nv21": np.vstack([Y, np.dstack([V, U])[::2, ::2].reshape(4, 16)]),
    **{f"bayer_{each}8": mosaic(each) for each in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_grbg16": mosaic("grbg").astype("<u2") * 16,
}


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", COLOURED)
def test_every_raw_encoding_gives_the_same_colours(encoding, padding):
    assert is_flag(raw(encoding, COLOURED[encoding], padding))


def test_other_layouts_of_raw_pictures():
    assert is_flag(raw("nv24", np.vstack([Y, np.dstack([U, V]).reshape(16, 16)]), 0))
    assert is_flag(raw("rgb16", (FLAG.astype(int) * 256).astype(">u2"), is_bigendian=1))
    assert (raw("mono8", Y) == Y[:, :, None]).all() and (raw("mono16", Y.astype("<u2") * 256) == Y[:, :, None]).all()


@pytest.mark.parametrize(
    ("form", "data"),
    [
        ("png", packed(FLAG)),
        ("rgb8; png compressed bgr8", packed(FLAG)),
        ("rgb8; png compressed rgb8", packed(FLAG[:, :, ::-1])),
        ("bgra8; png compressed bgra8", packed(np.dstack([FLAG, ALPHA]))),
        ("bayer_bggr8; png compressed ", packed(mosaic("bggr"))),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_compressed_pictures_have_their_true_colours(form, data):
    assert is_flag(pixels.from_compressed(PictureMessage(data, form)))


def rvl(values):
    """As compressed_depth_image_transport packs it."""
    numbers, previous, flat = [], 0, values.ravel().tolist()
    while flat:
        zeros = next((index for index, each in enumerate(flat) if each), len(flat))
        run = [*flat[zeros:], 0][: [*flat[zeros:], 0].index(0)]
        numbers += [zeros, len(run)]
        for each in run:
            numbers.append(2 * (each - previous) if each >= previous else 2 * (previous - each) - 1)
            previous = each
        flat = flat[zeros + len(run) :]
    digits = "".join(
        f"{int(digit) + 8 * (place < len(f'{number:o}')):x}"
        for number in numbers
        for place, digit in enumerate(f"{number:o}"[::-1], 1)
    )
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<II{len(words)}I", *values.shape[::-1], *words)


def test_depth_looks_the_same_however_it_is_stored():
    metres = np.tile(np.linspace(0.5, 4, 16, dtype="<f4"), (8, 1))
    metres[2, 3:6] = np.nan
    millimetres = np.nan_to_num(1000 * metres).astype("<u2")
    scale = 100 * 101
    shift = 1 - scale / 10
    inverse = np.nan_to_num(scale / metres + shift).astype(np.uint16)
    expected = raw("32FC1", metres).astype(int)
    assert not expected[2, 4].any() and expected[0, 0].sum() > 2 * expected[0, 15].sum() > 0
    assert np.abs(raw("16UC1", millimetres) - expected).max() < 5
    header = struct.pack("<iff", 0, scale, shift)
    for form, data in [
        ("16UC1; compressedDepth", header + packed(millimetres)),
        ("16UC1; compressedDepth rvl", header + rvl(millimetres)),
        ("32FC1; compressedDepth png", header + packed(inverse)),
        ("32FC1; compressedDepth rvl", header + rvl(inverse)),
        ("16UC1; png compressed ", packed(millimetres)),
    ]:
        assert np.abs(pixels.from_compressed(PictureMessage(data, form)) - expected).max() < 5, form


@given(
    st.sampled_from([*COLOURED, "32FC1", "32FC3", "16SC3", "64FC1", "nv24", "16UC1; compressedDepth rvl", "jpeg"]),
    st.binary(max_size=90) | st.binary(max_size=9).map(lambda tail: bytes(12) + b"\2\0\0\0" * 2 + tail),
    st.tuples(*[st.integers(0, 5)] * 3),
)
def test_any_bytes_give_a_picture_or_are_refused(encoding, data, sizes):
    for convert in (pixels.from_raw, pixels.from_compressed):
        with contextlib.suppress(ValueError):
            picture = convert(PictureMessage(data, encoding, encoding, *sizes))
            assert picture.dtype == np.uint8 and picture.shape[2] == 3


def grey(index):
    return np.full((64, 64, 3), 20 + 5 * index, np.uint8)


def number_of(found):
    return round((found[1].mean() - 20) / 5)


def film(bags, count=40, late=0.0, joints=True):
    """Ten pictures a second, each as bright as its number, and with noise that keeps the chunks apart."""
    noise = np.random.default_rng(0)
    for index in range(count):
        for step in range(5 * joints):
            bags.state(index / 10 + step / 50, "a", [index / 100])
        data = np.frombuffer(packed(grey(index), "JPEG") + noise.bytes(70_000), np.uint8)
        message = bags.make("sensor_msgs/msg/CompressedImage", bags.header(START + index / 10), "jpeg", data)
        bags.add(index / 10 + late, "/camera", message)


def viewed(path, until=lambda store: False):
    store = Store()
    with contextlib.closing(for_viewer(LogSource(path, SourceOptions()))) as updates:
        for update in updates:
            store.apply(update)
            if until(store):
                break
    return store


@pytest.fixture
def pictures_of():
    with contextlib.ExitStack() as stack:
        yield lambda store: stack.enter_context(contextlib.closing(BagPictures(store.bag_cameras)))


@pytest.fixture
def short_pieces(monkeypatch):
    monkeypatch.setattr("twindeck.twin.logs.batch._GATHERED_BYTES", 100_000)
    monkeypatch.setattr("twindeck.twin.logs.mcap_file._BATCH_BYTES", 100_000)
    monkeypatch.setattr("twindeck.twin.importers.bag_pieces._PIECE_BYTES", 100_000)
    monkeypatch.setattr("twindeck.twin.importers.bag_pieces._FEWEST_MESSAGES", 10)


KINDS = [
    *((Stores.ROS2_HUMBLE, storage, each) for storage in ("MCAP", "SQLITE3") for each in (None, "MESSAGE", "FILE")),
    *((Stores.ROS1_NOETIC, "", each) for each in (None, "LZ4")),
]


@pytest.mark.parametrize(("types", "storage", "compression"), KINDS)
def test_pictures_are_in_step_by_their_stamps_also_where_the_bag_is_not_read_yet(
    bags, short_pieces, pictures_of, types, storage, compression
):
    bags.use(types)
    film(bags, late=0.25)
    path = bags.write(storage, compression)
    begun, whole = viewed(path, until=lambda store: store.bag_cameras.topics), viewed(path)
    assert begun.read_until < 2 and begun.end == pytest.approx(4.15) and whole.end == pytest.approx(3.98)
    assert begun.is_unread(3.5) and np.isnan(begun.value("a.position", 3.5)) and not whole.is_unread(3.5)
    assert whole.extras.has_view and whole.health.warnings == ()
    for pictures in map(pictures_of, (begun, whole)):
        for time, index in [(0, 0), (3.55, 35), (0.3, 3), (2.09, 20), (3.98, 39)]:
            found = pictures.at("/camera", time)
            assert (found[0], number_of(found)) == (pytest.approx(index / 10), index)


@pytest.mark.parametrize(("types", "storage"), [each[:2] for each in KINDS if not each[2]])
def test_a_bag_that_is_cut_off_shows_the_pictures_that_are_whole(bags, pictures_of, tmp_path, types, storage):
    bags.use(types)
    film(bags)
    path = bags.write(storage)
    file = path if path.is_file() else max(path.iterdir(), key=lambda each: each.stat().st_size)
    (cut := tmp_path / f"cut{file.suffix}").write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    store = viewed(cut)
    assert number_of(pictures_of(store).at("/camera", 1.0)) == 10 and "cut off" in store.health.warnings[0]


def test_only_the_excerpts_that_lack_a_picture_say_so(bags, tmp_path):
    film(bags)
    for time in (0.55, 1.25):
        damaged = np.frombuffer(b"no picture", np.uint8)
        bags.add(
            time, "/camera", bags.make("sensor_msgs/msg/CompressedImage", bags.header(START + time), "png", damaged)
        )
    spans = (0, 1.5), (0.2, 0.5), (1, 2), (3, 3.5)
    excerpts = [Excerpt(tmp_path / f"{start}.mcap", start, end) for start, end in spans]
    told = {each.excerpt: each.warnings for each in drafts_of(LogSource(bags.write(), SourceOptions()), excerpts)}
    lacks = "{} pictures cannot be read, and were left out".format
    assert [told[each] for each in excerpts] == [(lacks(2),), (), (lacks(1),), ()]


def test_pictures_follow_a_simulation_whose_time_jumps_back(tmp_path, pictures_of, bags):
    film(bags)
    with (path := tmp_path / "sim.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        channels = {}
        for time, topic, message in sorted(bags.messages, key=lambda each: each[0]):
            kind = message.__msgtype__
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "cdr", writer.register_schema(kind, "ros2msg", b""))
            time = 10**10 + time % (2 * 10**9)
            message.header = bags.header(time / 1e9)
            writer.add_message(channels[topic], time, bytes(bags.types.serialize_cdr(message, kind)), time)
        writer.finish()
    store = viewed(path)
    for time in (0.5, 1.95, 5.5, 6.9):
        assert number_of(pictures_of(store).at("/camera", time)) == round(100 * store.value("a.position", time))


def encoded(encoder, options):
    context = av.CodecContext.create(encoder, "w")
    context.width = context.height = 64
    context.pix_fmt, context.time_base, context.gop_size, context.options = "yuv420p", Fraction(1, 10), 12, options
    frames = [av.VideoFrame.from_ndarray(grey(index), "rgb24").reformat(format="yuv420p") for index in range(40)]
    for index, frame in enumerate(frames):
        frame.pts = index
    return [packet for frame in (*frames, None) for packet in context.encode(frame)]


X265 = "log-level=none:scenecut=0:pools=none:frame-threads=1:"


@pytest.mark.parametrize(
    ("kind", "name", "encoder", "options"),
    [
        (FOXGLOVE, "h264", "libx264", {"tune": "zerolatency", "x264-params": "scenecut=0"}),
        (FOXGLOVE, "h265", "libx265", {"x265-params": X265 + "bframes=0"}),
        (FOXGLOVE, "vp9", "libvpx-vp9", {"lag-in-frames": "0", "deadline": "realtime"}),
        (FOXGLOVE, "av1", "libsvtav1", {"svtav1-params": "pred-struct=1:lp=1", "preset": "12"}),
        (FFMPEG, "libx264", "libx264", {"x264-params": "scenecut=0:bframes=3:b-adapt=0"}),
        (FFMPEG, "hevc;yuv420p;bgr8;bgr8", "libx265", {"x265-params": X265 + "bframes=3:b-adapt=0"}),
    ],
)
def test_video_is_in_step_when_played_and_after_any_seek(bags, pictures_of, short_pieces, kind, name, encoder, options):
    bags.types.register(get_types_from_msg(DEFINITIONS[kind], kind))
    for place, packet in enumerate(encoded(encoder, options)):
        header, data = bags.header(START + packet.pts / 10), np.frombuffer(bytes(packet), np.uint8)
        fields = (
            (header, 64, 64, name, packet.pts, 0, False, data) if kind == FFMPEG else (header.stamp, "", data, name)
        )
        bags.add(place / 10 + 0.001, "/video", bags.make(kind, *fields))
        bags.add(place / 10, "/bulk", bags.make("std_msgs/msg/String", "x" * 30_000))
        bags.state(place / 10, "a", [0.0])
    path = bags.write("SQLITE3")
    begun = viewed(path, until=lambda store: store.bag_cameras.topics)
    assert begun.read_until < 2
    for pictures in map(pictures_of, (viewed(path), begun)):
        order = [*range(40), 5, 38, 23, 22, 11, 12, 0, 35, 24]
        assert [number_of(pictures.at("/video", index / 10 + 0.01)) for index in order] == order


def protobuf_image():
    file = descriptor_pb2.FileDescriptorProto(name="image.proto", package="foxglove", syntax="proto3")
    file.dependency.append("google/protobuf/timestamp.proto")
    fields = file.message_type.add(name="RawImage").field
    fields.add(name="timestamp", number=1, type="TYPE_MESSAGE", type_name=".google.protobuf.Timestamp")
    kinds = {"width": "FIXED32", "height": "FIXED32", "encoding": "STRING", "step": "FIXED32", "data": "BYTES"}
    for number, (name, kind) in enumerate(kinds.items(), 2):
        fields.add(name=name, number=number, type=f"TYPE_{kind}")
    files = [descriptor_pb2.FileDescriptorProto.FromString(timestamp_pb2.DESCRIPTOR.serialized_pb), file]
    return message_factory.GetMessages(files)["foxglove.RawImage"], descriptor_pb2.FileDescriptorSet(file=files)


def test_foxgloves_json_and_protobuf_pictures_need_no_joints_and_say_what_cannot_be_shown(tmp_path, until):
    image, files = protobuf_image()
    with (path := tmp_path / "pictures.mcap").open("wb") as file:
        writer = Writer(file, use_chunking=False)
        writer.start()
        as_json = writer.register_schema("foxglove.CompressedImage", "jsonschema", b"{}")
        as_protobuf = writer.register_schema("foxglove.RawImage", "protobuf", files.SerializeToString())
        channels = [writer.register_channel(name, "json", as_json) for name in ("json", "damaged")]
        channels += [writer.register_channel(name, "protobuf", as_protobuf) for name in ("protobuf", "odd")]
        for index in range(10):
            text = base64.b64encode(packed(grey(index))).decode()
            content = {
                "timestamp": {"seconds": START + index},
                "width": 64,
                "height": 64,
                "data": grey(index).tobytes(),
            }
            payloads = (
                json.dumps({"timestamp": {"sec": START + index, "nsec": 0}, "format": "png", "data": text}).encode(),
                json.dumps({"format": "png", "data": text[:40]}).encode(),
                *(image(encoding=each, **content).SerializeToString() for each in ("rgb8", "mono12p")),
            )
            for channel, payload in zip(channels, payloads, strict=True):
                writer.add_message(channel, (START + index) * 10**9, payload, 0)
        writer.finish()
    store = viewed(path)
    with contextlib.closing(VideoDecoder((), store.bag_cameras)) as decoder:
        decoder.show(6.5)
        until(lambda: decoder.time == 6.5)
        shown = decoder.pictures
    assert (store.end, store.layout, decoder.ages["json"]) == (9, None, 0.5)
    assert shown["json"].mean() == shown["protobuf"].mean() == 50
    assert "cannot be read" in str(shown["damaged"]) and "mono12p" in str(shown["odd"])


def test_a_long_bag_without_joints_is_shown_before_it_is_read_and_is_refused_a_twin(bags, short_pieces, twindeck):
    film(bags, joints=False)
    path = bags.write("SQLITE3")
    store = viewed(path, until=lambda store: store.bag_cameras.topics)
    assert store.read_until < 1 and store.end == pytest.approx(3.9) and viewed(path).end == pytest.approx(3.9)
    assert twindeck("check", path).failed_with("has no joint states")


def test_an_exported_stretch_keeps_its_pictures(bags, twindeck, tmp_path):
    film(bags, late=0.05)
    for index in range(40):
        fields = 64, 64, "rgb8", 0, 192, grey(index).ravel()
        bags.add(index / 10, "/raw", bags.make("sensor_msgs/msg/Image", bags.header(START + index / 10), *fields))
    found = twindeck("export", bags.write(), out := tmp_path / "out.mcap", "--from", 1, "--to", 2, "--json").json
    assert [each for each in found["warnings"] if "JPEG" in each and "/raw" in each]
    store = viewed(out)
    for camera in ("camera", "raw"):
        taken, jpeg = store.pictures[camera].at(store.start + 0.55)
        assert number_of((taken, np.asarray(Image.open(io.BytesIO(jpeg))))) == 15
        assert taken == pytest.approx(store.start + 0.5)


@pytest.mark.parametrize(("types", "storage"), [each[:2] for each in KINDS if not each[2]])
def test_damage_anywhere_gives_pictures_or_a_reason(bags, short_pieces, pictures_of, types, storage):
    bags.use(types)
    film(bags, count=5)
    path = bags.write(storage)
    file = path if path.is_file() else max(path.iterdir(), key=lambda each: each.stat().st_size)
    whole, rng, shown = np.fromfile(file, np.uint8), np.random.default_rng(0), 0
    for _ in range(20):
        damaged = whole.copy()
        damaged[rng.integers(-6000, 6000, 2)] = rng.integers(256)  # the index and the first records
        damaged.tofile(file)
        with contextlib.suppress(InputError):
            store = viewed(path, until=lambda store: store.bag_cameras.topics)
            for camera in store.bag_cameras.topics:
                with contextlib.suppress(ValueError):
                    shown += pictures_of(store).at(camera, 0.35) is not None
    assert shown > 5


def test_check_says_that_a_bags_pictures_are_not_watched_and_watches_those_of_its_export(
    bags, twindeck, demo, tmp_path
):
    scene = packed(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1), "JPEG")
    for index in range(200):
        bags.state(index / 50, demo.arm.joints, demo.arm.rest)
        if not index % 5:
            header = bags.header(START + index / 50)
            message = bags.make("sensor_msgs/msg/CompressedImage", header, "jpeg", np.frombuffer(scene, np.uint8))
            bags.add(index / 50, "/front", message)
    path = bags.write()
    unwatched = "the pictures of /front (needs a twindeck recording with the model)"
    assert unwatched in twindeck("check", path, "--robot=demo", "--json").json["not_watched"]
    assert unwatched in twindeck("check", path, "--robot=demo").out
    assert not twindeck("export", path, tmp_path / "out.mcap", "--robot=demo").status
    found = twindeck("check", tmp_path / "out.mcap", "--json").json
    assert "camera front" in found["watched"] and not [each for each in found["not_watched"] if "pictures of" in each]
