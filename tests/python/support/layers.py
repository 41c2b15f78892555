"""Random operands for one layer with weights, in each combination of types."""

from typing import NamedTuple

import numpy as np

from support.arrays import random_array, random_quant
from support.builder import Graph
from support.engines import LITERT_BUILTIN, LITERT_REF, TFLM, TWITE
from support.tensors import Quant


class Types(NamedTuple):
    input: str
    weights: str
    bias: str
    output: str
    per_channel: bool = False

    def __str__(self):
        return "-".join(self[:4]) + "-per_channel" * self.per_channel

    @property
    def oracle(self):
        return LITERT_REF if self.input == "uint8" else TFLM


FLOAT = Types("float32", "float32", "float32", "float32")
INT8 = Types("int8", "int8", "int32", "int8")
INT8_PER_CHANNEL = INT8._replace(per_channel=True)
INT4 = INT8_PER_CHANNEL._replace(weights="int4")
UINT8 = Types("uint8", "uint8", "int32", "uint8")
INT16 = Types("int16", "int8", "int64", "int16", per_channel=True)
INT16_NARROW = INT16._replace(bias="int32")
HYBRID = Types("float32", "int8", "float32", "float32")
HYBRID_PER_CHANNEL = HYBRID._replace(per_channel=True)

ACTIVATIONS = ["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


class Layer:
    """A graph with an input `x`, `weights` and a `bias`, scaled so that few outputs saturate.

    The output channels are `axis` of the weights. `varying` names operands to make inputs.
    """

    def __init__(self, rng, types, input_shape, weight_shape, axis=0, varying=(), **storage):
        g = self.graph = Graph()
        self.types = types
        channels = weight_shape[axis]
        span = 4 / np.sqrt(max(1, np.prod(weight_shape) // max(channels, 1)))

        def quant(dtype, **options):
            return None if dtype == "float32" else random_quant(rng, dtype, **options)

        def operand(name, data, quantization, **options):
            if name in varying:
                return g.input(data, quant=quantization)
            return g.constant(data, quantization, **options)

        data = random_array(rng, types.input, input_shape)
        if types.input == "float32":  # Skewed, as activations are.
            data = np.float32(rng.exponential(size=input_shape) - 0.5)
        self.x = g.input(data, quant=quant(types.input))
        self.quant = quant(types.output, span=16)
        along = {"channels": channels, "axis": axis} if types.per_channel else {}
        weight_quant = quant(types.weights, span=span, symmetric=True, **along)
        if types.weights == "uint8":
            weight_quant = weight_quant._replace(zero_point=int(rng.integers(112, 144)))
        codes = random_array(
            rng, types.weights, weight_shape, -127 if types.weights == "int8" else None
        )
        if weight_quant is None:
            codes *= np.float32(span / 4)
        if "sparse_block" in storage:
            codes[rng.random(weight_shape) < 0.8] = 0
        self.weights = operand("weights", codes, weight_quant, dtype=types.weights, **storage)

        bias, bias_quant = random_array(rng, "float32", [channels]), None
        if types.bias != "float32":
            bias_quant = Quant(np.float32(self.x.quant.scale) * np.float32(weight_quant.scale))
            bias = np.clip(bias / bias_quant.scale, -2e9, 2e9).astype(types.bias)
        self.bias = operand("bias", bias, bias_quant)

    def finish(self, op, *operands, **options):
        """Adds the operator, and gives the graph."""
        y = self.graph.op(op, *operands, dtype=self.types.output, quant=self.quant, **options)
        return self.graph.output(y)

    def real_weights(self):
        scale, zero_point, axis = self.weights.quant
        shape = [-1 if i == axis else 1 for i in range(self.weights.data.ndim)]
        return (self.weights.data - np.float32(zero_point)) * np.float32(scale).reshape(shape)


def assert_as_close_as_litert(pairs):
    """Each pair is a hybrid model and its float twin, whose inputs are the same."""
    ours = theirs = signal = 0
    for hybrid, twin in pairs:
        exact = LITERT_REF.run(twin)
        actual = TWITE.run(hybrid)
        assert actual[0].shape == exact[0].shape
        signal += np.sum(exact[0] ** 2)
        ours += np.sum((actual[0] - exact[0]) ** 2)
        theirs += np.sum((LITERT_BUILTIN.run(hybrid)[0] - exact[0]) ** 2)
    # Where both quantise to the same grid, only float rounding tells them apart.
    assert ours <= theirs * 1.001 < signal / 1000
