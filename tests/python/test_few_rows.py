"""Dense layers on one vector or a few, in each format that their weights are stored in."""

import numpy as np
import pytest
from support import LITERT_REF, TFLM, TWITE, Graph, assert_agrees, assert_outputs_agree
from support.layers import ACTIVATIONS, FLOAT, HYBRID_PER_CHANNEL, INT8_PER_CHANNEL, Layer

import twite

# Rows, depth and units: every width of a panel, and enough weights for threads.
SMALL = [(1, 33 + 7 * i, units) for i, units in enumerate([1, 9, 17, 47, 50, 75, 90, 100, 129])]
DEEP = [(1, 1000, 1), (1, 1027, 3), (1, 4096, 7)]
LARGE = [(1, 301, 130), (1, 2100, 530), (2, 515, 521), (3, 1024, 257), (4, 2100, 530)]


def assert_has_step(g, name, isa):
    if isa not in (None, "scalar"):
        steps = twite.Interpreter(model_content=g.build())._get_plan_details()["steps"]
        assert [step["kernel"] for step in steps if " dense" in step["kernel"]] == [f"{isa} {name}"]


@pytest.fixture
def native(request):
    """The name of the target's instruction set, unless it is emulated."""
    name = request.node.callspec.params["target"]
    return name if request.getfixturevalue("target") is type(TWITE) else None


def dense(rng, types, rows, depth, units, **options):
    layer = Layer(rng, types, [rows, depth], [units, depth])
    options.setdefault("fused_activation_function", str(rng.choice(ACTIVATIONS)))
    return layer.finish("FULLY_CONNECTED", layer.x, layer.weights, layer.bias, **options)


def test_int8(rng, target, native):
    for extents in SMALL + DEEP + LARGE[:2]:
        g = dense(rng, INT8_PER_CHANNEL, *extents)
        assert_agrees(g, TFLM, engine=target(3))
        assert_has_step(g, "int8 dense", native)


def test_int8_with_int4_weights(rng, target, native):
    for extents in LARGE:
        g = dense(rng, INT8_PER_CHANNEL._replace(weights="int4", per_channel=False), *extents)
        assert_agrees(g, TFLM, engine=target(3))
        assert_has_step(g, "int8 dense of int4", native)


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_hybrid(weights, rng, target, native, monkeypatch):
    for extents in LARGE if weights == "int4" else SMALL + DEEP + LARGE[:2]:
        g = dense(rng, HYBRID_PER_CHANNEL._replace(weights=weights), *extents)
        actual = target(3).run(g)
        assert_has_step(g, "hybrid dense" + " of int4" * (weights == "int4"), native)
        with monkeypatch.context() as patch:
            patch.setenv("TWITE_ISA", "scalar")
            assert_outputs_agree(actual, TWITE.run(g), tolerance=0, because="sums are integers")


def test_float(rng, target):
    for extents in SMALL + DEEP + LARGE[:2]:
        assert_agrees(dense(rng, FLOAT, *extents), LITERT_REF, engine=target(3))


def compact_weights(rng, kind, shape):
    if kind == "float16":  # Down to the least subnormal.
        return np.float32(np.float16(rng.normal(size=shape) * 2.0 ** rng.integers(-25, 2, shape)))
    codes = rng.integers(-128, 128, shape)
    codes[0], codes[1] = 0, rng.choice([-111, 37, 74], shape[1])
    return np.float32(codes) * np.float32(rng.uniform(0.001, 0.01, [shape[0], 1]))


def float_layer(x, weights):
    g = Graph()
    return g.output(g.op("FULLY_CONNECTED", g.input(x), weights, weights[:, 0].copy()))


@pytest.mark.parametrize("kind", ["float16", "int8"])
def test_small_floats_give_the_bits_that_a_large_batch_does(kind, rng, target, native, request):
    if kind == "float16" and request.node.callspec.params["target"] == "haswell":
        pytest.skip("QEMU's VCVTPH2PS flushes subnormal halves under DAZ, which CPUs do not")
    for rows, depth, units in LARGE:
        weights = compact_weights(rng, kind, [units, depth])
        x = np.float32(rng.normal(size=[5, depth]))
        x[0] = np.arange(depth) == 3  # Its results show each bit of one column.
        g = float_layer(x[:rows], weights)
        [actual], [batch] = target(3).run(g), target(3).run(float_layer(x, weights))
        np.testing.assert_array_equal(actual[0], weights[:, 3] + weights[:, 0])
        if native != "scalar":
            np.testing.assert_array_equal(actual, batch[:rows])
        assert_has_step(g, f"float dense of {kind}", native)


@pytest.mark.parametrize("kind", ["float16", "int8"])
@pytest.mark.parametrize("odd", [1 + 2.0**-11, 2.0**-25, 3 * 2.0**-25, 65536, np.nan])
def test_one_weight_that_needs_more_bits_keeps_all_in_float32(odd, kind, rng, isa):
    weights = compact_weights(rng, kind, [128, 80])
    weights[-1, -1] = odd
    g = float_layer(np.ones([1, 80], "float32"), weights)
    assert_agrees(g, LITERT_REF)
    assert_has_step(g, "float dense", isa)


@pytest.mark.parametrize("types", [FLOAT, INT8_PER_CHANNEL], ids=str)
def test_a_convolution_that_covers_its_input(types, rng, isa):
    layer = Layer(rng, types, [1, 5, 3, 7], [100, 5, 3, 7])
    g = layer.finish("CONV_2D", layer.x, layer.weights, layer.bias, padding="VALID")
    assert_agrees(g, TFLM)
    assert_has_step(g, "float dense" if types is FLOAT else "int8 dense", isa)


@pytest.mark.parametrize("rows", [1, 3])
def test_followers_are_absorbed(rows, rng, isa):
    g = Graph()
    weights = compact_weights(rng, "float16", [270, 300])
    x = g.op("FULLY_CONNECTED", g.input("float32", [rows, 300]), weights, None)
    x = g.op("LEAKY_RELU", g.op("ADD", x, g.input("float32", [rows, 270])), alpha=0.2)
    assert_agrees(g.output(g.op("NEG", x)), LITERT_REF)
    assert_has_step(g, "float dense of float16+add+prelu+Unary<Negate, float, float>", isa)
