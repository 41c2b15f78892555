"""Flex operators. No oracle runs them, so each is compared with its twin or with NumPy."""

import math
import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers
from support import (
    LITERT_REF,
    TWITE,
    Graph,
    assert_outputs_agree,
    assert_refused,
    random_array,
    schema,
    unpack,
)
from support.model_file import pack


def varint(value):
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def counted(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def attribute(value):
    """TensorFlow's AttrValue message."""
    if isinstance(value, list):
        return counted(1, counted(3, b"".join(map(varint, value))))
    if isinstance(value, str):
        return counted(2, value.encode())
    if isinstance(value, float):
        return varint(4 << 3 | 5) + struct.pack("<f", value)
    return varint((5 if isinstance(value, bool) else 3) << 3) + varint(int(value))


def as_options(name, node):
    # The FlexBuffers writer takes a string as text, so the node goes in as a blob.
    return bytes(flexbuffers.Dumps([name, node]))


def flex(g, name, *inputs, dtype=None, **attributes):
    entries = (counted(1, k.encode()) + counted(2, attribute(v)) for k, v in attributes.items())
    node = counted(2, name.encode()) + b"".join(counted(5, entry) for entry in entries)
    return g.custom(f"Flex{name}", *inputs, options=as_options(name, node), dtype=dtype)


def check(name, operands, attributes, expected):
    g = Graph()
    inputs = [g.input(x) if isinstance(x, np.ndarray) else x for x in operands]
    g.output(flex(g, name, *inputs, dtype=expected.dtype, **attributes))
    assert_outputs_agree(TWITE.run(g), [expected], name)


def test_against_numpy(rng):
    a, b = (random_array(rng, "float32", [2, 3, 4], 0.1, 2) for _ in range(2))
    c = a - b
    deep = random_array(rng, "int8", [2, 1, 3, 2, 2, 3, 2])
    picks = np.array([[1, 0], [0, 2]], "int32")
    placed = a.copy()
    placed[1, 0], placed[0, 2] = b[0, :2]
    plain = {
        "AddV2": ([a, b], a + b),
        "BiasAdd": ([a, b[0, 0]], a + b[0, 0]),
        "Sub": ([a, b], c),
        "Mul": ([a, b], a * b),
        "RealDiv": ([a, b], a / b),
        "FloorMod": ([a, b], a % b),
        "Pow": ([a, b], a**b),
        "Maximum": ([a, b], np.maximum(a, b)),
        "SquaredDifference": ([a, b], c * c),
        "Less": ([a, b], a < b),
        "SelectV2": ([a < b, a, b], np.minimum(a, b)),
        "Cast": ([a], a.astype("int64")),
        "Rsqrt": ([a], a**-0.5),
        "Relu": ([c], np.maximum(c, 0)),
        "Sigmoid": ([c], 1 / (1 + np.exp(-c))),
        "Softmax": ([c], np.exp(c) / np.exp(c).sum(-1, keepdims=True)),
        "Erf": ([c], np.vectorize(math.erf)(c).astype("float32")),
        "Identity": ([c], c),
        "Size": ([c], np.array(24, "int32")),
        "Transpose": ([deep, [6, 0, 5, 1, 4, 2, 3]], deep.transpose(6, 0, 5, 1, 4, 2, 3)),
        "ConcatV2": ([a, b, -2], np.concatenate([a, b], 1)),
        "Pad": ([a, [[0, 1], [2, 0], [0, 0]]], np.pad(a, [[0, 1], [2, 0], [0, 0]])),
        "Range": ([2, 9, 3], np.arange(2, 9, 3, "int32")),
        "GatherV2": ([a, picks, 1], a[:, picks]),
        "TensorScatterUpdate": ([a, picks, b[0, :2]], placed),
    }
    for name, (operands, expected) in plain.items():
        check(name, operands, {}, expected)
    check("MatMul", [a[0], b[0]], {"transpose_b": True}, a[0] @ b[0].T)
    check("BatchMatMulV2", [a, b], {"adj_x": True}, a.transpose(0, 2, 1) @ b)
    check("LeakyRelu", [c], {"alpha": 0.25}, np.maximum(c, c / 4))
    check("Sum", [a, [1]], {"keep_dims": True}, a.sum(1, keepdims=True))
    check("Pack", [a, b], {"axis": -1}, np.stack([a, b], -1))
    check("Squeeze", [deep[:1]], {"squeeze_dims": [1]}, deep[:1, 0])
    masks = {"end_mask": 2, "shrink_axis_mask": 1}
    check("StridedSlice", [a, [1, 1], [2, 0], [1, 1]], masks, a[1, 1:])
    amounts = [[0, 1], [2, 0], [0, 0]]
    check("MirrorPad", [a, amounts], {"mode": "SYMMETRIC"}, np.pad(a, amounts, "symmetric"))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_windows_against_their_twins(rng, padding):
    image = random_array(rng, "float32", [2, 9, 8, 3])
    weights = random_array(rng, "float32", [3, 2, 3, 2])
    twins = Graph()
    x, common = twins.input(image), {"padding": padding, "stride_h": 2}
    planes = weights.reshape(1, 3, 2, 6)
    twins.output(
        twins.op("CONV_2D", x, weights.transpose(3, 0, 1, 2), np.zeros(2, "float32"), **common),
        twins.op("DEPTHWISE_CONV_2D", x, planes, np.zeros(6, "float32"), **common),
        twins.op("MAX_POOL_2D", x, filter_height=3, filter_width=2, **common),
    )
    conv, depthwise, pool = LITERT_REF.run(twins)
    attributes = {"padding": padding, "strides": [1, 2, 1, 1], "data_format": "NHWC"}
    check("Conv2D", [image, weights], attributes, conv)
    check("DepthwiseConv2dNative", [image, weights], attributes, depthwise)
    check("MaxPool", [image], attributes | {"ksize": [1, 3, 2, 1]}, pool)


def test_crop_and_resize():
    rows, columns = np.mgrid[:5, :9].astype("float32")
    image = np.stack([0 * rows, 10 * rows + columns])[..., None]
    operands = [image, np.float32([[0.1, 0.2, 0.8, 1.2]]), np.int32([1]), [2, 3]]
    linear = np.float32([[5.6, 9.6, -1], [33.6, 37.6, -1]]).reshape(1, 2, 3, 1)
    check("CropAndResize", operands, {"extrapolation_value": -1.0}, linear)
    nearest = np.float32([[2, 6, 0], [32, 36, 0]]).reshape(1, 2, 3, 1)
    check("CropAndResize", operands, {"method": "nearest"}, nearest)


def test_bad_attributes_are_refused():
    g = Graph()
    g.output(flex(g, "BiasAdd", g.input("float32", [1, 2, 2, 2]), [1.0, 2.0], data_format="NCHW"))
    assert_refused(g, "NCHW")
    for options in (as_options("Pack", b"\x2a\x7f"), b"\x01", bytes(flexbuffers.Dumps(["Pack"]))):
        g = Graph()
        g.output(g.custom("FlexPack", g.input("float32", [2]), options=options))
        assert_refused(g, "options")


def test_a_converted_model_equals_its_built_in_form(shared, rng):
    content = (shared / "models/small/litert_multi_add_flex.tflite").read_bytes()
    model = unpack(content)
    add = schema.BuiltinOperator.ADD
    model.operatorCodes = [schema.OperatorCodeT(add, None, 1, add) for _ in model.operatorCodes]
    graph = model.subgraphs[0]
    inputs = [random_array(rng, "float32", graph.tensors[i].shape) for i in graph.inputs]
    assert_outputs_agree(TWITE.run(content, inputs), LITERT_REF.run(pack(model), inputs))


def test_a_twin_ignores_the_bounds_of_a_finished_subgraph():
    # Both subgraphs have four tensors, and the unused result of UNIQUE has the number of `y`.
    g = Graph()
    x, y = g.input(np.array([1, 1, 1, 2], "float32")), g.tensor("float32", [4])
    body = g.subgraph()
    values = body.input("float32", [4])
    distinct, numbers = body.tensor("float32", [4]), body.tensor("int32", [4])
    body.op("UNIQUE", values, outputs=[distinct, numbers])
    body.output(body.op("CAST", numbers, dtype="float32"))
    g.op("IF", np.array([True]), x, outputs=[y], then_subgraph_index=1, else_subgraph_index=1)
    assert TWITE.run(g.output(flex(g, "Neg", y)))[0].tolist() == [0, 0, 0, -1]
