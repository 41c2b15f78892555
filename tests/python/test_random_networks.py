"""Random networks agree with the oracle on every instruction set and number of threads."""

from functools import cache

import numpy as np
import pytest
from support import LITERT_REF, TFLM, Graph, Twite, assert_agrees, assert_outputs_agree
from support.networks import RandomNetwork

ORACLES = {"int8": TFLM, "uint8": LITERT_REF, "float32": LITERT_REF}
QUICK_SEEDS = range(60)
SLOW_SEEDS = range(60, 2000)


def make_case(dtype, seed):
    rng = np.random.default_rng(seed)
    graph = RandomNetwork(rng, dtype).generate()
    content = graph.build()
    calls = [graph.sample_inputs(rng) for _ in range(2)]
    return content, calls, ORACLES[dtype].run_calls(content, calls)


quick_case = cache(make_case)


def check(case, engine, seed):
    content, calls, expected = case
    for ours, theirs in zip(engine.run_calls(content, calls), expected, strict=True):
        assert_outputs_agree(ours, theirs, f"seed {seed} on {engine}")


@pytest.mark.parametrize("dtype", ORACLES)
def test_random_networks(dtype, target):
    for seed in QUICK_SEEDS:
        check(quick_case(dtype, seed), target(1 + seed % 3), seed)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ORACLES)
def test_many_more_random_networks(dtype, isa):
    for seed in SLOW_SEEDS:
        check(make_case(dtype, seed), Twite(1 + seed % 3), seed)


@pytest.mark.parametrize("dtype", ORACLES)
def test_the_networks_outputs_are_varied(dtype):
    outputs = [y for seed in QUICK_SEEDS for y in quick_case(dtype, seed)[2][0] if y.size >= 100]
    assert np.mean([len(np.unique(y)) >= 20 for y in outputs]) > 0.85


def test_uint8_dense_layers(rng, target):
    for _ in range(10):
        network = RandomNetwork(rng, "uint8")
        x = network.graph.input("uint8", rng.integers(1, [5, 300]), network.quant())
        graph = network.graph.output(network.dense(x))
        because = "LiteRT rounds FULLY_CONNECTED in double precision"
        assert_agrees(graph, LITERT_REF, engine=target(1), steps=1, because=because)


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"])
def test_uint8_scales_multiply_in_double_precision(op):
    """With their product rounded to float, this sum would give 251."""
    scale, weight_scale = np.float32([0.023528477, 0.02338353])
    g = Graph()
    x = g.input(np.full([1, 1, 1, 1], 104, "uint8"), quant=(scale, 0))
    weights = g.constant(np.full([1, 1, 1, 1], 103, "uint8"), (weight_scale, 0))
    bias = g.constant([0], (scale * weight_scale, 0))
    operands = ([1, 1, 1, 1], weights, x) if op == "TRANSPOSE_CONV" else (x, weights, bias)
    [y] = assert_agrees(g.output(g.op(op, *operands)), LITERT_REF)
    assert y.item() == 250
