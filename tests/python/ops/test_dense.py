"""CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED and BATCH_MATMUL."""

import numpy as np
import pytest
from support import (
    LITERT_BUILTIN,
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    Quant,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    random_array,
    random_quant,
    schema,
)
from support.layers import (
    ACTIVATIONS,
    FLOAT,
    HYBRID,
    HYBRID_PER_CHANNEL,
    INT4,
    INT8,
    INT8_PER_CHANNEL,
    INT16,
    INT16_NARROW,
    UINT8,
    Layer,
    Types,
    assert_as_close_as_litert,
)

import twite

EXACT = [FLOAT, INT8, INT8_PER_CHANNEL, INT4, UINT8, INT16, INT16_NARROW]
DOUBLE_ROUNDING = {"steps": 1, "because": "LiteRT rounds FULLY_CONNECTED in double precision"}


def window(rng):
    """Gives an image's extents, a kernel that fits them, and the options."""
    kernel, stride, dilation = rng.integers(1, [[5], [4], [3]], (3, 2))
    extents = (kernel - 1) * dilation + rng.integers(1, 8, 2)
    options = {
        "padding": str(rng.choice(["SAME", "VALID"])),
        "stride_h": stride[0],
        "stride_w": stride[1],
        "dilation_h_factor": dilation[0],
        "dilation_w_factor": dilation[1],
        "fused_activation_function": str(rng.choice(ACTIVATIONS)),
    }
    return extents, kernel, options


def conv(rng, types, depth=None, **details):
    extents, kernel, options = window(rng)
    groups, depth = rng.choice([1, 1, 1, 2, 3]), depth or rng.integers(1, 20)
    shape = [rng.integers(1, 4), *extents, groups * depth]
    layer = Layer(rng, types, shape, [groups * rng.integers(1, 20), *kernel, depth], **details)
    return layer, "CONV_2D", options


def pointwise(rng, types, depth):
    shape = [*rng.integers(1, [3, 8, 8]), depth]
    return Layer(rng, types, shape, [rng.integers(8, 70), 1, 1, depth]), "CONV_2D", {}


def depthwise(rng, types, depth=None, **details):
    extents, kernel, options = window(rng)
    channels, multiplier = depth or rng.integers(1, 40), rng.choice([1, 1, 2, 3])
    shape = [rng.integers(1, 4), *extents, channels]
    layer = Layer(rng, types, shape, [1, *kernel, channels * multiplier], 3, **details)
    return layer, "DEPTHWISE_CONV_2D", options | {"depth_multiplier": multiplier}


def dense(rng, types, depth=None, **details):
    depth = depth or rng.integers(1, 70)
    shape = [*rng.integers(1, 5, rng.integers(1, 4)), depth]
    options = {
        "keep_num_dims": bool(rng.integers(2)),
        "fused_activation_function": str(rng.choice(ACTIVATIONS)),
    }
    layer = Layer(rng, types, shape, [rng.integers(2, 70), depth], **details)
    return layer, "FULLY_CONNECTED", options


def finished(layer, op, options):
    return layer.finish(op, layer.x, layer.weights, layer.bias, **options)


@pytest.mark.parametrize("types", EXACT, ids=str)
@pytest.mark.parametrize("make", [conv, depthwise, dense])
def test_layers(make, types, rng, isa):
    if make is depthwise and types is INT16_NARROW:
        types = INT16._replace(per_channel=False)  # Neither oracle has a 32-bit bias here.
    if make is dense and types is INT4:
        types = INT4._replace(per_channel=False)  # All that TFLM has.
    allowance = DOUBLE_ROUNDING if make is dense and types is UINT8 else {}
    for _ in range(5):
        assert_agrees(finished(*make(rng, types)), types.oracle, **allowance)


@pytest.mark.parametrize("types", [FLOAT, INT8, INT16, HYBRID], ids=str)
def test_steps_say_whether_they_multiply_integers(types, rng, isa):
    model = finished(*dense(rng, types, 64)).build()
    steps = twite.Interpreter(model_content=model)._get_plan_details()["steps"]
    assert {step["integer"] for step in steps if step["multiply_accumulates"]} == {types != FLOAT}


@pytest.mark.parametrize("per_channel", [False, True])
def test_low_bits_of_the_dense_multiplier(per_channel, rng):
    # Only many wide outputs show whether the scales were multiplied in float or in double.
    for _ in range(4):
        layer = Layer(rng, INT16_NARROW._replace(per_channel=per_channel), [300, 8], [200, 8])
        assert_agrees(finished(layer, "FULLY_CONNECTED", {}), TFLM)


@pytest.mark.parametrize("make", [conv, pointwise, depthwise, dense])
def test_large_int16_layers(make, rng, target):
    for depth in (1, 33, 64, 200):
        assert_agrees(finished(*make(rng, INT16, depth)), TFLM, engine=target(3))
        if make is not depthwise:
            assert_agrees(finished(*make(rng, INT16_NARROW, depth)), TFLM, engine=target(3))


@pytest.mark.parametrize("bias_type", ["int32", "int64"])
@pytest.mark.parametrize("rows", [3, 11])
def test_int16_sums_at_the_ends_of_a_word(rows, bias_type, rng, target):
    for depth, most in [(511, 2**22 - 1), (511, 2**22), (512, 0)]:
        g = Graph()
        extremes = np.resize(np.int16([-32768, 32767, 256]), [rows, 1])
        x = g.input(extremes.repeat(depth, 1), quant=(1, 0))
        scales = 2.0 ** rng.uniform(-16, 0, 48)
        scales[:16] = 2.0 ** -np.arange(16)  # Exact ties.
        codes = np.resize(np.int8([-128, 127, 1]), [48, 1]).repeat(depth, 1)
        weights = g.constant(codes, Quant(scales, 0, 0))
        bias = g.constant(np.resize([most, -most], 48).astype(bias_type), Quant(scales, 0, 0))
        g.output(g.op("FULLY_CONNECTED", x, weights, bias, quant=(2.0**16, 0)))
        assert_agrees(g, TFLM, engine=target())


@pytest.mark.parametrize("depth", [600, 16384, 16388])
def test_int16_sums_past_32_bits(depth, target):
    g = Graph()
    x = g.input(np.int16([[-32768], [32767], [255]]).repeat(depth, 1), quant=(1, 0))
    weights = g.constant(np.int8([[-128], [127], [1]]).repeat(depth, 1), (1, 0))
    bias = g.constant(np.int64([2**34, -(2**34), 12345]), (1, 0))
    g.output(g.op("FULLY_CONNECTED", x, weights, bias, quant=(3e6, 0)))
    assert_agrees(g, TFLM, engine=target())


@pytest.mark.parametrize("types", [INT8_PER_CHANNEL, UINT8], ids=str)
def test_narrow_groups(types, rng, target):
    for groups, depth, outputs in [(8, 4, 4), (6, 2, 3), (9, 1, 2), (7, 3, 1), (4, 8, 8)]:
        layer = Layer(rng, types, [2, 6, 5, groups * depth], [groups * outputs, 3, 3, depth])
        g = finished(layer, "CONV_2D", {"padding": "SAME"})
        assert_agrees(g, LITERT_REF, engine=target())


@pytest.mark.parametrize("channels", [2, 3, 5, 8])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_depthwise_with_few_channels(padding, channels, rng, isa):
    for width, taps in [(7, 1), (8, 2), (12, 3), (18, 3)]:
        layer = Layer(rng, FLOAT, [2, 4, width, channels], [1, 2, taps, channels], 3)
        options = {"padding": padding, "depth_multiplier": 1}
        assert_agrees(finished(layer, "DEPTHWISE_CONV_2D", options), TFLM)


@pytest.mark.parametrize("types", [FLOAT, INT8_PER_CHANNEL, INT16], ids=str)
@pytest.mark.parametrize("make", [conv, depthwise, dense])
def test_weights_and_bias_may_be_inputs(make, types, rng, isa):
    for varying in (["weights"], ["bias"], ["weights", "bias"]):
        assert_agrees(finished(*make(rng, types, varying=varying)), TFLM)


@pytest.mark.parametrize("bias_type", ["float32", "int32", "int64"])
@pytest.mark.parametrize("make", [conv, dense])
def test_options_choose_the_sums_of_int16_without_bias(make, bias_type, rng):
    layer, op, options = make(rng, INT16)
    options["quantized_bias_type"] = bias_type
    shape = TWITE.run(layer.finish(op, layer.x, layer.weights, **options))[0].shape
    layer.graph.outputs[0].shape = layer.graph.outputs[0].table.shape = list(shape)
    assert_agrees(layer.graph, TFLM)


@pytest.mark.parametrize(
    "types",
    [INT8._replace(weights="int2"), UINT8._replace(output="int16")],
    ids=str,
)
def test_dense_types_that_only_litert_has(types, rng):
    for _ in range(4):
        assert_agrees(finished(*dense(rng, types)), LITERT_REF, **DOUBLE_ROUNDING)


def test_dense_from_int8_to_int16(rng):
    layer = Layer(rng, INT8_PER_CHANNEL._replace(output="int16"), [3, 40], [20, 40])
    x = (layer.x.data - np.float64(layer.x.quant.zero_point)) * layer.x.quant.scale
    real = x @ layer.real_weights().T + layer.bias.data * np.float64(layer.bias.quant.scale)
    codes = np.int16(np.clip(np.round(real / layer.quant.scale), -32768, 32767))
    actual = TWITE.run(finished(layer, "FULLY_CONNECTED", {}))
    assert_outputs_agree(actual, [codes], steps=1, because="no oracle has it; NumPy rounds once")


@pytest.mark.parametrize("bias", ["int32", "int64"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_int16_weights(per_channel, bias, rng):
    for _ in range(4):
        layer, op, options = dense(rng, Types("int16", "int16", bias, "int16", per_channel))
        assert_agrees(finished(layer, op, options | {"quantized_bias_type": bias}), LITERT_REF)


@pytest.mark.parametrize("dequantized", [False, True])
@pytest.mark.parametrize("make", [conv, depthwise, dense])
def test_float16_weights(make, dequantized, rng):
    layer, op, options = make(rng, FLOAT)
    halves = [np.float16(tensor.data) for tensor in (layer.weights, layer.bias)]
    twin = Graph()
    twin.output(twin.op(op, twin.input(layer.x.data), *map(np.float32, halves), **options))
    if dequantized:
        halves = [layer.graph.op("DEQUANTIZE", half, dtype="float32") for half in halves]
    g = layer.finish(op, layer.x, *halves, **options)
    assert_outputs_agree(TWITE.run(g), LITERT_REF.run(twin))


@pytest.mark.parametrize("block", [(1, 1), (1, 4)])
def test_sparse_weights(block, rng):
    assert_agrees(finished(*dense(rng, FLOAT, 32, sparse_block=block)), LITERT_BUILTIN)


@pytest.mark.parametrize("rows", [1, 4])
def test_shuffled_weights(rows, rng):
    g = Graph()
    x = g.input("uint8", [rows, 32], (1 / 128, 128))
    weights = g.constant(random_array(rng, "uint8", [8, 32], 0, 127), (1 / 256, 128))
    bias = g.constant(random_array(rng, "int32", [8]), (1 / 32768, 0))
    outputs = [g.tensor("int16", [rows, 8], (1 / 4096, 0)), g.tensor("uint8", [rows, 32])]
    g.op("FULLY_CONNECTED", x, weights, bias, outputs=outputs, weights_format=1)
    assert_agrees(g.output(outputs[0]), LITERT_REF)


def with_twin(layer, op, options, real_weights=None):
    twin = Graph()
    weights = layer.real_weights() if real_weights is None else real_weights
    twin.output(twin.op(op, twin.input(layer.x.data), weights, layer.bias.data, **options))
    return finished(layer, op, options), twin


@pytest.mark.parametrize("depth", [5, 32, 75])
@pytest.mark.parametrize("make", [conv, pointwise, depthwise, dense])
def test_hybrid_layers(make, depth, rng, isa):
    assert_as_close_as_litert(with_twin(*make(rng, HYBRID_PER_CHANNEL, depth)) for _ in range(4))


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("weights", ["int8", "int4", "int2"])
def test_hybrid_dense_with_one_scale(weights, asymmetric, rng):
    layers = [dense(rng, HYBRID._replace(weights=weights), 64) for _ in range(6)]
    flag = {"asymmetric_quantize_inputs": asymmetric}
    assert_as_close_as_litert(with_twin(layer, op, options | flag) for layer, op, options in layers)


def test_hybrid_dense_applies_a_fused_tanh():
    g = Graph()
    x = g.input(np.float32([[127, -64, 8, 0] * 16]) / 64)
    weights = g.constant(np.arange(-96, 96, dtype="int8").reshape(3, 64), Quant(0.001, 0))
    g.output(g.op("FULLY_CONNECTED", x, weights, None, fused_activation_function="TANH"))
    assert_agrees(g, LITERT_BUILTIN, tolerance=1e-2, because="the input's grids differ")


def blockwise(rng, rows, units, blocks, block_size):
    layer = Layer(
        rng,
        HYBRID._replace(weights="int4"),
        [rows, blocks * block_size],
        [units, blocks * block_size],
    )
    scales = layer.graph.constant(random_array(rng, "float16", [units, blocks], 0.01, 0.1))
    layer.weights.table.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales.index, -1, block_size),
    )
    real = layer.weights.data * np.repeat(np.float32(scales.data), block_size, axis=1)
    return with_twin(layer, "FULLY_CONNECTED", {}, real)


@pytest.mark.parametrize("extents", [(1, 8, 1, 32), (5, 37, 3, 32), (9, 70, 2, 128), (3, 5, 7, 6)])
def test_blockwise_weights(extents, rng, isa):
    assert_as_close_as_litert([blockwise(rng, *extents)])


@pytest.mark.parametrize("extents", [(1, 300, 16, 32), (71, 45, 5, 8), (6, 16, 1, 256)])
def test_blockwise_weights_on_threads(extents, rng, target, monkeypatch):
    g, _ = blockwise(rng, *extents)
    actual = target(3).run(g)
    monkeypatch.setenv("TWITE_ISA", "scalar")
    assert_outputs_agree(actual, TWITE.run(g))


def test_blocks_must_match_their_scales(rng):
    g, _ = blockwise(rng, 1, 4, 2, 32)
    g.tensors[1].table.quantization.details.blockSize = 16
    assert_refused(g, "need 4 for each of 4 units")


@pytest.mark.parametrize("make", [conv, pointwise, dense])
def test_hybrid_results_do_not_depend_on_the_target(make, rng, target, monkeypatch):
    graphs = [finished(*make(rng, HYBRID_PER_CHANNEL, depth)) for depth in (32, 33, 70, 300)]
    actual = [target(3).run(g) for g in graphs]
    monkeypatch.setenv("TWITE_ISA", "scalar")
    for g, outputs in zip(graphs, actual, strict=True):
        assert_outputs_agree(outputs, TWITE.run(g), tolerance=0, because="the sums are integers")


def test_hybrid_weights_declared_as_uint8_hold_int8(rng):
    layer, op, options = dense(rng, HYBRID, 64)
    layer.weights.table.type = schema.TensorType.UINT8
    assert_as_close_as_litert([with_twin(layer, op, options)])


def test_hybrid_rows_are_independent_at_any_magnitude(rng, isa):
    layer = Layer(rng, HYBRID, [6, 40], [9, 40])
    g = layer.finish("FULLY_CONNECTED", layer.x, layer.weights, None)
    x = layer.x.data * np.float32([[1], [0], [1e-25], [1e30], [1], [1]])
    x[4, 7], x[5, 3] = np.inf, np.nan
    for ours, exact in zip(TWITE.run(g, [x])[0], x[:4] @ layer.real_weights().T, strict=False):
        assert_outputs_agree([ours], [exact], tolerance=0.02, because="the input has 256 levels")


def matmul(rng, types, left_batch, right_batch, *, constant, extents=None):
    rows, depth, columns = rng.integers(1, 40, 3) if extents is None else extents
    adj_x, adj_y = map(bool, rng.integers(2, size=2))
    left = [*left_batch, *([depth, rows] if adj_x else [rows, depth])]
    right = [*right_batch, *([columns, depth] if adj_y else [depth, columns])]
    g = Graph()

    def quant(dtype, span):
        return None if dtype in ("float32", "int32") else random_quant(rng, dtype, span=span)

    x = g.input(types[0], left, quant(types[0], 4))
    y = (g.constant if constant else g.input)(
        random_array(rng, types[1], right), quant=quant(types[1], 4)
    )
    output = {"dtype": types[2], "quant": quant(types[2], 30 * np.sqrt(depth + 1))}
    return g.output(g.op("BATCH_MATMUL", x, y, adj_x=adj_x, adj_y=adj_y, **output))


BATCHES = [
    ([], []),
    ([3], []),
    ([], [2]),
    ([2, 3], [2, 3]),
    ([2, 3], [2, 1]),
    ([2, 1, 2], [3, 2]),
    ([2, 3], [1, 1]),
]


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
def test_batch_matmul(dtype, constant, rng, isa):
    for left, right in BATCHES:
        assert_agrees(matmul(rng, [dtype] * 3, left, right, constant=constant), TFLM)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_large_batch_matmul(dtype, rng, target):
    for extents in ([70, 130, 100], [1, 300, 65], [33, 3, 129], [64, 64, 64], [301, 200, 16]):
        g = matmul(rng, [dtype] * 3, [3], [3], constant=False, extents=extents)
        assert_agrees(g, TFLM, engine=target(2))


@pytest.mark.parametrize("multiplier", [2.0**-17, 0.75, 3])
def test_batch_matmul_with_extreme_multipliers(multiplier, rng, isa):
    g = Graph()
    low, high = (100, 127) if multiplier < 0.5 else (-3, 3)
    x, y = (g.input(random_array(rng, "int8", [9, 700], low, high), quant=(1, -1)) for _ in "xy")
    assert_agrees(g.output(g.op("BATCH_MATMUL", x, y, adj_y=True, quant=(1 / multiplier, 0))), TFLM)


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("types", [("int8", "int8", "int32"), ("int16", "int8", "int16")])
def test_batch_matmul_types_that_only_litert_has(types, constant, rng):
    for left, right in BATCHES:
        g = matmul(rng, types, left, right, constant=constant)
        g.tensors[1].table.quantization.zeroPoint = [0]
        assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("right_batch", [[], [2]])
def test_hybrid_batch_matmul(right_batch, rng, isa):
    layer = Layer(rng, HYBRID, [2, 9, 48], [*right_batch, 48, 20], len(right_batch) + 1)
    twin = Graph()
    twin.output(twin.op("BATCH_MATMUL", twin.input(layer.x.data), layer.real_weights()))
    assert_as_close_as_litert([(layer.finish("BATCH_MATMUL", layer.x, layer.weights), twin)])


@pytest.mark.parametrize("extents", [(0, 3, 4), (2, 0, 4), (2, 3, 0)])
@pytest.mark.parametrize("op", ["FULLY_CONNECTED", "BATCH_MATMUL"])
def test_empty_products(op, extents, isa):
    rows, depth, columns = extents
    g = Graph()
    right = [columns, depth] if op == "FULLY_CONNECTED" else [depth, columns]
    g.output(g.op(op, g.input("float32", [rows, depth]), np.ones(right, np.float32)))
    assert_outputs_agree(TWITE.run(g), [np.zeros((rows, columns), np.float32)])


@pytest.mark.parametrize(
    ("op", "shapes", "message"),
    [
        ("CONV_2D", [[1, 4, 4, 5], [2, 1, 1, 3]], "expects 3 input channels"),
        ("CONV_2D", [[1, 4, 4, 6], [3, 1, 1, 3]], "cannot be shared"),
        ("CONV_2D", [[1, 4, 4, 3], [2, 1, 1, 3], [3]], "there are 2 output channels"),
        ("DEPTHWISE_CONV_2D", [[1, 4, 4, 3], [2, 1, 1, 3]], "first dimension must be 1"),
        ("FULLY_CONNECTED", [[1, 5], [2, 3]], "rows of 3 values"),
        ("BATCH_MATMUL", [[2, 3], [4, 2]], "inner dimensions differ"),
        ("BATCH_MATMUL", [[2, 2, 3], [3, 3, 2]], "do not broadcast"),
        ("BATCH_MATMUL", [[3], [3, 2]], "at least 2 dimensions"),
    ],
)
def test_bad_shapes(op, shapes, message):
    g = Graph()
    assert_refused(g.output(g.op(op, *[g.input("float32", s) for s in shapes])), message)


@pytest.mark.parametrize(
    ("quant", "message"),
    [
        (([1, 1, 1], 0, 1), "output channels are axis 0"),
        ((np.nan, 0), "finite"),
        (None, "0 scales"),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_bad_weight_scales(dtype, quant, message):
    g = Graph()
    x = g.input(dtype, [1, 3], (1, 0) if dtype == "int8" else None)
    weights = g.constant(np.ones((3, 3), np.int8), quant)
    assert_refused(g.output(g.op("FULLY_CONNECTED", x, weights)), message)
