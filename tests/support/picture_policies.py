"""Graphs that take pictures, and the push's camera policy."""

from functools import cache

import onnx
from onnx import TensorProto, helper

from twindeck.resources import ROOT
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.manifest_files import manifest_from


def echo_graph(shape, kind=TensorProto.FLOAT):
    """Its action is all that it is given."""
    nodes = [
        helper.make_node("Cast", ["image"], ["cast"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["cast"], ["action"], axis=0),
    ]
    ends = [helper.make_tensor_value_info("image", kind, shape)], [helper.make_tensor_value_info("action", 1, None)]
    model = helper.make_model(
        helper.make_graph(nodes, "echo", *ends), opset_imports=[onnx.OperatorSetIdProto(version=18)]
    )
    model.ir_version = 10
    return model.SerializeToString()


def echo(shape, kind=TensorProto.FLOAT, camera="front", **keys):
    manifest = manifest_from({"name": "echo", "rate": 10, "pictures": {"image": {"camera": camera, **keys}}})
    return Bundle(pack(manifest, echo_graph(shape, kind)))


@cache
def push():
    return Model.load("push")


@cache
def push_policy(name="push-cam"):
    return Bundle.read(ROOT / "cells" / "push" / f"{name}.bundle")
