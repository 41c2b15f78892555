"""Operators that move elements without computing on them."""

import numpy as np
import pytest
from support import (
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

QUANTIZED = ["int8", "uint8", "int16"]
TYPES = ["float32", "int32", *QUANTIZED]
WIDE_TYPES = [*TYPES, "int64"]


def start(rng, dtype, shape):
    g = Graph()
    return g, g.input(dtype, shape, random_quant(rng, dtype) if dtype in QUANTIZED else None)


def random_shape(rng, rank, least=1, most=5):
    return rng.integers(least, most, rank, endpoint=True).tolist()


def assert_gives(g, inputs, *expected):
    assert_outputs_agree(TWITE.run(g, inputs), expected, tolerance=0, because="elements only move")


@pytest.mark.parametrize("dtype", WIDE_TYPES)
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_pad(rng, dtype, rank):
    g, x = start(rng, dtype, random_shape(rng, rank, least=2))
    amounts = rng.integers(0, 3, (rank, 2))
    fill = g.constant(random_array(rng, dtype, []), x.quant)
    g.output(g.op("PAD", x, amounts), g.op("PADV2", x, amounts.astype("int32"), fill))
    g.output(g.op("MIRROR_PAD", x, amounts, mode="SYMMETRIC"))
    g.output(g.op("MIRROR_PAD", x, amounts // 2, mode="REFLECT"))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", [*WIDE_TYPES, "bool"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_concatenation_and_pack(rng, dtype, axis):
    shape = random_shape(rng, 3)
    g, x = start(rng, dtype, shape)
    shape[axis] += 2
    y = g.constant(random_array(rng, dtype, shape), x.quant)
    g.output(g.op("CONCATENATION", x, y, x, axis=axis))
    if dtype != "bool":
        g.output(g.op("PACK", x, g.input(dtype, x.shape, x.quant), axis=axis, values_count=2))
    assert_agrees(g, LITERT_REF)


def test_concatenation_rescales_uint8(rng):
    g = Graph()
    codes = np.arange(256, dtype="uint8").reshape(2, 128)
    parts = [g.input(codes, quant=random_quant(rng, "uint8")) for _ in range(8)]
    g.output(g.op("CONCATENATION", *parts, axis=1, quant=random_quant(rng, "uint8", span=12)))
    assert_agrees(g, LITERT_REF)


def test_reshape_with_no_target_takes_the_stored_shape():
    g = Graph()
    g.output(g.op("RESHAPE", g.input("float32", [2, 6]), shape=[3, 4]))
    assert_agrees(g, TFLM)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_split_and_unpack(rng, dtype, axis):
    g, x = start(rng, dtype, [6, 6, 6])
    g.output(*g.op("SPLIT", axis, x, outputs=3, num_splits=3))
    g.output(*g.op("SPLIT_V", x, [1, -1, 0, 2], axis, outputs=4, num_splits=4))
    g.output(*g.op("UNPACK", x, outputs=6, num=6, axis=axis))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", [*WIDE_TYPES, "bool"])
@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_transpose_tile_reverse_and_slice(rng, dtype, rank):
    shape = random_shape(rng, rank)
    g, x = start(rng, dtype, shape)
    g.output(g.op("TRANSPOSE", x, rng.permutation(rank).astype("int32")))
    if dtype != "int16":  # LiteRT has no such TILE.
        g.output(g.op("TILE", x, rng.integers(1, 4, rank)))
    g.output(g.op("REVERSE_V2", x, [int(rng.integers(rank))]))
    begin = rng.integers(0, shape)
    size = np.where(rng.random(rank) < 0.3, -1, rng.integers(0, shape - begin) + 1)
    g.output(g.op("SLICE", x, begin, size), g.op("EXPAND_DIMS", x, int(rng.integers(-rank, rank))))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int64"])
def test_large_transposes_at_every_remainder(rng, isa, dtype):
    for shape in [[2, 37, 19], [1, 64, 3], [3, 3, 70], [1, 33, 130], [2, 16, 16], [1, 2, 50]]:
        g, x = start(rng, dtype, shape)
        g.output(g.op("TRANSPOSE", x, [0, 2, 1]), g.op("TRANSPOSE", x, [2, 1, 0]))
        data = random_array(rng, dtype, shape)
        assert_gives(g, [data], data.transpose(0, 2, 1), data.transpose(2, 1, 0))


def strided_slice(g, x, terms):
    """x[terms], as TensorFlow encodes it."""
    masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    rows = []
    for position, term in enumerate(terms):
        if isinstance(term, slice):
            rows.append([term.start or 0, term.stop or 0, term.step])
            flags = {"begin": term.start is None, "end": term.stop is None}
        elif isinstance(term, int):
            rows.append([term, term + 1, 1])
            flags = {"shrink_axis": True}
        else:
            rows.append([0, 0, 1])
            flags = {"new_axis" if term is None else "ellipsis": True}
        for name, flag in flags.items():
            masks[name] |= flag << position
    masks = {f"{name}_mask": mask for name, mask in masks.items()}
    return g.op("STRIDED_SLICE", x, *np.array(rows, "int32").T, **masks)


def random_term(rng, extent):
    if rng.random() < 0.25:
        return int(rng.integers(-extent, extent))
    start, stop = (None if rng.random() < 0.4 else int(rng.integers(-7, 8)) for _ in range(2))
    return slice(start, stop, int(rng.choice([1, 1, 1, 2, 3, -1, -2])))


@pytest.mark.parametrize("dtype", WIDE_TYPES)
def test_strided_slice(rng, dtype):
    for _ in range(30):
        shape = random_shape(rng, rng.integers(1, 5))
        g, x = start(rng, dtype, shape)
        g.output(strided_slice(g, x, [random_term(rng, extent) for extent in shape]))
        assert_agrees(g, LITERT_REF)


def test_strided_slice_with_ellipsis_and_new_axes(rng):
    for _ in range(100):
        shape = random_shape(rng, rng.integers(1, 7))
        terms = [random_term(rng, extent) for extent in shape]
        first, last = sorted(rng.integers(0, len(terms) + 1, 2))
        terms[first:last] = [] if last == len(terms) and first else [...]
        terms.insert(rng.integers(0, len(terms) + 1), None)
        g, x = start(rng, "int32", shape)
        g.output(strided_slice(g, x, terms))
        data = random_array(rng, "int32", shape)
        assert_gives(g, [data], data[tuple(terms)])


def test_strided_slice_with_an_offset_end(rng):
    g, x = start(rng, "float32", [9, 7])
    g.output(g.op("STRIDED_SLICE", x, [2, -4], [5, 3], [2, 1], offset=True))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
def test_slices_and_updates_at_a_place_that_is_data(rng, dtype):
    g, x = start(rng, dtype, [5, 6, 4])
    i = g.input("int32", [])
    begin = g.op("PACK", i, 1, 0, values_count=3)
    g.output(g.op("SLICE", x, begin, [2, -1, 3]))
    g.output(g.op("STRIDED_SLICE", x, begin, [0, 5, 4], [1, 2, 1], shrink_axis_mask=1))
    update = g.constant(random_array(rng, dtype, [3, 6, 2]), x.quant)
    g.output(g.op("DYNAMIC_UPDATE_SLICE", x, update, begin))
    calls = [[random_array(rng, dtype, x.shape), np.array(i, "int32")] for i in range(4)]
    assert_agrees(g, LITERT_REF, calls=calls)
    assert_refused(g, "SLICE.*4", [calls[0][0], np.array(4, "int32")])


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32", "int64"])
@pytest.mark.parametrize("block", [1, 2, 3])
def test_space_and_depth(rng, dtype, block):
    g, x = start(rng, dtype, [2, 6, 12, 36])
    g.output(
        g.op("SPACE_TO_DEPTH", x, block_size=block), g.op("DEPTH_TO_SPACE", x, block_size=block)
    )
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", WIDE_TYPES)
@pytest.mark.parametrize(
    ("shape", "block", "amounts"),
    [([6, 5, 4, 3], [2, 3], [[1, 0], [3, 2]]), ([4, 7, 2], [4], [[0, 1]])],
)
def test_space_and_batch(rng, dtype, shape, block, amounts):
    g, x = start(rng, dtype, shape)
    g.output(g.op("SPACE_TO_BATCH_ND", x, block, amounts))
    g.output(g.op("BATCH_TO_SPACE_ND", x, block, amounts))
    assert_agrees(g, LITERT_REF)


def test_space_to_batch_ignores_the_stored_output_shape():
    g = Graph()
    x = g.input("float32", [1, 8, 8, 1], shape_signature=[-1, 8, 8, 1])
    g.output(g.op("SPACE_TO_BATCH_ND", x, [2, 2], [[0, 0], [0, 0]], shape=[1, 4, 4, 1]))
    assert assert_agrees(g, LITERT_REF)[0].shape == (4, 4, 4, 1)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
def test_against_tflm(rng, dtype):
    g, x = start(rng, dtype, [2, 3, 4, 2])
    padded = g.op("PAD", x, [[0, 0], [1, 2], [0, 2], [0, 0]])
    joined = g.op("CONCATENATION", padded, g.op("TRANSPOSE", padded, [0, 2, 1, 3]), axis=3)
    g.output(strided_slice(g, joined, [slice(None, None, 1), slice(5, 0, -2), 3, slice(1, 3, 1)]))
    assert_agrees(g, TFLM)


@pytest.mark.parametrize("index_type", ["int32", "int64"])
@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_tensors_from_shapes(rng, dtype, index_type):
    g, x = start(rng, dtype, [2, 1, 3])
    shape = g.op("SHAPE", x, dtype=index_type, out_type=index_type)
    both = g.op("BROADCAST_ARGS", shape, np.array([4, 1, 5, 1], index_type))
    g.output(shape, both, g.op("RANK", x, dtype="int32"), g.op("ZEROS_LIKE", x))
    g.output(g.op("BROADCAST_TO", x, both), g.op("FILL", both, g.input(dtype, []), dtype=dtype))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
@pytest.mark.parametrize("bounds", [(0, 10, 3), (7, -8, -5), (2, 2, 1), (0.5, 9.1, 1.3)])
def test_range(dtype, bounds):
    g = Graph()
    g.output(g.op("RANGE", *(np.array(bound).astype(dtype) for bound in bounds)))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize(
    ("source", "result"), [("float32", "uint32"), ("int8", "int32"), ("int64", "uint16")]
)
def test_bitcast(source, result):
    g = Graph()
    g.output(g.op("BITCAST", g.input(source, [3, 4]), dtype=result))
    assert_agrees(g, LITERT_REF)


def test_densify(rng):
    g = Graph()
    dense = random_array(rng, "float32", [4, 8]) * (rng.random((4, 8)) < 0.3)
    g.output(g.op("DENSIFY", g.constant(dense, sparse_block=(1, 4))))
    assert_gives(g, [], dense)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int64"])
@pytest.mark.parametrize("shape", [[3, 3], [2, 4, 2], [2, 1, 1, 5]])
def test_diagonals(rng, dtype, shape):
    g, x = start(rng, dtype, shape)
    diagonal = g.input(dtype, [*shape[:-2], min(shape[-2:])], x.quant)
    g.output(g.op("MATRIX_DIAG", x), g.op("MATRIX_SET_DIAG", x, diagonal))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
def test_dilate_and_stablehlo_pad(rng, dtype):
    for _ in range(10):
        g = Graph()
        x, fill = g.input(dtype, random_shape(rng, 3, least=3)), g.input(dtype, [1])
        low, high, gaps = rng.integers(-1, 3, 3), rng.integers(-1, 3, 3), rng.integers(0, 3, 3)
        g.output(g.op("DILATE", x, (gaps + 1).astype("int32"), fill))
        options = {"edge_padding_low": low, "edge_padding_high": high, "interior_padding": gaps}
        g.output(g.op("STABLEHLO_PAD", x, fill, **options))
        data, value = g.sample_inputs(rng)
        dilated = np.full((np.array(x.shape) - 1) * (gaps + 1) + 1, value[0])
        dilated[tuple(slice(None, None, gap + 1) for gap in gaps)] = data
        padded = np.pad(dilated, np.stack([low, high], 1) + 2, constant_values=value[0])
        assert_gives(g, [data, value], dilated, padded[2:-2, 2:-2, 2:-2])


def test_empty_tensors():
    g = Graph()
    x, y = g.input("float32", [2, 0, 3]), g.input("float32", [2, 1, 3])
    g.output(g.op("CONCATENATION", x, y, x, axis=1), g.op("PAD", x, [[0, 0], [1, 1], [0, 0]]))
    g.output(
        g.op("TRANSPOSE", x, [1, 2, 0]), g.op("TILE", y, [1, 0, 2]), g.op("REVERSE_V2", x, [1])
    )
    g.output(g.op("SLICE", y, [2, 0, 0], [0, 1, 3]), g.op("MATRIX_DIAG", x))
    data = np.ones([2, 1, 3], "float32")
    shapes = [[2, 2, 3], [0, 3, 2], [2, 0, 6], [2, 0, 3], [0, 1, 3], [2, 0, 3, 3]]
    assert_gives(g, [data[:, :0], data], data, *(np.zeros(shape, "float32") for shape in shapes))


@pytest.mark.parametrize(
    ("op", "operands", "options", "message"),
    [
        ("PAD", [[[0, 0], [-1, 0]]], {}, "cannot be negative"),
        ("PAD", [[[0, 0]]], {}, r"must be \[2,2\]"),
        ("PAD", [[[0, 0], [2**31 - 1, 5]]], {}, "a dimension would be"),
        ("MIRROR_PAD", [[[2, 0], [0, 0]]], {"mode": "REFLECT"}, "at most 1 can be mirrored"),
        ("CONCATENATION", [np.zeros([3, 3], "float32")], {"axis": 1}, "except along axis 1"),
        ("CONCATENATION", [np.zeros([2, 3], "int32")], {}, "must be float32"),
        ("TRANSPOSE", [[1, 1]], {}, "each axis"),
        ("TILE", [[2**20, 2**20]], {}, "too large"),
        ("SLICE", [[1, 0], [2, 1]], {}, "do not fit in axis 0"),
        ("STRIDED_SLICE", [[0], [1], [0]], {}, "stride of axis 0 is 0"),
        ("STRIDED_SLICE", [[2], [3], [1]], {"shrink_axis_mask": 1}, "index 2 is out of range"),
        ("STRIDED_SLICE", [[0] * 3, [1] * 3, [1] * 3], {}, "names 3 axes"),
        ("SPLIT_V", [[4], 1], {}, "cannot be split"),
        ("UNPACK", [], {}, "cannot be unpacked"),
        ("BROADCAST_TO", [[2, 4]], {}, "does not broadcast"),
        ("EXPAND_DIMS", [3], {}, "axis 3 is out of range"),
        ("SPACE_TO_BATCH_ND", [[0], [[0, 0]]], {}, "must be positive"),
        ("DILATE", [[0, 1], [0.0]], {}, "cannot be negative"),
    ],
)
def test_bad_operands_are_refused(op, operands, options, message):
    g = Graph()
    g.output(g.op(op, g.input("float32", [2, 3]), *operands, **options))
    assert_refused(g, message)
