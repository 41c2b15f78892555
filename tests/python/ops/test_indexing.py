"""Operators whose indices are data, and those that search, rank, hash or draw random numbers."""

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

TYPES = ["float32", "int8", "uint8", "int32", "int64"]


def data(g, rng, dtype, shape):
    return g.input(dtype, shape, random_quant(rng, dtype) if dtype in ("int8", "uint8") else None)


def int32(values):
    return np.array(values, "int32")


@pytest.mark.parametrize("dtype", [*TYPES, "int16", "bool"])
@pytest.mark.parametrize(
    ("axis", "batch_dims", "shape"), [(0, 0, []), (1, 0, [2, 5]), (-1, 0, [7]), (2, 1, [3, 2, 2])]
)
def test_gather(rng, dtype, axis, batch_dims, shape):
    g = Graph()
    x = data(g, rng, dtype, [3, 4, 5, 6])
    options = {"axis": axis, "batch_dims": batch_dims}
    for index_type in ("int16", "int32", "int64"):
        indices = random_array(rng, index_type, shape, 0, 2)
        g.output(g.op("GATHER", x, g.input(indices), **options))
        g.output(g.op("GATHER", x, indices, **options))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("indices", [[1, 2, 3], [4, 2, 0], [3, 3], [0, 1, 3], [[0, 1], [2, 3]]])
@pytest.mark.parametrize("axis", [0, 1])
def test_gather_with_constant_indices(rng, indices, axis):
    g = Graph()
    g.output(g.op("GATHER", data(g, rng, "int8", [5, 5, 2]), indices, axis=axis))
    assert_agrees(g, TFLM)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_gather_nd_and_scatter_nd(rng, dtype, depth):
    g = Graph()
    indices = g.input(random_array(rng, "int32", [2, 4, depth], 0, 2))
    slices = g.op("GATHER_ND", data(g, rng, dtype, [3, 4, 5]), indices)
    scattered = g.op("SCATTER_ND", indices, slices, [3, 4, 5], dtype=dtype, quant=slices.quant)
    g.output(slices, scattered)
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("index", [-1, 3, 2**40])
@pytest.mark.parametrize("op", ["GATHER", "GATHER_ND", "EMBEDDING_LOOKUP", "SCATTER_ND", "hybrid"])
def test_an_index_out_of_range_is_an_error_and_the_next_run_works(op, index):
    g = Graph()
    indices = g.input("int64", [1])
    table = np.arange(6, dtype="float32").reshape(3, 2)
    operands = {
        "EMBEDDING_LOOKUP": (indices, table),
        "hybrid": (indices, g.constant(table.astype("int8"), (1.0, 0))),
        "SCATTER_ND": (indices, table[1], [3, 2]),
    }.get(op, (table, indices))
    g.output(g.op("EMBEDDING_LOOKUP" if op == "hybrid" else op, *operands, dtype="float32"))
    call = TWITE.load(g.build())
    with pytest.raises((ValueError, RuntimeError), match="node 0.*index"):
        call([np.array([index])])
    assert np.trim_zeros(call([np.array([1])])[0].ravel()).tolist() == [2, 3]


@pytest.mark.parametrize("dtype", ["float32", "int8", "int4", "int2"])
@pytest.mark.parametrize("per_row", [False, True])
def test_embedding_lookup(rng, dtype, per_row):
    g = Graph()
    quant = Quant(rng.uniform(0.1, 1, 9) if per_row else 0.25) if dtype != "float32" else None
    table = g.constant(random_array(rng, dtype, [9, 2, 6]), quant, dtype=dtype)
    indices = g.input(random_array(rng, "int32", [7], 0, 8))
    g.output(g.op("EMBEDDING_LOOKUP", indices, table, dtype="float32"))
    assert_agrees(g, LITERT_REF)


def test_embedding_lookup_with_rows_that_split_a_byte(rng):
    g = Graph()
    codes = random_array(rng, "int4", [5, 3])
    table = g.constant(codes, (0.5, 0), dtype="int4")
    g.output(g.op("EMBEDDING_LOOKUP", g.input(int32([3, 0, 1])), table, dtype="float32"))
    assert_outputs_agree(TWITE.run(g), [np.float32(codes[[3, 0, 1]] / 2)])


@pytest.mark.parametrize("output", ["float32", "float16"])
def test_blockwise_embedding_lookup(rng, output):
    g = Graph()
    scales = g.constant(random_array(rng, "float16", [5, 2]))
    quant = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales=scales.index, zeroPoints=-1, blockSize=32),
    )
    table = g.constant(random_array(rng, "int4", [5, 64]), quant, dtype="int4")
    g.output(g.op("EMBEDDING_LOOKUP", g.input(int32([4, 0, 4])), table, dtype=output))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("combiner", ["SUM", "MEAN", "SQRTN"])
def test_embedding_lookup_sparse(rng, combiner):
    g = Graph()
    ids = g.input(int32([1, 3, 0, 3]))
    places = g.input(int32([[0, 0, 0], [0, 0, 1], [1, 0, 0], [2, 1, 1]]))
    weights = g.input(random_array(rng, "float32", [4], 0.5, 2))
    table = g.input("float32", [4, 3, 2])
    operands = ids, places, [3, 2, 2], weights, table
    g.output(g.op("EMBEDDING_LOOKUP_SPARSE", *operands, dtype="float32", combiner=combiner))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", [*TYPES, "bool"])
@pytest.mark.parametrize("axis", [-1, 0, 1])
def test_one_hot(rng, dtype, axis):
    g = Graph()
    indices = g.input(random_array(rng, "int64", [3, 5], -1, 4))
    on, off = np.array([3, 0]).astype(dtype)
    g.output(g.op("ONE_HOT", indices, 4, on, off, dtype=dtype, axis=axis))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16", "int64"])
@pytest.mark.parametrize(("seq_dim", "batch_dim"), [(1, 0), (0, 2), (3, 1)])
def test_reverse_sequence(rng, dtype, seq_dim, batch_dim):
    g = Graph()
    x = data(g, rng, dtype, [4, 3, 5, 6])
    lengths = g.input(random_array(rng, "int32", [x.shape[batch_dim]], 0, x.shape[seq_dim]))
    g.output(g.op("REVERSE_SEQUENCE", x, lengths, seq_dim=seq_dim, batch_dim=batch_dim))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", TYPES)
def test_sparse_to_dense(dtype):
    g = Graph()
    default = g.input(dtype, [])
    places = g.input(int32([[0, 1], [2, 0], [2, 3]]))
    g.output(g.op("SPARSE_TO_DENSE", places, [3, 4], g.input(dtype, [3]), default, dtype=dtype))
    g.output(g.op("SPARSE_TO_DENSE", [1, 4], [6], g.input(dtype, []), default, dtype=dtype))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("kind", ["SUM", "PROD", "MAX", "MIN"])
def test_unsorted_segments(rng, dtype, kind):
    g = Graph()
    x = g.input(random_array(rng, dtype, [3, 4, 2], -3, 3))
    for shape in ([3], [3, 4]):
        ids = g.input(random_array(rng, "int32", shape, -1, 4))
        g.output(g.op(f"UNSORTED_SEGMENT_{kind}", x, ids, 6))
    for ours, theirs in zip(TWITE.run(g), LITERT_REF.run(g), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)  # Empty segments span float's range.


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_segment_sum(rng, dtype):
    g = Graph()
    g.output(g.op("SEGMENT_SUM", g.input(dtype, [4, 3]), g.input("int32", [4])))
    x = random_array(rng, dtype, [4, 3])
    assert_agrees(g, LITERT_BUILTIN, calls=[[x, int32([0, 0, 1, 2])], [x, int32([0, 1, 1, 1])]])


@pytest.mark.parametrize("dtype", [*TYPES, "int16"])
@pytest.mark.parametrize("k", [0, 1, 7, 40])
def test_top_k(rng, dtype, k):
    g = Graph()
    values = random_array(rng, "int32", [2, 3, 40], 0, 25).astype(dtype)
    outputs = [g.tensor(dtype), g.tensor("int16" if k == 7 else "int32")]
    g.output(*g.op("TOPK_V2", g.input(values), k, outputs=outputs))
    assert_agrees(g, LITERT_REF)


def test_top_k_puts_nan_last():
    g = Graph()
    x = g.input(np.float32([np.nan, 1, -np.inf, np.nan, 2]))
    g.output(g.op("TOPK_V2", x, 5, outputs=[g.tensor("float32"), g.tensor("int32")])[1])
    assert TWITE.run(g)[0].tolist() == [4, 1, 2, 0, 3]


@pytest.mark.parametrize("dtype", TYPES)
def test_where_and_unique(rng, dtype):
    g = Graph()
    x, y = g.input(dtype, [3, 1, 4]), g.input(dtype, [30])
    g.output(g.op("WHERE", x, dtype="int64"))
    g.output(*g.op("UNIQUE", y, outputs=[g.tensor(dtype), g.tensor("int64")], idx_out_type="int64"))
    calls = [
        [rng.integers(0, most, t.shape).astype(dtype) for t in (x, y)] for most in (2, 100, 1, 9)
    ]
    assert_agrees(g, LITERT_REF, calls=calls)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_bucketize(dtype):
    g = Graph()
    x = g.input(np.arange(-4, 12).reshape(4, 4).astype(dtype))
    g.output(g.op("BUCKETIZE", x, dtype="int32", boundaries=[-2, 0.5, 3, 3, 10]))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("sigma", [None, 0.0, 0.4])
@pytest.mark.parametrize(("count", "slots"), [(60, 8), (30, 40), (5, 0)])
def test_non_max_suppression(rng, sigma, count, slots):
    g = Graph()
    operands = [g.input("float32", [count, 4]), g.input("float32", [count]), slots, 0.4, 0.1]
    outputs = [g.tensor("int32"), g.tensor("int32")]
    if sigma is not None:
        operands.append(sigma)
        outputs.insert(1, g.tensor("float32"))
    g.output(*g.op(f"NON_MAX_SUPPRESSION_V{len(operands) - 1}", *operands, outputs=outputs))
    assert_agrees(g, LITERT_REF, calls=3)


@pytest.mark.parametrize("item_bytes", [1, 4, 12, 13, 28, 29, 60, 61, 124, 300])
def test_lsh_projection(item_bytes):
    g = Graph()
    seeds, x = g.input("float32", [5, 7]), g.input("uint8", [3, item_bytes])
    g.output(g.op("LSH_PROJECTION", seeds, x, dtype="int32", type="SPARSE"))
    g.output(g.op("LSH_PROJECTION", seeds, x, g.input("float32", [3]), dtype="int32", type="DENSE"))
    assert_agrees(g, LITERT_REF)


@pytest.mark.parametrize("op", ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"])
def test_seeded_random_numbers_follow_litert_over_calls(op):
    g = Graph()
    g.output(g.op(op, [3, 6], dtype="float32", seed=2**40 + 5, seed2=-7))
    assert_agrees(g, LITERT_BUILTIN, calls=3)


def test_random_numbers_without_seeds_differ_between_nodes_and_calls():
    g = Graph()
    g.output(*(g.op("RANDOM_UNIFORM", [4], dtype="float32") for _ in range(2)))
    assert len(np.unique(TWITE.run_calls(g, [[], []]))) == 16


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_multinomial(dtype):
    g = Graph()
    logits = g.input(np.float32([[0, 1, -np.inf, 2], [50, 51, 50, np.nan]]))
    g.output(g.op("MULTINOMIAL", logits, 21, dtype=dtype, seed=1, seed2=2))
    assert_agrees(g, LITERT_BUILTIN, calls=3)


@pytest.mark.parametrize("dtype", ["uint32", "int64"])
@pytest.mark.parametrize(("algorithm", "words"), [("THREEFRY", 2), ("PHILOX", 2), ("DEFAULT", 3)])
def test_rng_bit_generator(rng, dtype, algorithm, words):
    g = Graph()
    state = g.input(random_array(rng, "uint64", [words], 0, 2**64 - 1))
    outputs = [g.tensor("uint64", [words]), g.tensor(dtype, [3, 5])]
    g.output(*g.op("STABLEHLO_RNG_BIT_GENERATOR", state, outputs=outputs, algorithm=algorithm))
    assert_agrees(g, LITERT_BUILTIN)


def region(g, op, dtype):
    body = g.subgraph()
    old, update = body.input(dtype, []), body.input(dtype, [])
    return body.output(body.op(op, old, update, shape=[]) if op else update)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int64"])
@pytest.mark.parametrize(
    ("shape", "vector_dim", "index_map", "collapsed", "offsets", "sizes"),
    [
        ([2, 3, 2], 2, [1, 0], [0], [2, 3], [1, 2, 2]),
        ([2, 5], 0, [2, 0], [2], [0, 2], [2, 4, 1]),
    ],
)
def test_stablehlo_gather(rng, dtype, shape, vector_dim, index_map, collapsed, offsets, sizes):
    g = Graph()
    x, indices = g.input(dtype, [3, 4, 5]), g.input(random_array(rng, "int64", shape, 0, 6))
    options = {"offset_dims": offsets, "collapsed_slice_dims": collapsed, "slice_sizes": sizes}
    options |= {"start_index_map": index_map, "index_vector_dim": vector_dim}
    g.output(g.op("STABLEHLO_GATHER", x, indices, **options))
    g.outputs[0].table.shape = TWITE.run(g)[0].shape  # LiteRT needs the rank.
    assert_agrees(g, LITERT_BUILTIN)


def test_stablehlo_gather_with_scalar_indices(rng):
    """LiteRT crashes on these."""
    g = Graph()
    x = random_array(rng, "float32", [3, 4, 5])
    options = {"offset_dims": [0, 1], "collapsed_slice_dims": [1], "slice_sizes": [3, 1, 5]}
    options |= {"start_index_map": [1], "index_vector_dim": 1}
    g.output(g.op("STABLEHLO_GATHER", g.input(x), g.input(int32([2, -1, 9])), **options))
    assert_outputs_agree(TWITE.run(g), [x[:, [2, 0, 3]].transpose(0, 2, 1)])


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("op", [None, "ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"])
def test_stablehlo_scatter(dtype, op):
    g = Graph()
    indices = int32([[[0, 2], [1, 0], [3, 1]], [[-1, 0], [2, 2], [0, 9]]])
    options = {
        "update_window_dims": [1, 3],
        "inserted_window_dims": [0],
        "scatter_dims_to_operand_dims": [1, 0],
        "index_vector_dim": 2,
        "update_computation_subgraph_index": region(g, op and f"STABLEHLO_{op}", dtype),
    }
    operands = g.input(dtype, [3, 4, 2]), g.input(indices), g.input(dtype, [2, 2, 3, 2])
    g.output(g.op("STABLEHLO_SCATTER", *operands, **options))
    assert_agrees(g, LITERT_BUILTIN)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32"])
@pytest.mark.parametrize("function", ["ADD", "MUL", "MAXIMUM", "MINIMUM"])
def test_reduce_window(rng, dtype, function):
    g = Graph()
    x, start = g.input(random_array(rng, dtype, [2, 7, 6], -2, 2)), np.ones([], dtype)
    sizes, strides, dilations = np.array([[1, 3, 2], [1, 2, 1], [1, 1, 2]])
    g.output(g.op("REDUCE_WINDOW", x, start, sizes, strides, dilations, reduce_function=function))
    options = {"window_dimensions": sizes, "window_strides": strides, "window_dilations": dilations}
    options |= {"base_dilations": [1, 1, 2], "body_subgraph_index": region(g, function, dtype)}
    padded = g.op("STABLEHLO_REDUCE_WINDOW", x, start, **options)
    g.table.operators[-1].builtinOptions2.padding = [0, 1, 2, -1, 1, 0]
    g.output(padded)
    assert_agrees(g, LITERT_BUILTIN)


def test_empty_tensors():
    g = Graph()
    x, none = g.input("float32", [3, 2]), g.input("int32", [0])
    g.output(g.op("GATHER", x, none), g.op("WHERE", none, dtype="int64"))
    g.output(g.op("ONE_HOT", none, 4, 1, 0, axis=-1), *g.op("UNIQUE", none, outputs=2))
    g.output(g.op("UNSORTED_SEGMENT_SUM", none, none, 2))
    outputs = TWITE.run(g)
    assert [o.shape for o in outputs] == [(0, 2), (0, 1), (0, 4), (0,), (0,), (2,)]
    assert outputs[-1].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("op", "operands", "options", "message"),
    [
        ("GATHER", [[0.5]], {}, "must be int16, int32 or int64"),
        ("GATHER", [[[0], [0], [0]]], {"axis": 1, "batch_dims": 1}, "batch dimensions"),
        ("GATHER", [[0, 1, 2]], {}, "index 2"),
        ("GATHER_ND", [[[0, 0, 0]]], {}, "at most the rank"),
        ("TOPK_V2", [4], {}, "top 4 cannot be taken"),
        ("REVERSE_SEQUENCE", [[1, 4]], {"seq_dim": 1}, "4"),
        ("UNSORTED_SEGMENT_SUM", [[0, 2], 2], {}, "index 2"),
        ("UNSORTED_SEGMENT_SUM", [[0], 2], {}, "leading dimensions"),
        ("BUCKETIZE", [], {"boundaries": [2.0, 1.0]}, "rising order"),
        ("STABLEHLO_GATHER", [[0]], {"start_index_map": [2]}, "start_index_map holds 2"),
    ],
)
def test_bad_operands_are_refused(op, operands, options, message):
    g = Graph()
    g.output(g.op(op, g.input("float32", [2, 3]), *operands, **options))
    assert_refused(g, message)
