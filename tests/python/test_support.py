"""The harness itself: the oracles read what the builder writes, and a difference is noticed."""

import numpy as np
import pytest
from support import (
    LITERT,
    LITERT_BUILTIN,
    LITERT_REF,
    TFLM,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    random_array,
    random_quant,
)


def test_the_reference_oracles_agree_on_a_per_channel_convolution(rng):
    g = Graph()
    x = g.input("int8", [1, 7, 6, 3], random_quant(rng, "int8"))
    quant = random_quant(rng, "int8", span=0.5, channels=4)
    weights = g.constant(random_array(rng, "int8", [4, 3, 3, 3], -127), quant)
    bias = g.constant(random_array(rng, "int32", [4]), (quant.scale * x.quant.scale, 0))
    g.output(g.op("CONV_2D", x, weights, bias, padding="VALID", stride_w=2))
    [y] = assert_agrees(g, TFLM, calls=2, engine=LITERT_REF)
    assert y.shape == (1, 5, 2, 4)
    assert len(np.unique(y)) > 10


@pytest.mark.parametrize("oracle", [TFLM, LITERT_REF, LITERT_BUILTIN, LITERT], ids=repr)
def test_subgraphs(oracle):
    g = Graph()
    branches = [g.subgraph(), g.subgraph()]
    for branch, op in zip(branches, ["ADD", "MUL"], strict=True):
        branch.output(branch.op(op, branch.input("float32", [2]), [3.0, 4.0], shape=[2]))
    condition, x = g.input([False]), g.input([1.0, 2.0])
    options = {"then_subgraph_index": branches[0], "else_subgraph_index": branches[1]}
    g.output(g.op("IF", condition, x, dtype="float32", **options))
    assert oracle.run(g)[0].tolist() == [3, 8]


@pytest.mark.parametrize("block", [(1, 1), (1, 4), (2, 2)])
def test_sparse_constants(rng, block):
    dense = random_array(rng, "float32", [4, 8]) * (rng.random([4, 8]) < 0.2).astype("float32")
    g = Graph()
    g.output(g.op("DENSIFY", g.constant(dense, sparse_block=block)))
    assert np.array_equal(LITERT_REF.run(g)[0], dense)


def test_packed_and_string_constants():
    g = Graph()
    g.output(g.op("DEQUANTIZE", g.constant([-8, 7, 1], (0.5, 0), dtype="int4"), dtype="float32"))
    g.output(g.op("GATHER", ["a", "", "bcd"], g.input([2, 0]), dtype="string"))
    assert [y.tolist() for y in LITERT_REF.run(g)] == [[-4, 3.5, 0.5], [b"bcd", b"a"]]


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (np.int8([1, 2]), np.int8([1, 3])),
        (np.int8([1, 2]), np.int8([[1, 2]])),
        (np.int8([1, 2]), np.uint8([1, 2])),
        (np.float32([0, 1.0002]), np.float32([0, 1])),
        (np.float32(np.nan), np.float32(1)),
        (np.float32([5, np.inf]), np.float32([1, np.inf])),
        (np.float32(-np.inf), np.float32(np.inf)),
    ],
)
def test_a_difference_is_noticed(actual, expected):
    assert_outputs_agree([actual], [actual])
    with pytest.raises(pytest.fail.Exception):
        assert_outputs_agree([actual], [expected])
