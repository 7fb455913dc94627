"""The ROS 2 messages in a recording, in little-endian CDR, so that other viewers can plot it.

A ``time`` is on the robot's data clock, and ``zero`` is the header stamp, in nanoseconds, at which that read zero.
"""

import itertools
import math
import struct
from collections.abc import Sequence

JOINT_STATE = "sensor_msgs/msg/JointState"
VECTOR = "geometry_msgs/msg/Vector3Stamped"
STRING = "std_msgs/msg/String"
IMAGE = "sensor_msgs/msg/CompressedImage"
TF = "tf2_msgs/msg/TFMessage"
IMU = "sensor_msgs/msg/Imu"
BYTES = "twindeck/msg/Packed"
_RULE = "=" * 80
_HEADER = (
    f"{_RULE}\nMSG: std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id\n"
    f"{_RULE}\nMSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n"
)
_VECTOR3 = f"{_RULE}\nMSG: geometry_msgs/Vector3\nfloat64 x\nfloat64 y\nfloat64 z\n"
_QUATERNION = f"{_RULE}\nMSG: geometry_msgs/Quaternion\nfloat64 x\nfloat64 y\nfloat64 z\nfloat64 w\n"
DEFINITIONS = {
    STRING: "string data\n",
    IMAGE: "std_msgs/Header header\nstring format\nuint8[] data\n" + _HEADER,
    BYTES: "uint8[] msgpack\n",
    JOINT_STATE: "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort\n"
    + _HEADER,
    VECTOR: "std_msgs/Header header\ngeometry_msgs/Vector3 vector\n" + _VECTOR3 + _HEADER,
    TF: f"geometry_msgs/TransformStamped[] transforms\n{_RULE}\nMSG: geometry_msgs/TransformStamped\n"
    f"std_msgs/Header header\nstring child_frame_id\ngeometry_msgs/Transform transform\n{_RULE}\n"
    "MSG: geometry_msgs/Transform\ngeometry_msgs/Vector3 translation\ngeometry_msgs/Quaternion rotation\n"
    f"{_VECTOR3}{_QUATERNION}{_HEADER}",
    IMU: "std_msgs/Header header\ngeometry_msgs/Quaternion orientation\nfloat64[9] orientation_covariance\n"
    "geometry_msgs/Vector3 angular_velocity\nfloat64[9] angular_velocity_covariance\n"
    "geometry_msgs/Vector3 linear_acceleration\nfloat64[9] linear_acceleration_covariance\n"
    f"{_VECTOR3}{_QUATERNION}{_HEADER}",
}
_OFFER = (
    "- history: 1\n  depth: {depth}\n  reliability: 1\n  durability: {durability}\n  deadline: {never}\n"
    "  lifespan: {never}\n  liveliness: 1\n  liveliness_lease_duration: {never}\n"
    "  avoid_ros_namespace_conventions: false"
)
_NEVER = "{sec: 9223372036, nsec: 854775807}"
VOLATILE = {"offered_qos_profiles": _OFFER.format(depth=10, durability=2, never=_NEVER)}
LATCHED = {"offered_qos_profiles": _OFFER.format(depth=1, durability=1, never=_NEVER)}
"""A channel's metadata. The policies are numbers, which is what rosbag2 expects of a file without ``metadata.yaml``."""
_START = struct.Struct("<4sII I4x")  # encapsulation, stamp, and an empty frame_id
_LITTLE_ENDIAN = b"\x00\x01\x00\x00"
_COUNT = struct.Struct("<I")
_JPEG = _COUNT.pack(5) + b"jpeg\0\0\0\0"
_BASE_IN_ODOM = struct.Struct("<4sI8s I8s I12s 7d")  # one transform, its stamp, two names and the pose
VECTOR_AT = _START.size


def _header(time: float, zero: int) -> bytes:
    seconds = math.floor(time)
    carry, nanoseconds = divmod(round((time - seconds) * 1e9) + zero, 10**9)
    return _START.pack(_LITTLE_ENDIAN, (seconds + carry) % 2**32, nanoseconds, 1)


def stamp(data: bytes, zero: int) -> float:
    _, seconds, nanoseconds, _ = _START.unpack_from(data)
    carry, nanoseconds = divmod(nanoseconds - zero, 10**9)
    seconds = (seconds + carry) % 2**32
    return float(((seconds - (2**32 if seconds > 4.2e9 else 0)) * 10**9 + nanoseconds) / 10**9)


def _padding(length: int, alignment: int) -> int:
    """CDR aligns each value to its size, counting from after the four bytes of encapsulation."""
    return -(length - 4) % alignment


class JointStateCodec:
    """For one list of joints, whose encoding is worked out once."""

    def __init__(self, joints: Sequence[str], zero: int = 0) -> None:
        self.zero = zero
        self._names = _COUNT.pack(len(joints))
        for joint in joints:
            name = joint.encode() + b"\0"
            self._names += _COUNT.pack(len(name)) + name + bytes(-len(name) % 4)
        self.nothing = [math.nan] * len(joints)
        self._layouts: dict[tuple[int, ...], struct.Struct] = {}
        self._by_size: dict[int, list[tuple[tuple[int, ...], struct.Struct]]] = {}
        for counts in itertools.product((len(joints), 0), repeat=3):
            form = "<"
            start = _START.size + len(self._names)
            for count in counts:
                form += f"I{_padding(start + struct.calcsize(form) + 4, 8)}x{count}d" if count else "I"
            self._layouts[counts] = layout = struct.Struct(form)
            self._by_size.setdefault(start + layout.size, []).append((counts, layout))

    def encode(self, time: float, *arrays: Sequence[float]) -> bytes:
        """``arrays`` are position, velocity and effort, each whole or empty."""
        first, second, third = arrays
        counts = len(first), len(second), len(third)
        numbers = self._layouts[counts].pack(counts[0], *first, counts[1], *second, counts[2], *third)
        return _header(time, self.zero) + self._names + numbers

    def decode(self, data: bytes) -> tuple[float, list[list[float]]]:
        if not data.startswith(self._names, _START.size):
            raise ValueError("a joint state does not have the described joints")
        for (first, second, third), layout in self._by_size.get(len(data), ()):
            flat = list(layout.unpack_from(data, _START.size + len(self._names)))
            if flat[0] == first and flat[first + 1] == second and flat[first + second + 2] == third:
                return stamp(data, self.zero), [
                    flat[1 : first + 1],
                    flat[first + 2 : first + second + 2],
                    flat[first + second + 3 :],
                ]
        raise ValueError("a joint state has the wrong number of values")


def encode_string(text: bytes) -> bytes:
    return _LITTLE_ENDIAN + _COUNT.pack(len(text) + 1) + text + b"\0"


def decode_string(data: bytes) -> bytes:
    return data[8:-1]


def encode_bytes(data: bytes) -> bytes:
    return _LITTLE_ENDIAN + _COUNT.pack(len(data)) + data


def decode_bytes(data: bytes) -> bytes:
    return data[8:]


def encode_image(time: float, zero: int, jpeg: bytes) -> bytes:
    return _header(time, zero) + _JPEG + _COUNT.pack(len(jpeg)) + jpeg


def decode_image(data: bytes, zero: int) -> tuple[float, bytes]:
    return stamp(data, zero), data[_START.size + len(_JPEG) + _COUNT.size :]


def encode_vector(time: float, zero: int, vector: Sequence[float]) -> bytes:
    return _header(time, zero) + struct.pack("<3d", *vector)


def decode_vector(data: bytes) -> tuple[float, float, float]:
    x, y, z = struct.unpack_from("<3d", data, _START.size)
    return x, y, z


def encode_base(time: float, zero: int, pose: Sequence[float]) -> bytes:
    """``base_link`` in ``odom``. The pose is x, y, z and a quaternion as x, y, z, w."""
    return _BASE_IN_ODOM.pack(_LITTLE_ENDIAN, 1, _header(time, zero)[4:12], 5, b"odom", 10, b"base_link", *pose)


def encode_imu(time: float, zero: int, *readings: Sequence[float] | None) -> bytes:
    """The orientation, angular velocity and acceleration. A covariance that begins with -1 says that one is missing."""
    numbers: list[float] = []
    for reading, width in zip(readings, (4, 3, 3), strict=True):
        numbers += [*(reading or [0.0] * width), 0.0 if reading else -1.0, *[0.0] * 8]
    return _header(time, zero) + struct.pack("<37d", *numbers)
