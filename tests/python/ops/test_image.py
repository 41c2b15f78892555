"""Resizing, normalisation across channels, MediaPipe's pools and RFFT2D."""

import struct

import numpy as np
import pytest
from support import (
    LITERT_BUILTIN,
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    random_array,
    random_quant,
)

FLAGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def graph_input(rng, dtype, shape):
    g = Graph()
    return g, g.input(dtype, shape, None if dtype == "float32" else random_quant(rng, dtype))


def resizes(rng, op, dtype, flags):
    """Any sizes, then the whole factors that networks use."""
    for case in range(12):
        extents = rng.integers(1, 12, 2)
        size = rng.integers(1, 30, 2)
        if case % 2:
            gap = int("align_corners" in flags)
            size = (extents - gap) * rng.choice([1, 2, 3, 4, 8], 2) + gap
        channels = rng.choice([1, 2, 3, 4, 8, 16, 21, 40])
        g, x = graph_input(rng, dtype, [rng.integers(1, 3), *extents, channels])
        yield g.output(g.op(op, x, np.int32(size), **flags))


@pytest.mark.parametrize("flags", FLAGS, ids=lambda flags: "-".join(flags))
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_resize_bilinear(dtype, flags, rng, target):
    for g in resizes(rng, "RESIZE_BILINEAR", dtype, flags):
        assert_agrees(g, TFLM if dtype in ("float32", "int8") else LITERT_REF, engine=target())


@pytest.mark.parametrize("size", [(160, 200), (131, 77)])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_large_resize_on_threads(dtype, size, rng, target):
    g, x = graph_input(rng, dtype, [2, 40, 50, 7])
    g.output(g.op("RESIZE_BILINEAR", x, np.int32(size), half_pixel_centers=True))
    assert_agrees(g, LITERT_REF, engine=target(3))


@pytest.mark.parametrize("size", [(6, 16), (7, 9)])
def test_resizing_plain_bytes(size, isa):
    g = Graph()
    g.output(g.op("RESIZE_BILINEAR", g.input("uint8", [1, 3, 4, 3]), np.int32(size)))
    assert_agrees(g, LITERT_REF)


def test_enlarging_integers_stays_inside_the_image():
    # The scale is rounded up to 2/1024, so the last samples fall past the last pixel.
    g = Graph()
    x = g.input(np.int8([-50, 70]).reshape(1, 1, 2, 1), quant=(1, 0))
    row = TWITE.run(g.output(g.op("RESIZE_BILINEAR", x, [1, 1300])))[0].ravel()
    assert row[0] == -50 and (row[512:] == 70).all()


@pytest.mark.parametrize("flags", [*FLAGS, FLAGS[1] | FLAGS[2]], ids=lambda flags: "-".join(flags))
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_resize_nearest(dtype, flags, rng):
    for g in resizes(rng, "RESIZE_NEAREST_NEIGHBOR", dtype, flags):
        assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("op", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
def test_resize_edge_cases(op, isa):
    def resize(shape, size):
        g = Graph()
        return g.output(g.op(op, g.input("float32", shape), size))

    assert TWITE.run(resize([0, 2, 2, 3], [4, 5]))[0].shape == (0, 4, 5, 3)
    assert_refused(resize([1, 0, 2, 3], [4, 5]), "no pixels")
    assert_refused(resize([1, 2, 2, 3], [4, 0]), "positive height and width")
    assert_refused(resize([1, 2, 2, 3], [1 << 20, 1 << 20]), "elements")


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_l2_normalization(dtype, rng):
    quant = {"float32": None, "int8": (1 / 128, 0), "uint8": (1 / 128, 128)}[dtype]
    for shape in ([1], [50, 2], [7, 5], [2, 3, 64], [2, 2, 2, 1000]):
        g, x = graph_input(rng, dtype, shape)
        data = random_array(rng, dtype, shape)
        data.reshape(-1, shape[-1])[-1] = x.quant.zero_point if quant else 0
        g.output(g.op("L2_NORMALIZATION", x, quant=quant))
        assert_agrees(g, LITERT_REF if dtype == "uint8" else TFLM, [data])


@pytest.mark.parametrize("radius", [0, 2, 5, 100])
@pytest.mark.parametrize("beta", [0.5, 0.75, 1.0])
def test_local_response_normalization(radius, beta, rng):
    g, x = graph_input(rng, "float32", [2, 3, 2, 13])
    g.output(g.op("LOCAL_RESPONSE_NORMALIZATION", x, radius=radius, bias=1.5, alpha=0.3, beta=beta))
    # LiteRT's reference kernel, unlike TensorFlow, leaves out the window's last channel.
    assert_agrees(g, LITERT_BUILTIN)


def pool_options(kernel, stride, padding=1):
    return struct.pack("<10i", padding, *stride[::-1], *kernel[::-1], *[0] * 5)


@pytest.mark.parametrize("kernel", [(2, 2), (3, 2)])
def test_pooling_with_argmax_then_unpooling(kernel, rng):
    g, x = graph_input(rng, "float32", [2, 6, 8, 5])
    pooled = [2, 6 // kernel[0], 4, 5]
    options = pool_options(kernel, kernel)
    both = g.custom("MaxPoolingWithArgmax2D", x, options=options, shape=pooled, outputs=2)
    g.output(both[0], g.custom("MaxUnpooling2D", *both, options=options, shape=x.shape))
    data = random_array(rng, "float32", x.shape)
    windows = data.reshape(2, -1, kernel[0], 4, 2, 5)
    maxima = windows.max(axis=(2, 4), keepdims=True)
    expected = [maxima.reshape(pooled), np.where(windows == maxima, windows, 0).reshape(x.shape)]
    assert_outputs_agree(TWITE.run(g, [data]), expected)


def test_argmax_positions_count_padding():
    g = Graph()
    x = g.input(np.float32([[1, 9, 2], [3, 4, 8]]).reshape(1, 2, 3, 1))
    options = pool_options((1, 3), (1, 2))
    maxima, positions = TWITE.run(
        g.output(*g.custom("MaxPoolingWithArgmax2D", x, options=options, outputs=2))
    )
    assert maxima.ravel().tolist() == [9, 9, 4, 8]
    assert np.int32(positions).ravel().tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize(
    ("position", "options", "message"),
    [
        (4, pool_options((2, 2), (2, 2)), "range"),
        (np.nan, pool_options((2, 2), (2, 2)), "range"),
        (0, pool_options((2, 2), (2, 2), 0), "padding 0"),
        (0, b"short", "5 bytes"),
    ],
    ids=["index", "nan", "padding", "short"],
)
def test_bad_unpooling(position, options, message):
    g = Graph()
    x = g.input(np.full((1, 1, 1, 1), position, np.float32))
    assert_refused(g.output(g.custom("MaxUnpooling2D", x, x, options=options)), message)


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [
        ([1, 2], [1, 2]),
        ([4, 4], [4, 4]),
        ([3, 5, 7], [8, 8]),
        ([2, 2, 9, 20], [4, 16]),
        ([37, 1, 400], [1, 512]),
        ([1, 4096], [1, 4096]),
        ([3, 3], [2, 1]),
        ([0, 4, 4], [4, 4]),
    ],
)
def test_rfft2d(shape, lengths, rng, isa):
    g = Graph()
    x = g.input(random_array(rng, "float32", shape))
    g.output(g.op("RFFT2D", x, lengths, dtype="complex64"))
    assert_outputs_agree(TWITE.run(g), [np.complex64(np.fft.rfft2(x.data, lengths))])
    if lengths[1] > 1 and x.data.size:
        assert_agrees(g, LITERT_REF)


def test_rfft2d_needs_powers_of_two():
    g = Graph()
    g.output(g.op("RFFT2D", g.input("float32", [4, 6]), [4, 6], dtype="complex64"))
    assert_refused(g, "length 6; it must be a power of two")
