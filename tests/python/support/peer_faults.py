"""The smallest models for faults that users have reported in LiteRT and TFLite Micro.

Each function takes a random generator and gives a Graph. `MODELS` lists them with their oracles,
so that every target can be put through the same cases.
"""

import struct

import numpy as np

from support.arrays import random_array
from support.builder import Graph
from support.engines import LITERT, LITERT_REF, TFLM
from support.layers import FLOAT, INT8, INT8_PER_CHANNEL, Layer
from support.recurrent import Lstm


def _floats(rng, *shape):
    return random_array(rng, "float32", shape, -0.5, 0.5)


def hybrid(rng, *, as_float=False):
    """What the converter makes without calibration data, or the same numbers in float."""
    g = Graph()

    def weights(*shape):
        codes = random_array(rng, "int8", shape, -127)
        scales = np.float32(rng.uniform(1, 2, shape[0]) / 127 / np.sqrt(codes[0].size))
        if as_float:
            return (codes.T * scales).T
        return g.constant(codes, (scales, 0))

    x = g.input(np.float32(rng.uniform(0, 1, (1, 16, 16, 1))))
    x = g.op("CONV_2D", x, weights(4, 3, 3, 1), _floats(rng, 4), fused_activation_function="RELU")
    return g.output(g.op("FULLY_CONNECTED", x, weights(64, 1024), _floats(rng, 64)))


def uint8_classifier(rng):
    g = Graph()
    x = g.input("uint8", [1, 8, 8, 3], (1 / 128, 128))
    weights = g.constant(random_array(rng, "uint8", [6, 3, 3, 3]), (1 / 256, 121))
    bias = g.constant(random_array(rng, "int32", [6]), (1 / 32768, 0))
    logits = g.op("CONV_2D", x, weights, bias, quant=(0.04, 110))
    return g.output(g.op("SOFTMAX", logits, beta=1.0, quant=(1 / 256, 0)))


def mediapipe_upsampling(rng, *, builtin=False):
    """With `builtin`, the same layer as TRANSPOSE_CONV and ADD."""
    g = Graph()
    x, weights, bias = g.input(_floats(rng, 1, 4, 4, 8)), _floats(rng, 3, 2, 2, 8), _floats(rng, 3)
    shape = [1, 8, 8, 3]
    if builtin:
        y = g.op("TRANSPOSE_CONV", shape, weights, x, stride_h=2, stride_w=2)
        return g.output(g.op("ADD", y, bias))
    options = struct.pack("<3i", 1, 2, 2)
    name = "Convolution2DTransposeBias"
    return g.output(g.custom(name, x, weights, bias, options=options, shape=shape))


def reshape_with_a_batch_of_one(rng):
    g = Graph()
    flat = g.op("RESHAPE", g.input("float32", [1, 4, 4, 3]), [1, 48], shape=[1, 48])
    y = g.op("FULLY_CONNECTED", flat, _floats(rng, 5, 48), _floats(rng, 5), shape=[1, 5])
    return g.output(y)


def add_with_a_tiny_output_scale(_rng):
    g = Graph()
    a = g.input(np.int8([[-128, -3, -1, 0, 0, 1, 5, 127]]), quant=(1, 0))
    b = g.input(np.int8([[-128, 3, 0, 0, 1, -2, 5, 127]]), quant=(1, 0))
    return g.output(g.op("ADD", a, b, quant=(1e-6, 0), shape=[1, 8]))


def _conv(rng, input_shape, weight_shape, **options):
    layer = Layer(rng, INT8_PER_CHANNEL, input_shape, weight_shape)
    return layer.finish("CONV_2D", layer.x, layer.weights, layer.bias, **options)


def conv_with_many_scales(rng):
    return _conv(rng, [1, 2, 2, 2], [64, 1, 1, 2])


def dense_with_unlike_scales(rng):
    g = Graph()
    scales = np.float32([1e-4, 1e-2, 1e-4, 1e-2])
    weights = g.constant(random_array(rng, "int8", [4, 16], -127), (scales, 0))
    bias = g.constant(random_array(rng, "int32", [4]), (scales * np.float32(0.05), 0))
    x = g.input("int8", [1, 16], (0.05, 3))
    return g.output(g.op("FULLY_CONNECTED", x, weights, bias, quant=(0.15, -2)))


def dense_without_bias(rng, *, zeros=False):
    """With `zeros`, the same layer with a bias of zeros."""
    layer = Layer(rng, INT8, [1, 8], [4, 8])
    layer.x.table.quantization.zeroPoint = [-37]
    bias = layer.graph.constant(np.zeros(4, np.int32), layer.bias.quant) if zeros else None
    return layer.finish("FULLY_CONNECTED", layer.x, layer.weights, bias)


def conv_with_many_outputs(rng):
    return _conv(rng, [1, 80, 80, 3], [8, 3, 3, 3])


def conv_with_uneven_padding(rng):
    return _conv(rng, [1, 8, 9, 8], [8, 3, 3, 8], stride_h=2, stride_w=2, padding="SAME")


def transposed_conv_with_odd_padding(rng):
    layer = Layer(rng, INT8_PER_CHANNEL, [1, 4, 4, 8], [4, 4, 4, 8])
    operands = [1, 8, 8, 4], layer.weights, layer.x, layer.bias
    return layer.finish("TRANSPOSE_CONV", *operands, stride_h=2, stride_w=2, padding="SAME")


def space_to_batch_with_a_free_batch(_rng):
    """The converter stores 1 for the output's batch, which it cannot know."""
    g = Graph()
    x = g.input("float32", [1, 8, 8, 1], shape_signature=[-1, 8, 8, 1])
    y = g.tensor("float32", [1, 4, 4, 1], shape_signature=[-1, 4, 4, 1])
    g.op("SPACE_TO_BATCH_ND", x, [2, 2], [[0, 0], [0, 0]], outputs=[y])
    return g.output(y)


def integer_lstm(rng, kind="int8", *, batch=2, steps=3):
    return Lstm(kind, batch=batch, steps=steps, depth=4, units=5).graph(rng)


def chain_of_convolutions(rng):
    g = Graph()
    x = g.input("float32", [1, 8, 8, 4])
    for _ in range(3):
        x = g.op("CONV_2D", x, _floats(rng, 4, 3, 3, 4), _floats(rng, 4))
    return g.output(x)


def embedding_then_classifier(rng):
    """The embedding is the tensor called "embedding"."""
    layer = Layer(rng, FLOAT, [1, 8], [16, 8])
    g = layer.graph
    embedding = g.tensor("float32", [1, 16], name="embedding")
    operands = layer.x, layer.weights, layer.bias
    g.op("FULLY_CONNECTED", *operands, outputs=[embedding], fused_activation_function="RELU")
    return layer.finish("FULLY_CONNECTED", embedding, _floats(rng, 4, 16), _floats(rng, 4))


HEADS = {"boxes": 16, "labels": 32, "scores": 2}


def three_heads(rng):
    """The file's order, the signature's and the alphabet's all differ."""
    g = Graph()
    x = g.input("float32", [1, 3, 3, 32])
    heads = {
        name: g.op(
            "CONV_2D", x, _floats(rng, count, 1, 1, 32), _floats(rng, count), shape=[1, 3, 3, count]
        )
        for name, count in HEADS.items()
    }
    g.output(heads["labels"], heads["scores"], heads["boxes"])
    g.signature(
        "detect", {"image": x}, {name: heads[name] for name in ("scores", "boxes", "labels")}
    )
    return g


# An oracle of None means that no peer gives the right answer exactly.
MODELS = {
    hybrid: None,
    uint8_classifier: LITERT_REF,
    mediapipe_upsampling: LITERT,
    reshape_with_a_batch_of_one: TFLM,
    add_with_a_tiny_output_scale: None,
    conv_with_many_scales: TFLM,
    dense_with_unlike_scales: TFLM,
    dense_without_bias: TFLM,
    conv_with_many_outputs: TFLM,
    conv_with_uneven_padding: TFLM,
    transposed_conv_with_odd_padding: TFLM,
    space_to_batch_with_a_free_batch: LITERT_REF,
    integer_lstm: TFLM,
    chain_of_convolutions: TFLM,
    embedding_then_classifier: TFLM,
    three_heads: TFLM,
}
