import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

URDF = """<robot name="stick"><link name="foot"/><link name="hand"/>
<joint name="turn" type="continuous"><parent link="foot"/><child link="hand"/><origin xyz="0 0 .4"/><axis xyz="0 0 1"/>
</joint></robot>"""


def write_bag(path):
    """Five cameras, whose red tells the second and whose blue the camera, and a lens on the hand."""
    types = get_typestore(Stores.ROS2_JAZZY)

    def make(kind, *fields):
        return types.types[kind.replace("/", "/msg/")](*fields)

    def header(second, frame=""):
        return make("std_msgs/Header", make("builtin_interfaces/Time", second, 0), frame)

    def link(parent, child, *at):
        moved = make("geometry_msgs/Vector3", *at), make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
        return make("geometry_msgs/TransformStamped", header(0, parent), child, make("geometry_msgs/Transform", *moved))

    links = [link("hand", "lens", 0.2, 0.0, 0.0), link("moon", "rover", 0.0, 0.0, 0.0)]
    messages = [(1, "/robot_description", make("std_msgs/String", URDF))]
    for second in range(1, 6):
        values = np.array([second / 10]), np.zeros(0), np.zeros(0)
        messages.append((second, "/joint_states", make("sensor_msgs/JointState", header(second), ["turn"], *values)))
        for camera in range(5):
            data = np.tile(np.array([40 * second, 0, 50 * camera], np.uint8), 12)
            picture = make("sensor_msgs/Image", header(second), 3, 4, "rgb8", 0, 12, data)
            messages.append((second, f"/camera{camera}", picture))
    messages.append((5, "/tf_static", make("tf2_msgs/TFMessage", links)))
    with Writer(path, version=9) as bag:
        kinds = {topic: message.__msgtype__ for _, topic, message in messages}
        channels = {topic: bag.add_connection(topic, kind, typestore=types) for topic, kind in kinds.items()}
        for second, topic, message in messages:
            bag.write(channels[topic], second * 10**9, types.serialize_cdr(message, kinds[topic]))
    return path


def test_a_bags_pictures_and_frames_follow_the_cursor_on_its_own_robot(console, tmp_path):
    replay = console(write_bag(tmp_path / "bag"), at=0.0)
    viewport, menu = replay.window.viewport, replay.window.viewport.show_button.menu()
    replay.loaded()
    replay.session.go_to(3.0)

    def shows(*colour):
        return (np.abs(replay.pixels() - colour).max(axis=2) < 3).sum() > 500

    def toggle(text):
        menu.popup(viewport.mapToGlobal(viewport.rect().center()))
        action = next(each for each in menu.actions() if each.text() == text)
        QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())

    replay.until(lambda: shows(160, 0, 150))
    (lens,) = viewport.frames.located
    assert np.allclose(lens.pose[:3, 3], (0.2 * np.cos(0.4), 0.2 * np.sin(0.4), 0.4), atol=1e-5)
    assert viewport.frames.apart == ["rover", "moon"] and not shows(160, 0, 200)
    toggle("/camera4")
    replay.until(lambda: shows(160, 0, 200))
    toggle("The robot's own frames")
    replay.until(lambda: [each.name for each in viewport.frames.located] == ["lens", "hand"])
