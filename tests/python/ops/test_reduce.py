"""Reductions along axes."""

import numpy as np
import pytest
from support import LITERT_REF, TFLM, TWITE, Graph, assert_agrees, assert_refused, random_quant

REDUCTIONS = [
    ([5], [0]),
    ([3, 131], [-1]),
    ([2, 7, 7, 70], [1, 2]),
    ([1, 25, 5, 64], [2, 1]),
    ([1, 20, 20, 3], [1, 2]),
    ([2, 3, 4, 5], [0, 2]),
    ([2, 3, 4, 5], [1, 3, -1]),
    ([2, 1, 4, 17], [1]),
    ([4, 3, 2], [0, 1, 2]),
    ([300, 33], [0]),
]


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("op", ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"])
def test_reduce(rng, isa, op, dtype):
    quantized = dtype in ("int8", "uint8", "int16")
    g = Graph()
    for shape, axes in REDUCTIONS:
        x = g.input(dtype, shape, random_quant(rng, dtype) if quantized else None)
        quant = x.quant
        if quantized and op in ("MEAN", "SUM"):
            quant = random_quant(rng, dtype, span=8 if op == "MEAN" else 200)
        g.output(g.op(op, x, axes, quant=quant, keep_dims=bool(rng.integers(2))))
    assert_agrees(g, TFLM if dtype == "int8" else LITERT_REF)


@pytest.mark.parametrize("op", ["REDUCE_ALL", "REDUCE_ANY"])
def test_reduce_booleans(rng, op):
    g = Graph()
    for shape, axes in REDUCTIONS:
        g.output(g.op(op, g.input(rng.random(shape) < (0.95 if "ALL" in op else 0.05)), axes))
    assert_agrees(g, LITERT_REF)


def test_reducing_nothing(isa):
    g = Graph()
    x = g.input("float32", [2, 0])
    g.output(g.op("SUM", x, [1]), g.op("MEAN", x, [1]), g.op("SUM", x, [0]))
    total, mean, empty = TWITE.run(g)
    assert total.tolist() == [0, 0]
    assert np.isnan(mean).all()
    assert empty.shape == (0,)


def test_a_bad_axis_is_refused():
    g = Graph()
    g.output(g.op("MEAN", g.input("float32", [2, 3]), [2]))
    assert_refused(g, "axis 2 is out of range")
