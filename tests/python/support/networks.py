"""Seeded random convolutional networks.

Weight scales are chosen so that most outputs neither saturate nor vanish, since either would hide
an error in the layers before.
"""

import numpy as np

from support.arrays import random_array, random_quant
from support.builder import Graph
from support.tensors import Quant

# Around the widths of vectors and of tiles, and the 1 and 3 of first layers.
CHANNELS = [1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 40, 48, 49, 63, 64, 65, 96]
ACTIVATIONS = ["NONE", "NONE", "NONE", "RELU", "RELU", "RELU6", "RELU6", "RELU_N1_TO_1"]
# The multiplier of a one-term dot product that spreads typical codes over the output's range.
TYPICAL_MULTIPLIER = 0.007


class RandomNetwork:
    """`dtype` is int8, uint8 or float32. Each layer method takes a tensor and gives another."""

    def __init__(self, rng, dtype):
        self.rng = rng
        self.dtype = dtype
        self.graph = Graph()

    def generate(self):
        """A few layers, then a classifier's head half of the time."""
        side = self.pick([6, 12, 24, 40])
        height, width = self.rng.integers(1, side, 2, endpoint=True)
        shape = [self.pick([1, 1, 1, 2, 3]), height, width, self.pick([1, 3, 3] * 4 + CHANNELS)]
        x = self.graph.input(self.dtype, shape, self.quant())
        layers = [self.conv, self.depthwise, self.pointwise, self.bottleneck] * 2
        layers += [self.pool, self.pool, self.pad, self.add, self.requantize]
        for _ in range(self.rng.integers(1, 5)):
            x = self.pick(layers)(x)
            if self.chance(0.15):
                self.graph.output(x)
        if self.chance(0.5):
            x = self.head(x)
        return self.graph if x in self.graph.outputs else self.graph.output(x)

    def head(self, x):
        if self.chance(0.7):
            x = self.mean(x)
        # LiteRT, the only oracle for uint8, rounds FULLY_CONNECTED in double precision.
        if self.dtype != "uint8":
            x = self.dense(x)
        if self.chance(0.5):
            self.graph.output(x)
            x = self.softmax(x)
        return x

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def quant(self, activation="NONE"):
        if self.dtype == "float32":
            return None
        quant = random_quant(self.rng, self.dtype, span=3 if activation == "RELU_N1_TO_1" else 8)
        lowest = np.iinfo(self.dtype).min
        if activation in ("RELU", "RELU6") and self.chance(0.7):
            return quant._replace(zero_point=lowest)
        if self.chance(0.8):
            return quant._replace(zero_point=lowest + int(self.rng.integers(88, 168)))
        return quant

    def window(self, x, *, dilate):
        """Gives the kernel's extents, the output's extents and the options."""
        kernel = np.array([self.pick([3, 3, 3, 5, 2])] * 2)
        stride = np.array([self.pick([1, 1, 2])] * 2)
        dilation = np.array([1, 1])
        if self.chance(0.25):
            kernel, stride = self.rng.integers(1, 8, 2), self.rng.integers(1, 4, 2)
        if dilate and self.chance(0.2):
            dilation = self.rng.integers(1, 4, 2)
        valid_extents = np.array(x.shape[1:3]) - (kernel - 1) * dilation
        valid = valid_extents.min() > 0 and self.chance(0.4)
        options = {"padding": "VALID" if valid else "SAME"}
        options |= {"stride_h": stride[0], "stride_w": stride[1]}
        if dilate:
            options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
        extents = valid_extents if valid else np.array(x.shape[1:3])
        return kernel, -(-extents // stride), options

    def weighted(self, op, x, weight_shape, axis, shape, **options):
        rng, channels = self.rng, weight_shape[axis]
        depth = np.prod(weight_shape) // channels
        activation = options.setdefault("fused_activation_function", self.pick(ACTIVATIONS))
        quant = self.quant(activation)
        if self.dtype == "float32":
            weights = random_array(rng, "float32", weight_shape) / np.float32(np.sqrt(depth))
            bias = random_array(rng, "float32", [channels], -1, 1)
            return self.graph.op(op, x, weights, bias, shape=shape, **options)

        signed = self.dtype == "int8"
        per_channel = signed and op != "FULLY_CONNECTED" and self.chance(0.8)
        octaves = 6 if self.chance(0.1) else 1
        spread = 2 ** rng.uniform(-octaves, octaves, channels if per_channel else None)
        multiplier = TYPICAL_MULTIPLIER / np.sqrt(depth) * spread
        scale = np.float32(multiplier * quant.scale / x.quant.scale)
        weights = self.graph.constant(
            random_array(rng, self.dtype, weight_shape, -127 if signed else 0),
            Quant(scale, 0 if signed else rng.integers(112, 144), axis if per_channel else 0),
        )
        bias_codes = (rng.uniform(-40, 40, channels) / multiplier).astype(np.int32)
        bias = self.graph.constant(bias_codes, Quant(scale * np.float32(x.quant.scale)))
        return self.graph.op(op, x, weights, bias, shape=shape, quant=quant, **options)

    def conv(self, x):
        kernel, extents, options = self.window(x, dilate=True)
        channels = self.pick(CHANNELS)
        shape = [x.shape[0], *extents, channels]
        return self.weighted("CONV_2D", x, [channels, *kernel, x.shape[3]], 0, shape, **options)

    def pointwise(self, x, channels=None, **options):
        channels = channels or self.pick(CHANNELS)
        shape = [*x.shape[:3], channels]
        return self.weighted("CONV_2D", x, [channels, 1, 1, x.shape[3]], 0, shape, **options)

    def depthwise(self, x):
        kernel, extents, options = self.window(x, dilate=True)
        multiplier = self.pick([1, 1, 2, 3, 8]) if x.shape[3] <= 8 else 1
        channels = x.shape[3] * multiplier
        shape = [x.shape[0], *extents, channels]
        options["depth_multiplier"] = multiplier
        return self.weighted("DEPTHWISE_CONV_2D", x, [1, *kernel, channels], 3, shape, **options)

    def bottleneck(self, x):
        """MobileNetV2's block: expand, depthwise, project, and add the input if it fits."""
        expanded = self.pointwise(x, self.pick([*CHANNELS, 144]), fused_activation_function="RELU6")
        y = self.pointwise(self.depthwise(expanded), x.shape[3], fused_activation_function="NONE")
        return self.add(x, y) if y.shape == x.shape else y

    def dense(self, x):
        units, depth = self.pick(CHANNELS), np.prod(x.shape[1:])
        return self.weighted("FULLY_CONNECTED", x, [units, depth], 0, [x.shape[0], units])

    def add(self, x, y=None):
        if y is None:
            shape = self.pick([x.shape, x.shape, x.shape[3:], [1]])
            y = self.graph.input(self.dtype, shape, self.quant())
        activation = self.pick(ACTIVATIONS)
        options = {"quant": self.quant(activation), "fused_activation_function": activation}
        return self.graph.op("ADD", *self.pick([(x, y), (y, x)]), shape=x.shape, **options)

    def curve(self, x):
        """An activation that is an operator of its own."""
        op = self.pick(["HARD_SWISH", "LOGISTIC", "PRELU", "PRELU", "LEAKY_RELU", "MUL"])
        if op == "LOGISTIC":
            quant = x.quant and Quant(1 / 256, np.iinfo(self.dtype).min)
            return self.graph.op(op, x, shape=x.shape, quant=quant)
        if op in ("PRELU", "MUL"):
            values = random_array(self.rng, self.dtype, self.pick([x.shape[3:], x.shape[3:], [1]]))
            factors = self.graph.constant(
                values, x.quant and random_quant(self.rng, self.dtype, span=2)
            )
            operands = (factors, x) if op == "MUL" and self.chance(0.5) else (x, factors)
            return self.graph.op(op, *operands, shape=x.shape, quant=self.quant())
        options = {"alpha": 0.2} if op == "LEAKY_RELU" else {}
        return self.graph.op(op, x, shape=x.shape, quant=self.quant(), **options)

    def square(self, x, channels, taps, dilation=1, padding="SAME", **options):
        """A convolution at stride 1."""
        cut = (taps - 1) * dilation if padding == "VALID" else 0
        shape = [x.shape[0], x.shape[1] - cut, x.shape[2] - cut, channels]
        options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
        weight_shape = [channels, taps, taps, x.shape[3]]
        return self.weighted("CONV_2D", x, weight_shape, 0, shape, padding=padding, **options)

    def pool(self, x):
        kernel, extents, options = self.window(x, dilate=False)
        options |= {"filter_height": kernel[0], "filter_width": kernel[1]}
        options["fused_activation_function"] = self.pick(["NONE", "NONE", "RELU6"])
        op = self.pick(["AVERAGE_POOL_2D", "MAX_POOL_2D"])
        return self.graph.op(op, x, shape=[x.shape[0], *extents, x.shape[3]], **options)

    def pad(self, x):
        paddings = self.rng.integers(0, 3, (4, 2), np.int32)
        paddings[0] = 0
        paddings[3] *= self.chance(0.3)
        return self.graph.op("PAD", x, paddings, shape=x.shape + paddings.sum(axis=1))

    def requantize(self, x):
        if self.dtype == "float32":
            return self.graph.op("RELU", x, shape=x.shape)
        return self.graph.op("QUANTIZE", x, shape=x.shape, quant=self.quant())

    def mean(self, x):
        keep = self.chance(0.5)
        shape = [x.shape[0], *[1, 1] * keep, x.shape[3]]
        quant = self.pick([x.quant, self.quant()])
        return self.graph.op("MEAN", x, [1, 2], shape=shape, quant=quant, keep_dims=keep)

    def softmax(self, x):
        quant = x.quant and Quant(1 / 256, np.iinfo(self.dtype).min)
        return self.graph.op("SOFTMAX", x, shape=x.shape, quant=quant, beta=self.pick([1.0, 0.7]))
