"""Chains of copies, which passes compose, and the tuned kernels that run them."""

import numpy as np
import pytest
from support import TWITE, Graph, assert_outputs_agree, random_array


def random_step(rng, g, x, data):
    """Appends a random movement. Gives its tensor, and what NumPy makes of `data`."""
    axis = int(rng.integers(data.ndim))
    match rng.integers(7):
        case 0 | 1:
            order = rng.permutation(data.ndim).astype("int32")
            return g.op("TRANSPOSE", x, order), data.transpose(order)
        case 2:
            shape = rng.permutation(data.shape).astype("int32")
            return g.op("RESHAPE", x, shape), data.reshape(shape)
        case 3:
            begin, step = rng.integers(0, 2, data.ndim) % data.shape, rng.integers(1, 3, data.ndim)
            bounds = np.int32([begin, data.shape, step])
            return g.op("STRIDED_SLICE", x, *bounds), data[tuple(map(slice, *bounds))]
        case 4:
            return g.op("REVERSE_V2", x, [axis]), np.flip(data, axis)
        case 5:
            flipped = g.op("REVERSE_V2", x, [0])
            joined = np.concatenate([data[::-1], data], axis)
            return g.op("CONCATENATION", flipped, x, axis=axis), joined
    amounts = rng.integers(0, 2, (data.ndim, 2))
    return g.op("PADV2", x, amounts, data.flat[0]), np.pad(
        data, amounts, constant_values=data.flat[0]
    )


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_random_chains(rng, isa, dtype):
    for _ in range(100):
        source = random_array(rng, dtype, rng.choice([1, 2, 3, 4, 6, 17], rng.integers(1, 5)))
        g = Graph()
        x, data = g.input(source), source
        for _ in range(rng.integers(2, 6)):
            x, data = random_step(rng, g, x, data)
        assert_outputs_agree(TWITE.run(g.output(x)), [data])


@pytest.mark.parametrize("length", [32, 33, 47, 48, 49, 100])
def test_alternate_words(rng, target, length):
    data = random_array(rng, "int32", [3, length, 2])
    g = Graph()
    even, odd = g.op("UNPACK", g.input(data), outputs=2, num=2, axis=2)
    g.output(even, odd, g.op("PACK", odd, even, values_count=2, axis=2))
    assert_outputs_agree(target().run(g), [data[..., 0], data[..., 1], data[..., ::-1]])


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_between_planes_and_pixels(rng, target, dtype):
    for channels, width in [(2, 8), (3, 9), (3, 1001), (4, 31)]:
        pixels = random_array(rng, dtype, [2, 8, width, channels])
        planes = pixels.transpose(0, 3, 1, 2).copy()
        g = Graph()
        g.output(g.op("TRANSPOSE", g.input(pixels), [0, 3, 1, 2]))
        g.output(g.op("TRANSPOSE", g.input(planes), [0, 2, 3, 1]))
        for ours, expected in zip(target(3).run(g), [planes, pixels], strict=True):
            np.testing.assert_array_equal(ours, expected)


def test_runs_of_every_length(rng, isa):
    for length in [*range(1, 70), 127, 128, 129, 1024]:
        data = random_array(rng, "int8", [9, 3, length])
        g = Graph()
        x, amounts = g.input(data), [[0, 1], [1, 0], [1, 2]]
        g.output(
            g.op("TRANSPOSE", x, [1, 0, 2]), g.op("PAD", x, amounts), g.op("TILE", x, [2, 1, 1])
        )
        expected = [data.transpose(1, 0, 2), np.pad(data, amounts), np.tile(data, [2, 1, 1])]
        picks = random_array(rng, "int32", [length], 0, 2)
        g.output(g.op("GATHER", x, g.input(picks), axis=1))
        assert_outputs_agree(TWITE.run(g), [*expected, data[:, picks]])
