"""The CPU back end's rewrites of the glue between layers, and its bands of rows.

Each test compares with a reference, and looks at the steps to see that the rewrite happened, or
for a near miss that it did not.
"""

from functools import partial

import numpy as np
import pytest
from support import (
    LITERT_REF,
    TFLM,
    Graph,
    Quant,
    Twite,
    assert_agrees,
    assert_outputs_agree,
    random_array,
    random_quant,
)

import twite

ORACLES = {"float32": LITERT_REF, "int8": TFLM}


def check(g, target, oracle=LITERT_REF, calls=1, **allowance):
    """Gives the kernels of the plan, with the host's best instruction set and one thread."""
    inputs = [g.sample_inputs(np.random.default_rng(call)) for call in range(calls)]
    alone = assert_agrees(g, oracle, calls=inputs, engine=target(1), **allowance)
    shared = target(3).run_calls(oracle.content(g), inputs)[-1]
    assert_outputs_agree(shared, alone, tolerance=0, because="threads change no bit")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TWITE_ISA", raising=False)
        steps = twite.Interpreter(model_content=g.build())._get_plan_details()["steps"]
    return [step["kernel"] for step in steps]


def count(kernels, word):
    return sum(word in kernel for kernel in kernels)


def floats(rng, *shape):
    return random_array(rng, "float32", shape)


def quant(rng, dtype, span=8.0):
    return random_quant(rng, dtype, span=span) if dtype == "int8" else None


def weights(g, rng, dtype, shape):
    scale = Quant(1 / 64 / np.sqrt(np.prod(shape[1:])), 0) if dtype == "int8" else None
    return g.constant(random_array(rng, dtype, shape, *((-127, 127) if scale else ())), scale)


def conv(g, rng, x, shape, padding="VALID", **options):
    w = weights(g, rng, x.dtype, shape)
    if x.quant:
        bias = g.constant(np.zeros(shape[0], "int32"), Quant(x.quant.scale * w.quant.scale, 0))
    else:
        bias = floats(rng, shape[0])
    options |= {"stride_h": 1, "stride_w": 1, "quant": quant(rng, x.dtype)}
    return g.op("CONV_2D", x, w, bias, padding=padding, **options)


def average(g, x, axes=(-1,), **options):
    return g.op("MEAN", x, list(axes), keep_dims=True, **options)


def normalize(g, style, x, gain, shift, axes=(-1,)):
    mean = partial(average, axes=axes)
    epsilon = np.float32(1e-3)
    if style == "rms":
        scale = g.op("RSQRT", g.op("ADD", mean(g, g.op("SQUARE", x)), epsilon))
        return g.op("MUL", g.op("MUL", x, scale), gain)
    m = mean(g, x)
    centred = g.op("SUB", x, m)
    if style == "onnx":
        deviation = g.op("SQRT", g.op("ADD", mean(g, g.op("MUL", centred, centred)), epsilon))
        return g.op("ADD", g.op("MUL", g.op("DIV", centred, deviation), gain), shift)
    variance = mean(g, g.op("SQUARED_DIFFERENCE", x, m))
    if style == "keras":
        correction = g.op("SQUARE", mean(g, centred))
        variance = g.op("SUB", variance, correction, fused_activation_function="RELU")
    scale = g.op("RSQRT", g.op("ADD", variance, epsilon))
    if style == "torch":
        return g.op("ADD", g.op("MUL", x, scale), g.op("SUB", np.float32(0), g.op("MUL", scale, m)))
    scale = g.op("MUL", scale, gain)
    if style == "keras":
        return g.op("ADD", g.op("MUL", centred, scale), shift)
    sign = "ADD" if style == "near miss" else "SUB"
    return g.op("ADD", g.op("MUL", x, scale), g.op(sign, shift, g.op("MUL", m, scale)))


@pytest.mark.parametrize("style", ["keras", "moments", "torch", "onnx", "rms", "near miss"])
def test_layer_norm(rng, target, style):
    for shape in [(1, 37), (2, 3, 5), (16, 16), (301, 130)]:
        g = Graph()
        x = g.input(floats(rng, *shape) + floats(rng, *shape[:-1], 1))
        g.output(normalize(g, style, x, floats(rng, shape[-1]), floats(rng, shape[-1])))
        kernels = check(g, target)
        if style == "near miss":
            assert count(kernels, " norm") == 0
        else:
            assert kernels == ["RMS norm" if style == "rms" else "layer norm"]


@pytest.mark.parametrize("style", ["keras", "moments", "torch", "onnx", "near miss"])
def test_instance_norm(rng, target, style):
    for shape in [(1, 5, 7, 3), (2, 64, 66, 8), (3, 2, 1, 2), (1, 40, 30, 37)]:
        g = Graph()
        x = g.input(floats(rng, *shape) + 3 * floats(rng, shape[0], 1, 1, shape[3]))
        g.output(normalize(g, style, x, floats(rng, shape[3]), floats(rng, shape[3]), (1, 2)))
        assert (check(g, target) == ["instance norm"]) == (style != "near miss")


def test_a_gain_for_each_row_stays_outside_a_norm(rng, target):
    g = Graph()
    g.output(normalize(g, "onnx", g.input(floats(rng, 9, 9)), floats(rng, 9, 1), floats(rng, 9)))
    assert len(check(g, target)) == 2


def test_int8_norm_runs_in_bands(rng, target):
    for shape in [(2, 350, 100), (1001, 67)]:
        g = Graph()
        x = g.input("int8", shape, quant(rng, "int8"))
        m = average(g, x, quant=quant(rng, "int8", 2))
        squares = g.op("SQUARED_DIFFERENCE", x, m, quant=quant(rng, "int8", 40))
        gain = g.constant(random_array(rng, "int8", shape[-1:]), quant(rng, "int8", 1))
        scale = g.op("MUL", average(g, squares), gain, quant=quant(rng, "int8"))
        centred = g.op("SUB", x, m, quant=quant(rng, "int8"))
        g.output(g.op("MUL", centred, scale, quant=quant(rng, "int8", 16)))
        g.output(g.op("RESHAPE", g.op("REVERSE_V2", centred, [0]), [-1]))
        assert [kernel[:8] for kernel in check(g, target, TFLM)] == ["bands of", "copy"]


@pytest.mark.parametrize("dtype", ORACLES)
@pytest.mark.parametrize("mask", ["none", "keys", "square", "select"])
def test_attention(rng, target, dtype, mask):
    for batch, heads, queries, keys, depth in [
        (2, 3, 101, 130, 20),
        (1, 1, 260, 259, 7),
        (1, 2, 5, 9, 16),
    ]:
        g = Graph()

        def split(length, order):
            x = g.input(dtype, [batch, length, heads, depth], quant(rng, dtype, 2))  # noqa: B023
            return g.op("TRANSPOSE", x, order)  # noqa: B023

        adjoint = bool(rng.integers(2))
        key = split(keys, [0, 2, 1, 3] if adjoint else [0, 2, 3, 1])
        query = split(queries, [0, 2, 1, 3])
        scores = g.op("BATCH_MATMUL", query, key, adj_y=adjoint, quant=quant(rng, dtype, 16))
        value = split(keys, [0, 2, 1, 3])
        if mask == "select":
            lowest = g.constant(np.array(-100, dtype), scores.quant)
            allowed = g.input(rng.random([batch, heads, queries, keys]) < 0.8)
            scores = g.op("SELECT_V2", allowed, scores, lowest, dtype=dtype, quant=scores.quant)
        elif mask != "none":
            shape = [batch, 1, 1, keys] if mask == "keys" else [queries, keys]
            scores = g.op("ADD", scores, g.input(dtype, shape, quant(rng, dtype)))
        shares = g.op("SOFTMAX", scores, beta=1.0, quant=scores.quant and Quant(1 / 256, -128))
        mixed = g.op("BATCH_MATMUL", shares, value, quant=quant(rng, dtype, 1))
        g.output(g.op("TRANSPOSE", mixed, [0, 2, 1, 3]))
        kernels = check(g, target, ORACLES[dtype])
        assert count(kernels, "copy") == 0
        assert count(kernels, "matmul") == (2 if queries == 5 else 1)


def test_a_band_ends_before_another_reader(rng, target):
    g = Graph()
    x = g.op("TANH", g.input("float32", [300, 300]))
    early = g.op("SUM", x, [0])
    shares = g.op("SOFTMAX", g.op("ADD", x, x), beta=1.0)
    by_column = g.op("REDUCE_MAX", shares, [0])
    g.output(early, g.op("MUL", g.op("SUB", shares, by_column), g.op("SUM", shares, [1])))
    assert count(check(g, target), "bands of") > 0


@pytest.mark.parametrize("dtype", ORACLES)
def test_softmax_of_any_depth(rng, target, dtype):
    g = Graph()
    for depth in [1, 2, 3, 7, 8, 9, 16, 17, 31, 63, 64, 65, 128, 197, 300]:
        x = g.input(
            dtype, [1001 if depth < 20 else 70, depth], quant(rng, dtype, rng.choice([4, 20, 100]))
        )
        g.output(g.op("SOFTMAX", x, beta=1.0, quant=x.quant and Quant(1 / 256, -128)))
    check(g, target, ORACLES[dtype])


def test_swish(rng, target):
    g = Graph()
    x, y = g.input(floats(rng, 333) * 50), g.input(floats(rng, 333))
    g.output(g.op("MUL", g.op("LOGISTIC", y), y), g.op("MUL", x, g.op("LOGISTIC", x)))
    g.output(g.op("MUL", y, g.op("LOGISTIC", x)))
    assert count(check(g, target), "Swish") == 2


@pytest.mark.parametrize("dtype", ORACLES)
def test_broadcasts_are_not_made(rng, target, dtype):
    shape = [4, 6, 5, 12]
    for _ in range(12):
        g = Graph()
        small = [extent if rng.random() < 0.5 else 1 for extent in shape]
        data = random_array(rng, dtype, small)
        if rng.random() < 0.5:
            wide = g.constant(np.broadcast_to(data, shape).copy(), quant(rng, dtype))
        else:
            wide = g.op("BROADCAST_TO", g.input(data, quant=quant(rng, dtype)), shape)
        operands = [g.input(dtype, shape, quant(rng, dtype)), wide][:: rng.choice([1, -1])]
        g.output(g.op(rng.choice(["ADD", "SUB", "MUL"]), *operands, quant=quant(rng, dtype)))
        assert len(check(g, target, ORACLES[dtype])) == 1


def test_a_mask_of_zeros_is_dropped(rng, target):
    for corner in (0, 1):
        g = Graph()
        mask = np.zeros([40, 40], "float32")
        mask[-1, -1] = corner
        g.output(g.op("TANH", g.op("ADD", g.input("float32", [3, 40, 40]), mask)))
        assert count(check(g, target), "Add") == corner


@pytest.mark.parametrize("near_miss", [None, "clamped", "shared", "by pixel"])
def test_arithmetic_with_constants_folds_into_a_layer(rng, target, near_miss):
    g = Graph()
    activation = "RELU" if near_miss == "clamped" else "NONE"
    x = g.input("float32", [1, 7, 7, 4])
    y = conv(g, rng, x, [6, 2, 2, 4], fused_activation_function=activation)
    if near_miss == "shared":
        g.output(y)
    y = g.op("ADD", y, floats(rng, 6, 1) if near_miss == "by pixel" else floats(rng, 6))
    y = g.op("MUL", floats(rng, 6), g.op("MUL", y, np.float32(-0.3)))
    g.output(g.op("ADD", y, np.float32(0.5), fused_activation_function="RELU6"))
    assert (count(check(g, target), "Multiply") == 0) == (near_miss is None)


@pytest.mark.parametrize("kind", ["float32", "int8", "hybrid"])
def test_an_unrolled_loop_projects_its_inputs_once(rng, isa, kind, monkeypatch):
    dtype = "int8" if kind == "int8" else "float32"
    stored = "float32" if kind == "float32" else "int8"
    g = Graph()
    frames = g.op("UNPACK", g.input(dtype, [6, 1, 40], quant(rng, dtype)), outputs=6, num=6)
    state = g.input(dtype, [1, 48], quant(rng, dtype))
    forward, recurrent = weights(g, rng, stored, [48, 40]), weights(g, rng, stored, [48, 48])
    bias = g.constant(random_array(rng, dtype, [48]), state.quant)
    for frame in reversed(frames):
        projected = g.op("FULLY_CONNECTED", frame, forward, None, quant=state.quant)
        total = g.op("ADD", projected, g.op("FULLY_CONNECTED", state, recurrent, None))
        state = g.op("ADD", total, bias)
    g.output(state)
    inputs = g.sample_inputs(rng)
    actual = Twite(1).run(g, inputs)
    steps = twite.Interpreter(model_content=g.build())._get_plan_details()["steps"]
    layers = sum(step["multiply_accumulates"] > 0 for step in steps)
    assert layers == (12 if isa == "scalar" else 7)
    monkeypatch.setenv("TWITE_ISA", "scalar")
    assert_outputs_agree(actual, Twite(1).run(g, inputs))


@pytest.mark.parametrize("dtype", ORACLES)
def test_space_to_batch_becomes_dilation(rng, target, dtype):
    for _ in range(10):
        block, size = rng.integers(1, 4, 2), rng.integers(5, 14, 2)
        block[1] += 1
        extra = -size % block
        g = Graph()
        x = g.input(dtype, [rng.integers(1, 3), *size, 5], quant(rng, dtype))
        x = g.op("SPACE_TO_BATCH_ND", x, np.int32(block), np.int32([block, block + extra]).T.copy())
        y = conv(g, rng, x, [9, 3, 3, 5])
        g.output(
            g.op("BATCH_TO_SPACE_ND", y, np.int32(block), np.int32([0 * extra, extra]).T.copy())
        )
        # LiteRT's integer convolution is the same, and it pads with the zero point.
        assert len(check(g, target)) == 1


@pytest.mark.parametrize("dtype", ORACLES)
def test_a_cropped_convolution(rng, target, dtype):
    for _ in range(24):
        g = Graph()
        batch, channels = rng.integers(1, 3), rng.choice([3, 16])
        x = g.input(dtype, [batch, 11, 12, channels], quant(rng, dtype))
        if rng.random() < 0.5:
            y = conv(g, rng, x, [channels, 3, 3, channels], "SAME")
        else:
            w = weights(g, rng, dtype, [1, 3, 3, channels])
            bias = np.zeros(channels, "int32" if x.quant else dtype)
            bias = g.constant(bias, x.quant and Quant(x.quant.scale * w.quant.scale, 0))
            options = {"stride_h": 1, "stride_w": 1, "depth_multiplier": 1, "padding": "SAME"}
            y = g.op("DEPTHWISE_CONV_2D", x, w, bias, **options)
        start = [0, rng.choice([0, 0, 0, 1]), 0, 0]
        size = [batch, rng.integers(1, 11), rng.choice([12, rng.integers(1, 12)]), channels]
        g.output(
            g.op(
                "NEG" if dtype == "float32" else "RELU",
                g.op("SLICE", y, np.int32(start), np.int32(size)),
            )
        )
        check(g, target, ORACLES[dtype])


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_a_pointwise_layer_goes_before_a_resize(rng, target, activation):
    g = Graph()
    large = g.op(
        "RESIZE_BILINEAR", g.input("float32", [2, 5, 6, 8]), [11, 12], half_pixel_centers=True
    )
    g.output(conv(g, rng, large, [7, 1, 1, 8], fused_activation_function=activation))
    assert "resize" in check(g, target)[1]


@pytest.mark.parametrize("order", ["pa", "ap", "apb"])
@pytest.mark.parametrize("spread", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "BROADCAST_TO"])
@pytest.mark.parametrize("batch", [1, 2])
def test_a_pooled_branch_is_convolved_once(rng, target, batch, spread, order):
    g = Graph()
    large = [batch, 5, 6, 32]
    size = large if spread == "BROADCAST_TO" else large[1:3]
    parts = {"p": g.op(spread, g.input("float32", [batch, 1, 1, 32]), size, shape=large)}
    parts |= {name: g.input("float32", [batch, 5, 6, n]) for name, n in (("a", 8), ("b", 3))}
    channels = sum(parts[name].shape[3] for name in order)
    joined = g.op("CONCATENATION", *map(parts.get, order), axis=3, shape=[batch, 5, 6, channels])
    g.output(conv(g, rng, joined, [7, 1, 1, channels], fused_activation_function="RELU"))
    kernels = check(g, target)
    assert count(kernels, "conv") + count(kernels, "dense") == 2
    assert count(kernels, "resize") == 0


@pytest.mark.parametrize("dtype", ORACLES)
def test_transposes_cancel_around_activations_and_padding(rng, target, dtype):
    g = Graph()
    x = g.op("TRANSPOSE", g.input(dtype, [2, 6, 7, 5], quant(rng, dtype)), [0, 3, 1, 2])
    x = g.op("LEAKY_RELU", x, alpha=0.2)
    for paddings in ([[0, 0], [0, 0], [1, 2], [3, 0]], [[1, 0], [0, 2], [0, 0], [0, 1]]):
        g.output(g.op("TRANSPOSE", g.op("PAD", x, paddings), [0, 2, 3, 1]))
    assert count(check(g, target, ORACLES[dtype]), "copy") == 0


def test_padding_of_a_sequence_goes_into_its_convolution(rng, target):
    for paddings, steps in (([[0, 0], [2, 1], [0, 0]], 1), ([[0, 0], [1, 1], [1, 1]], 2)):
        g = Graph()
        x = g.op("PAD", g.input("float32", [2, 9, 4]), paddings)
        channels = 4 + sum(paddings[2])
        g.output(conv(g, rng, g.op("EXPAND_DIMS", x, 1), [5, 1, 3, channels]))
        assert len(check(g, target)) == steps


@pytest.mark.parametrize("adjoint", [False, True])
def test_a_transposed_product(rng, target, adjoint):
    g = Graph()
    right = g.input("float32", [2, 30, 5] if adjoint else [2, 5, 30])
    product = g.op("BATCH_MATMUL", g.input("float32", [2, 20, 5]), right, adj_y=adjoint)
    g.output(g.op("TRANSPOSE", product, [0, 2, 1]))
    assert "matmul" in check(g, target)[-1]


def test_enlarging_by_whole_factors_is_a_copy(rng, target):
    for size, kernel in (([8, 15], "copy"), ([8, 11], "ResizeNearest"), ([400, 300], "copy")):
        g = Graph()
        g.output(g.op("RESIZE_NEAREST_NEIGHBOR", g.input("float32", [2, 4, 5, 3]), size))
        assert check(g, target) == [kernel]


def test_a_list_that_is_copied_for_each_item(rng, target):
    g = Graph()
    items = g.input("float32", [8, 5])
    for row in rng.permutation(8):
        parts = [g.op("TANH", g.input("float32", [1, 5]))]
        if row > 0:
            parts.insert(0, g.op("SLICE", items, [0, 0], np.int32([row, 5])))
        if row < 7:
            parts.append(g.op("SLICE", items, np.int32([row + 1, 0]), np.int32([7 - row, 5])))
        items = g.op("CONCATENATION", *parts, axis=0)
    g.output(items)
    assert count(check(g, target), "copy") == 0


@pytest.mark.parametrize("units", [120, 256, 630])
def test_a_dense_layer_skips_zeros_unless_a_weight_is_not_finite(rng, target, units):
    for corner in (1, np.nan):
        g = Graph()
        x = g.input("float32", [1, 20])
        x = g.op("FULLY_CONNECTED", x, floats(rng, 99, 20), None, fused_activation_function="RELU")
        matrix = floats(rng, units, 99)
        matrix[0] *= corner
        g.output(g.op("FULLY_CONNECTED", x, matrix, floats(rng, units)))
        assert count(check(g, target), "skipping zeros") == (corner == 1)


def test_a_hybrid_layer_takes_padding_and_a_sum(rng, isa, monkeypatch):
    def build(padded):
        g = Graph()
        x = g.input(np.pad(image, paddings) if padded else image)
        x = x if padded else g.op("PAD", x, paddings)
        options = {"stride_h": 2, "stride_w": 2, "padding": "VALID"}
        y = g.op("CONV_2D", x, g.constant(codes, Quant(0.01, 0)), bias, **options)
        return g.output(g.op("ADD", g.input(other), y, fused_activation_function="RELU"))

    image, other, bias = floats(rng, 2, 60, 61, 12), floats(rng, 2, 30, 31, 21), floats(rng, 21)
    image[0, -1, -1, -1], image[1, 0, 0, 0] = 3, -4
    codes = random_array(rng, "int8", [21, 3, 3, 12], -127, 127)
    paddings = [[0, 0], [1, 0], [1, 1], [0, 0]]
    actual = Twite(2).run(build(False))
    steps = twite.Interpreter(model_content=build(False).build())._get_plan_details()["steps"]
    assert len(steps) == (3 if isa == "scalar" else 1)
    monkeypatch.setenv("TWITE_ISA", "scalar")
    assert_outputs_agree(actual, Twite(1).run(build(True)), tolerance=0, because="same sums")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_hybrid_layer_takes_its_activations(rng, isa, threads, monkeypatch):
    graphs = []
    for rows, depth, units in [(3, 900, 700), (500, 40, 70)]:
        for activation in ["GELU", "HARD_SWISH", "PRELU"]:
            g = Graph()
            x = g.input("float32", [rows, depth])
            y = g.op("FULLY_CONNECTED", x, weights(g, rng, "int8", [units, depth]), None)
            y = g.op(activation, y, *([floats(rng, units)] if activation == "PRELU" else []))
            graphs.append(g.output(g.op("SUB", g.input("float32", [rows, units]), y)))
    actual = [Twite(threads).run(g) for g in graphs]
    for g in graphs:
        steps = twite.Interpreter(model_content=g.build())._get_plan_details()["steps"]
        assert len(steps) == (4 if isa == "scalar" else 1)
    monkeypatch.setenv("TWITE_ISA", "scalar")
    for g, outputs in zip(graphs, actual, strict=True):
        assert_outputs_agree(outputs, Twite(1).run(g))


def test_depthwise_along_a_sequence(rng, target):
    for _ in range(30):
        taps, stride, dilation = rng.integers(1, 24), rng.integers(1, 3), rng.integers(1, 3)
        length = (taps - 1) * dilation + rng.integers(2, 12)
        channels = rng.choice([16, 17, 32, 40, 64, 100, 128])
        axis = slice(None, None, rng.choice([1, -1]))
        g = Graph()
        x = g.input("int8", [1, *[length, 1][axis], channels], quant(rng, "int8"))
        if rng.random() < 0.5:  # Its result is stored as the dot instruction wants it.
            x = conv(g, rng, x, [channels, 1, 1, channels])
        scales = np.float32(2 ** rng.uniform(-9, -5, channels))
        w = random_array(rng, "int8", [1, *[taps, 1][axis], channels], -127, 127)
        bias = random_array(rng, "int32", [channels], -9999, 9999)
        y = g.op(
            "DEPTHWISE_CONV_2D",
            x,
            g.constant(w, Quant(scales, 0, 3)),
            g.constant(bias, Quant(scales * np.float32(x.quant.scale), 0, 0)),
            quant=quant(rng, "int8", 16),
            padding="VALID",
            depth_multiplier=1,
            fused_activation_function=rng.choice(["NONE", "RELU6"]),
            **dict(zip(["stride_h", "stride_w"], [stride, 1][axis], strict=True)),
            **dict(
                zip(["dilation_h_factor", "dilation_w_factor"], [dilation, 1][axis], strict=True)
            ),
        )
        g.output(g.op("RELU", y) if rng.random() < 0.5 else y)
        assert count(check(g, target, TFLM), "sequence") == 1


@pytest.mark.parametrize("op", ["ARG_MAX", "ARG_MIN"])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_resize_ranks_its_channels(rng, target, dtype, op):
    for channels, axis in [(2, 3), (21, 3), (40, 3), (21, 2)]:
        g = Graph()
        # Scores that blend exactly, so that floats have no near ties.
        scores = random_array(rng, "uint8", [2, 6, 9, channels], 0, 100).astype(dtype)
        x = g.input(scores, quant=None if dtype == "float32" else (0.5, 3))
        x = g.op("RESIZE_BILINEAR", x, np.int32([81, 65]), align_corners=True)
        g.output(g.op(op, x, np.int32(axis), dtype="int32", output_type="int32"))
        kernels = check(g, target, TFLM if dtype == "int8" else LITERT_REF)
        assert count(kernels, "resize+index") == (axis == 3)


@pytest.mark.parametrize(("before", "fill"), [(0, 0), (1, 0), (0, 1)])
def test_a_fourier_transform_pads_its_own_rows(rng, target, before, fill):
    g = Graph()
    amounts = np.int32([[0, 0], [0, 0], [before, 14 - before]])
    x = g.op("PADV2", g.input("float32", [19, 1, 50]), amounts, np.float32(fill))
    g.output(g.op("RFFT2D", x, np.int32([1, 64]), dtype="complex64"))
    assert count(check(g, target), "pad") == before + fill
