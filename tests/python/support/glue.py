"""Random networks of what converters leave between layers."""

import math

import numpy as np

from support.arrays import random_array
from support.builder import Graph
from support.control_flow import accumulate, add_if, add_loop
from support.tensors import Quant

EXTENTS = [1, 1, 2, 2, 3, 4, 4, 5, 6, 8, 8, 12, 16, 24, 33]
MAX_ELEMENTS = 60_000


class RandomGlue:
    """`kind` is "float32", "int8" or "hybrid". Any step may read, or give out, an earlier value."""

    def __init__(self, rng, kind, graph=None):
        self.rng, self.kind, self.g = rng, kind, graph or Graph()
        self.dtype = "int8" if kind == "int8" else "float32"
        self.values = []
        self.stateful = False

    def generate(self):
        shape = [self.pick(EXTENTS) for _ in range(self.pick([2, 3, 4, 4, 4]))]
        if self.chance(0.3):
            shape[1] *= self.pick([4, 9, 16])
        while math.prod(shape) > MAX_ELEMENTS // 2:
            shape[int(np.argmax(shape))] //= 2
        x = self.g.input(self.dtype, shape, self.quant())
        self.values.append(x)
        x = self.steps(x, self.pick([2, 3, 4, 6]), [self.loop, self.branch, self.state])
        kept = [v for v in self.values[1:] if v is not x and self.chance(0.06)]
        return self.g.output(x, *kept)

    def steps(self, x, count, more=()):
        kinds = [self.unary, self.swish, self.arithmetic, self.arithmetic, self.transpose]
        kinds += [self.transpose, self.pad, self.crop, self.crop, self.reshape, self.broadcast]
        kinds += [self.conv, self.conv, self.conv, self.dense, self.unrolled, self.dilated]
        kinds += [self.resize, self.norm, self.softmax, self.reduce, self.product, self.attention]
        kinds += [self.join, self.update, *more]
        for _ in range(count):
            y = self.pick(kinds)(self.pick(self.values) if self.chance(0.1) else x)
            x = y if math.prod(y.shape) <= MAX_ELEMENTS else x
        return x

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def quant(self):
        if self.dtype == "int8":
            return Quant(float(self.rng.uniform(0.02, 0.05)), int(self.rng.integers(-20, 20)))
        return None

    def op(self, name, shape, *inputs, **options):
        self.values.append(self.g.op(name, *inputs, shape=shape, **options))
        return self.values[-1]

    def constant(self, shape):
        if self.dtype == "float32" and self.chance(0.1):
            return self.g.constant(np.full(shape, self.pick([0, 1]), "float32"))
        inner = shape[self.rng.integers(len(shape) + 1) :] if self.chance(0.3) else shape
        data = np.broadcast_to(random_array(self.rng, self.dtype, inner), shape)
        return self.g.constant(data.copy(), self.quant())

    def activation(self):
        return {"fused_activation_function": self.pick(["NONE"] * 5 + ["RELU", "RELU6"])}

    def squash(self, name, x, scale, zero_point, **options):
        return self.op(name, x.shape, x, quant=x.quant and Quant(scale, zero_point), **options)

    def unary(self, x):
        name = self.pick(["RELU", "RELU6", "HARD_SWISH", "TANH", "LEAKY_RELU"])
        if name == "TANH":
            return self.squash(name, x, 1 / 128, 0)
        return self.op(name, x.shape, x, **({"alpha": 0.2} if name == "LEAKY_RELU" else {}))

    def binary(self, name, a, b, **options):
        shape = np.broadcast_shapes(a.shape, b.shape)
        return self.op(name, shape, a, b, quant=self.quant(), **options)

    def swish(self, x):
        return self.binary("MUL", x, self.squash("LOGISTIC", x, 1 / 256, -128))

    def partner(self, x):
        fits = [v for v in self.values if v.shape == x.shape]
        if self.chance(0.4):
            return self.pick(fits)
        shape = self.pick([[], x.shape[-1:], x.shape[-1:], [self.pick([1, n]) for n in x.shape]])
        return self.constant(shape)

    def arithmetic(self, x):
        name = self.pick(["ADD", "ADD", "MUL", "MUL", "SUB", "PRELU"])
        if name == "PRELU":
            return self.binary(name, x, self.constant(x.shape[-1:]))
        pair = [x, self.partner(x)][:: self.pick([1, -1])]
        return self.binary(name, *pair, **self.activation())

    def transpose(self, x, order=None):
        order = order or self.rng.permutation(len(x.shape)).tolist()
        return self.op("TRANSPOSE", [x.shape[axis] for axis in order], x, order)

    def pad(self, x, amounts=None):
        amounts = amounts or [self.pick([[0, 0]] * 3 + [[1, 1], [0, 2]]) for _ in x.shape]
        return self.op("PAD", np.add(x.shape, np.sum(amounts, 1)), x, amounts)

    def crop(self, x):
        size = [n - int(self.rng.integers(n)) if self.chance(0.3) else n for n in x.shape]
        start = [self.pick([0, 0, n - kept]) for n, kept in zip(x.shape, size, strict=True)]
        return self.op("SLICE", size, x, start, size)

    def reshape(self, x, shape=None):
        if shape is None:
            shape, left = [], math.prod(x.shape)
            for _ in range(self.pick([1, 2, 3])):
                shape.append(self.pick([n for n in EXTENTS if left % n == 0]))
                left //= shape[-1]
            shape.insert(self.rng.integers(len(shape) + 1), left)
        return self.op("RESHAPE", shape, x, shape)

    def image(self, x):
        return x if len(x.shape) == 4 else self.reshape(x, [1] * (4 - len(x.shape)) + x.shape)

    def broadcast(self, x):
        shape = [self.pick([1, 3, 8]) if n == 1 else n for n in x.shape]
        wide = self.op("BROADCAST_TO", shape, x, shape)
        return self.arithmetic(wide) if math.prod(shape) <= MAX_ELEMENTS else x

    def weights(self, x, shape, channels, depth):
        """Those of one shape are equal in every model, so that a context finds them again."""
        rng = np.random.default_rng(math.prod(shape))
        codes = rng.integers(-127, 128, shape, "int8")
        scale = 1 / 64 / math.sqrt(depth)
        if self.kind == "float32":
            weights = self.g.constant((codes * scale).astype("float32"))
        else:
            weights = self.g.constant(codes, Quant(scale, 0))
        bias = rng.integers(-100, 100, channels, "int32")
        if x.quant:
            return weights, self.g.constant(bias, Quant(x.quant.scale * scale, 0))
        return weights, self.g.constant(bias.astype("float32") / 100)

    def conv(self, x, taps=None, strides=None):
        x = self.image(x)
        batch, *sides, depth = x.shape
        taps = taps or self.pick([[1, 1], [1, 1], [3, 3], [3, 3], [5, 5], [1, 3], [3, 1], [2, 2]])
        strides = strides or self.pick([[1, 1]] * 3 + [[2, 2], [1, 2]])
        dilation = self.pick([1, 1, 1, 2]) if strides == [1, 1] else 1
        spans = (np.array(taps) - 1) * dilation
        same = any(spans >= sides) or self.chance(0.5)
        sides = -(-(np.array(sides) - (0 if same else spans)) // np.array(strides))
        options = self.activation() | {
            "padding": "SAME" if same else "VALID",
            "stride_h": strides[0],
            "stride_w": strides[1],
            "dilation_h_factor": dilation,
            "dilation_w_factor": dilation,
            "quant": self.quant(),
        }
        if depth > 64:
            return x
        if self.chance(0.3):
            terms = self.weights(x, [1, *taps, depth], depth, math.prod(taps))
            shape = [batch, *sides, depth]
            return self.op("DEPTHWISE_CONV_2D", shape, x, *terms, depth_multiplier=1, **options)
        units = self.pick([depth, depth, *EXTENTS[::2]])
        terms = self.weights(x, [units, *taps, depth], units, math.prod(taps) * depth)
        return self.op("CONV_2D", [batch, *sides, units], x, *terms, **options)

    def dense_layer(self, x):
        depth, units = x.shape[-1], self.pick(EXTENTS)
        terms = self.weights(x, [units, depth], units, depth)
        options = self.activation() | {"keep_num_dims": True, "quant": self.quant()}
        return lambda v: self.op("FULLY_CONNECTED", [*v.shape[:-1], units], v, *terms, **options)

    def dense(self, x):
        return self.dense_layer(x)(x)

    def concatenate(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.op("CONCATENATION", shape, *parts, axis=axis)

    def unrolled(self, x):
        axis = next((i for i, n in enumerate(x.shape[:-1]) if n > 1), 0)
        size = [1 if i == axis else n for i, n in enumerate(x.shape)]
        layer, y = self.dense_layer(x), None
        for turn in list(range(min(x.shape[axis], 4)))[:: self.pick([1, -1])]:
            start = [turn if i == axis else 0 for i in range(len(size))]
            step = layer(self.op("SLICE", size, x, start, size))
            y = self.concatenate([y, step], axis) if y else step
        return y

    def dilated(self, x):
        x = self.image(x)
        batch, rows, columns, depth = x.shape
        down, across = block = [self.pick([1, 2, 3]), self.pick([1, 2])]
        pads = [[down, down + -rows % down], [0, -columns % across]]
        shape = [batch * down * across, -(-rows // down) + 2, -(-columns // across), depth]
        y = self.conv(self.op("SPACE_TO_BATCH_ND", shape, x, block, pads), strides=[1, 1])
        crop = self.pick([0, down - 1])
        shape = [batch, y.shape[1] * down - crop, y.shape[2] * across, y.shape[3]]
        return self.op("BATCH_TO_SPACE_ND", shape, y, block, [[0, crop], [0, 0]])

    def resize(self, x):
        x = self.image(x)
        size = [n * self.pick([1, 2, 2, 3]) + self.chance(0.2) for n in x.shape[1:3]]
        name = self.pick(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
        options = self.pick([{}, {"align_corners": True}, {"half_pixel_centers": True}])
        y = self.op(name, [x.shape[0], *size, x.shape[3]], x, size, **options)
        return self.conv(y, [1, 1], [1, 1]) if self.chance(0.6) else y

    def axes(self, x):
        last = len(x.shape) - 1
        return self.pick([[last], [last], list(range(1, last)) or [0], [self.pick(range(last))]])

    def folded(self, name, x, axes):
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        return self.op(name, shape, x, axes, keep_dims=True)

    def reduce(self, x):
        y = self.folded(self.pick(["MEAN", "REDUCE_MAX"]), x, self.axes(x))
        return self.binary(self.pick(["SUB", "MUL"]), x, y) if self.chance(0.7) else y

    def norm(self, x):
        if x.quant:
            return self.reduce(x)
        axes = self.axes(x)
        mean = self.folded("MEAN", x, axes)
        centred = self.binary("SUB", x, mean)
        squares = self.binary("MUL", *[self.pick([centred, centred, x])] * 2)
        variance = self.folded("MEAN", squares, axes)
        variance = self.binary("ADD", variance, self.g.constant(np.float32(0.1)))
        scale = self.op("RSQRT", variance.shape, variance)
        if self.chance(0.5):
            return self.arithmetic(self.binary("MUL", self.pick([centred, centred, x]), scale))
        scale = self.binary("MUL", scale, self.partner(x))
        shift = self.binary("SUB", self.partner(x), self.binary("MUL", mean, scale))
        return self.binary("ADD", self.binary("MUL", x, scale), shift)

    def softmax(self, x):
        return self.squash("SOFTMAX", x, 1 / 256, -128, beta=0.5)

    def multiply(self, a, b, adjoint):
        shape = [*a.shape[:-1], b.shape[-2 if adjoint else -1]]
        return self.op("BATCH_MATMUL", shape, a, b, adj_y=adjoint, quant=self.quant())

    def product(self, x):
        if x.shape[-2] > 200:
            return x
        y = self.multiply(x, self.unary(x), True)
        return self.transpose(y) if self.chance(0.5) else y

    def attention(self, x):
        if math.prod(x.shape[:-1]) * x.shape[-2] > 2 * MAX_ELEMENTS:
            return x
        scores = self.arithmetic(self.multiply(self.unary(x), x, True))
        return self.multiply(self.softmax(scores), x, False)

    def join(self, x):
        fits = [v for v in self.values if v.shape == x.shape and v.quant == x.quant]
        return self.concatenate([x, self.pick(fits)], self.pick(range(len(x.shape))))

    def update(self, x):
        part = self.crop(x)
        part = self.op("RELU", part.shape, part)
        start = [self.pick([0, n - size]) for n, size in zip(x.shape, part.shape, strict=True)]
        return self.op("DYNAMIC_UPDATE_SLICE", x.shape, x, part, start)

    def body(self, graph, x):
        """Some steps in a subgraph, whose result is like `x`."""
        inner = RandomGlue(self.rng, self.kind, graph)
        inner.values.append(x)
        inner.steps(x, 3)
        y = [v for v in inner.values if v.shape == x.shape][-1]
        if self.chance(0.5) or y.quant != x.quant:
            y = graph.op("ADD", y, x, shape=x.shape, quant=x.quant)
        return [y]

    def loop(self, x):
        trips = self.g.input(np.int32(self.pick([0, 2, 2])))
        self.values += add_loop(self.g, trips, [x], lambda s, _, v: self.body(s, v))
        return self.values[-1]

    def branch(self, x):
        condition = self.g.input(np.bool_(self.chance(0.5)))
        self.values += add_if(self.g, condition, [x], self.body, self.body)
        return self.values[-1]

    def state(self, x):
        if self.stateful:
            return x
        self.stateful = True
        self.values += accumulate(self.g, x)
        return self.pick(self.values[-2:])
