"""Pixels and rows that nothing reads are not made."""

import numpy as np
import pytest
from support import LITERT_REF, Graph, Quant, Twite, assert_outputs_agree, random_array
from support.networks import RandomNetwork
from test_rewrites import ORACLES, check, floats, weights

import twite


def work(g):
    steps = twite.Interpreter(model_content=g.build())._get_plan_details()["steps"]
    return sum(step["multiply_accumulates"] for step in steps)


@pytest.mark.parametrize("dtype", ORACLES)
@pytest.mark.parametrize("other", [None, "output", "stride", "inner"])
def test_pixels_that_are_skipped_are_not_made(rng, target, dtype, other):
    for _ in range(4):
        net = RandomNetwork(rng, dtype)
        batch, stride, (rows, columns) = (
            rng.integers(1, 3),
            rng.integers(2, 4),
            rng.integers(5, 14, 2),
        )

        def skip(y, stride):
            shape = [batch, -(-rows // stride), -(-columns // stride), 8]  # noqa: B023
            options = {"stride_h": stride, "stride_w": stride}
            return net.weighted("CONV_2D", y, [8, 1, 1, 8], 0, shape, **options)  # noqa: B023

        x = net.graph.input(dtype, [batch, rows, columns, 8], net.quant())
        inner = net.square(x, 8, 3, net.pick([1, 2]), fused_activation_function="NONE")
        y = net.add(x, net.pointwise(inner, 8, fused_activation_function="NONE"))
        y = net.graph.op("HARD_SWISH", y, shape=y.shape, quant=net.quant())
        g = net.graph.output(skip(y, stride), skip(y, stride + (other == "stride")))
        if other in ("output", "inner"):
            g.output(y if other == "output" else inner)
        check(g, target, ORACLES[dtype])
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("TWITE_ISA", raising=False)
            kept, every = np.prod(g.outputs[0].shape[:3]), batch * rows * columns
            layers = {None: 12 * kept, "inner": 9 * every + 3 * kept}
            assert work(g) == 64 * layers[other] if other in layers else work(g) > 640 * every


@pytest.mark.parametrize("dtype", ORACLES)
def test_rows_that_are_sliced_away_are_not_made(rng, target, dtype):
    for first, rows, other in [(0, 1, None), (11, 1, None), (4, 4, None), (3, 2, 7), (0, 1, "all")]:
        net = RandomNetwork(rng, dtype)
        g, shape = net.graph, [1, 12, 1, 24]
        x = net.pointwise(g.input(dtype, shape, net.quant()), 24)
        mean = g.op("MEAN", x, [3], shape=[1, 12, 1, 1], quant=net.quant(), keep_dims=True)
        y = g.op("SUB", x, mean, shape=shape, quant=net.quant())
        y = net.add(x, net.pointwise(net.curve(net.pointwise(y, 24)), 24))
        y = net.softmax(net.add(y, g.constant(random_array(rng, dtype, shape), net.quant())))
        g.output(g.op("SLICE", y, [0, first, 0, 0], [1, rows, 1, 24], shape=[1, rows, 1, 24]))
        if other == "all":
            g.output(x)
        elif other:
            g.output(g.op("SLICE", x, [0, other, 0, 0], [1, 1, 1, 24], shape=[1, 1, 1, 24]))
        check(g, target, ORACLES[dtype])
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("TWITE_ISA", raising=False)
            assert work(g) == 24 * 24 * (2 * rows + {None: rows, 7: 5, "all": 12}[other])


def test_hybrid_rows_that_are_sliced_away_are_not_made(rng, isa, monkeypatch):
    g = Graph()
    y = g.input(floats(rng, 20, 64))
    for _ in range(2):
        y = g.op("FULLY_CONNECTED", y, weights(g, rng, "int8", [64, 64]), None)
    g.output(g.op("SLICE", y, [13, 0], [6, 64]))
    actual = Twite(1).run(g)
    assert work(g) == 2 * 64 * 64 * (20 if isa == "scalar" else 6)
    monkeypatch.setenv("TWITE_ISA", "scalar")
    assert_outputs_agree(actual, Twite(1).run(g), tolerance=0, because="the sums are integers")


def test_hybrid_layers_skip_pixels_too(rng, isa):
    def build(dtype):
        g, generator = Graph(), np.random.default_rng(0)

        def layer(y, taps, stride=1):
            codes = random_array(generator, "int8", [32, taps, taps, 32], -127)
            matrix = (
                g.constant(codes, Quant(0.002, 0)) if dtype == "int8" else np.float32(codes * 0.002)
            )
            options = {"stride_h": stride, "stride_w": stride, "padding": "SAME"}
            return g.op("CONV_2D", y, matrix, np.zeros(32, "float32"), **options)

        x = g.input(image)
        y = g.op("ADD", x, layer(layer(x, 3), 1))
        return g.output(layer(y, 1, 2), layer(y, 1, 2))

    image = floats(rng, 2, 9, 12, 32)
    expected = LITERT_REF.run(build("float32"))
    assert_outputs_agree(Twite(1).run(build("int8")), expected, tolerance=1e-2, because="8 bits")
    assert work(build("int8")) == 1024 * (12 * 60 if isa != "scalar" else 10 * 216 + 2 * 60)
