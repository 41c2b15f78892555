"""TRANSPOSE_CONV, Convolution2DTransposeBias, CONV_3D and CONV_3D_TRANSPOSE."""

import itertools
import struct

import numpy as np
import pytest
from support import (
    LITERT,
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    random_array,
)
from support.layers import (
    ACTIVATIONS,
    FLOAT,
    HYBRID_PER_CHANNEL,
    INT8,
    INT8_PER_CHANNEL,
    INT16,
    INT16_NARROW,
    UINT8,
    Layer,
    assert_as_close_as_litert,
)


def output_extents(rng, extents, reach, stride, padding):
    """Any of those that a convolution would bring back to `extents`."""
    return (extents - 1) * stride + (1 if padding == "SAME" else reach) + rng.integers(0, stride)


def transposed(rng, types, kernel=None, stride=None, depth=None, **details):
    """Gives the layer, the output shape and the options."""
    kernel = rng.integers(1, 6, 2) if kernel is None else np.array(kernel)
    stride = rng.integers(1, 4, 2) if stride is None else np.array(stride)
    padding = str(rng.choice(["SAME", "VALID"]))
    batch, extents = rng.integers(1, 3), rng.integers(1, 6, 2)
    depth, channels = depth or rng.integers(1, 12), rng.integers(2, 20)
    layer = Layer(rng, types, [batch, *extents, depth], [channels, *kernel, depth], **details)
    shape = np.int32([batch, *output_extents(rng, extents, kernel, stride, padding), channels])
    return layer, shape, {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}


@pytest.mark.parametrize(
    "types", [FLOAT, INT8, INT8_PER_CHANNEL, UINT8, INT16, INT16_NARROW], ids=str
)
def test_transpose_conv(types, rng, isa):
    for case in range(8):
        layer, shape, options = transposed(rng, types)
        options["fused_activation_function"] = str(rng.choice(ACTIVATIONS))
        bias = [layer.bias] if case % 4 or types is INT16_NARROW else []
        g = layer.finish("TRANSPOSE_CONV", shape, layer.weights, layer.x, *bias, **options)
        assert_agrees(g, LITERT_REF if types is INT16_NARROW else types.oracle)


def test_every_small_kernel_and_stride(rng):
    for taps, stride, _ in itertools.product(range(1, 9), range(1, 6), range(3)):
        layer, shape, options = transposed(
            rng, INT8_PER_CHANNEL, [taps, 9 - taps], [stride, 6 - stride]
        )
        g = layer.finish("TRANSPOSE_CONV", shape, layer.weights, layer.x, layer.bias, **options)
        assert_agrees(g, LITERT_REF)


def test_weights_and_bias_may_be_inputs(rng, isa):
    layer, shape, options = transposed(
        rng, INT8_PER_CHANNEL, [3, 3], [2, 2], varying=["weights", "bias"]
    )
    g = layer.finish("TRANSPOSE_CONV", shape, layer.weights, layer.x, layer.bias, **options)
    assert_agrees(g, TFLM)


@pytest.mark.parametrize("depth", [6, 48])
def test_hybrid(depth, rng, isa):
    def pair():
        layer, shape, options = transposed(rng, HYBRID_PER_CHANNEL, depth=depth)
        twin = Graph()
        x = twin.input(layer.x.data)
        twin.output(twin.op("TRANSPOSE_CONV", shape, layer.real_weights(), x, **options))
        return layer.finish("TRANSPOSE_CONV", shape, layer.weights, layer.x, **options), twin

    assert_as_close_as_litert(pair() for _ in range(4))


def test_a_stored_batch_of_one_takes_a_batch(rng):
    g = Graph()
    x, weights = g.input("float32", [1, 3, 3, 2]), random_array(rng, "float32", [4, 3, 3, 2])
    g.output(g.op("TRANSPOSE_CONV", [1, 6, 6, 4], weights, x, stride_h=2, stride_w=2))
    images = random_array(rng, "float32", [3, 3, 3, 2])
    expected = np.concatenate([LITERT_REF.run(g, [image[None]])[0] for image in images])
    assert_outputs_agree(TWITE.run(g, [images]), [expected])
    assert_refused(
        g, "needs an input extent of 3, but it is 4", [np.ones((1, 4, 3, 2), np.float32)]
    )


def mediapipe(layer, options, shape):
    padding = 1 + (options["padding"] == "VALID")
    fields = struct.pack("<3i", padding, options["stride_w"], options["stride_h"])
    operands = layer.x, layer.weights, layer.bias
    g = layer.graph
    return g.output(g.custom("Convolution2DTransposeBias", *operands, options=fields, shape=shape))


def test_mediapipe_transpose_bias(rng, isa):
    for kernel in (2, 3, 4):
        layer, shape, options = transposed(rng, FLOAT, [kernel] * 2, [2, 2])
        assert_agrees(mediapipe(layer, options, shape), LITERT)


@pytest.mark.parametrize(("padding", "extents"), [("SAME", (8, 9)), ("VALID", (9, 11))])
def test_mediapipe_rule_for_a_shape_that_is_not_stored(padding, extents, rng):
    layer = Layer(rng, FLOAT, [1, 4, 5, 2], [3, 3, 3, 2])
    g = mediapipe(layer, {"padding": padding, "stride_h": 2, "stride_w": 2}, None)
    assert TWITE.run(g)[0].shape == (1, *extents, 3)


def volume_window(rng):
    kernel, stride, dilation = rng.integers(1, [[4], [4], [3]], (3, 3))
    options = {"padding": str(rng.choice(["SAME", "VALID"]))}
    options["fused_activation_function"] = str(rng.choice(ACTIVATIONS))
    for axis, name in enumerate("dhw"):
        options |= {f"stride_{name}": stride[axis], f"dilation_{name}_factor": dilation[axis]}
    return kernel, (kernel - 1) * dilation + 1, stride, options


def test_conv_3d(rng, isa):
    for case in range(10):
        kernel, reach, _, options = volume_window(rng)
        batch, depth, channels = rng.integers(1, [3, 6, 10])
        shape = [batch, *(reach + rng.integers(0, 5, 3)), depth]
        layer = Layer(rng, FLOAT, shape, [*kernel, depth, channels], 4)
        bias = [layer.bias] if case % 3 else []
        assert_agrees(layer.finish("CONV_3D", layer.x, layer.weights, *bias, **options), LITERT_REF)


def test_conv_3d_transpose(rng, isa):
    for case in range(10):
        kernel, reach, stride, options = volume_window(rng)
        (batch, depth, channels), extents = rng.integers(1, [3, 6, 10]), rng.integers(1, 5, 3)
        layer = Layer(rng, FLOAT, [batch, *extents, depth], [*kernel, channels, depth], 3)
        shape = [batch, *output_extents(rng, extents, reach, stride, options["padding"]), channels]
        operands = [np.int32(shape), layer.weights, layer.x, *([layer.bias] if case % 3 else [])]
        assert_agrees(layer.finish("CONV_3D_TRANSPOSE", *operands, **options), LITERT_REF)


@pytest.mark.parametrize(
    ("shape", "weights", "stride", "message"),
    [
        ([1, 4, 4], [3, 2, 2, 5], 2, "does not match"),
        ([1, 4, 4, 2], [3, 2, 2, 5], 2, "does not match"),
        ([1, -4, 4, 3], [3, 2, 2, 5], 2, "negative"),
        ([1, 4, 4, 3], [3, 2, 2, 4], 2, "expects 4 input channels"),
        ([1, 4, 4, 3], [3, 2, 2, 5], 0, "at least 1"),
    ],
)
def test_bad_operands(shape, weights, stride, message):
    g = Graph()
    operands = shape, np.ones(weights, np.float32), g.input("float32", [1, 2, 2, 5])
    assert_refused(
        g.output(g.op("TRANSPOSE_CONV", *operands, stride_h=stride, stride_w=2)), message
    )
