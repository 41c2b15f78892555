"""Branches, loops, resource variables, shapes that depend on data, and batches by rows."""

import numpy as np
import pytest
from support import (
    LITERT_BUILTIN,
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    assert_agrees,
    assert_refused,
    random_array,
)
from support.control_flow import accumulate, add_if, add_loop, doubled, function, handle, initialize

import twite

f32, i32 = np.float32, np.int32


def kernels(g):
    plan = twite.Interpreter(model_content=g.build())._get_plan_details()
    return [step["kernel"] for step in plan["steps"]]


@pytest.mark.parametrize("dtype", ["float32", "int32", "int8", "uint8"])
def test_if_takes_either_branch_in_one_plan(rng, dtype):
    g = Graph()
    quant = (0.5, 3) if dtype.endswith("8") else None
    condition, x, y = g.input("bool", []), *(g.input(dtype, [2, 3], quant) for _ in range(2))
    g.output(
        *add_if(
            g,
            condition,
            [x, y],
            lambda s, a, b: [s.op("MAXIMUM", a, b), a],
            lambda s, a, b: [b, s.op("MINIMUM", a, b)],
        )
    )
    calls = [[np.array(c), *g.sample_inputs(rng)[1:]] for c in (True, False, False, True)]
    assert_agrees(g, LITERT_REF, calls=calls)
    assert "If" in kernels(g)


@pytest.mark.parametrize("holds", [True, False])
def test_a_constant_condition_leaves_one_branch(holds):
    g = Graph()
    x = g.input("float32", [4])
    g.output(*add_if(g, np.array(holds), [x], lambda s, a: [s.op("NEG", a)], doubled))
    assert_agrees(g, LITERT_REF)
    assert not {"If", "Guard"} & set(kernels(g))


def test_branches_may_differ_in_shape(rng):
    g = Graph()
    condition, x = g.input("bool", []), g.input("float32", [3])
    (y,) = add_if(g, condition, [x], doubled, lambda s, a: [s.op("NEG", a)])
    g.output(g.op("ABS", y))
    calls = [[np.array(c), random_array(rng, "float32", [3])] for c in (True, False, True)]
    assert_agrees(g, LITERT_REF, calls=calls)


def test_a_fault_in_a_branch_shows_only_when_it_is_taken():
    g = Graph()
    condition, x = g.input("bool", []), g.input("int32", [2])
    g.output(*add_if(g, condition, [x], lambda s, a: [s.op("DIV", i32(8), a)], lambda s, a: [a]))
    assert TWITE.run(g, [np.array(False), i32([0, 2])])[0].tolist() == [0, 2]
    assert_refused(g, "DIV.*division by zero", [np.array(True), i32([0, 2])])


@pytest.mark.parametrize("last", [lambda s, a: [s.op("ABS", a)], doubled])
def test_case(rng, last):
    g = Graph()
    index, x = g.input("int32", []), g.input("float32", [3])
    bodies = [lambda s, a: [s.op("NEG", a)], lambda s, a: [s.op("MUL", a, a)], last]
    branches = [function(g, [x], body) for body in bodies]
    g.output(g.op("STABLEHLO_CASE", index, x, dtype="float32", branch_subgraph_indices=branches))
    value = f32([1, -2, 3])
    final = np.abs(value) if last is not doubled else np.tile(value, 2)
    outputs = TWITE.run_calls(g, [[i32(i), value] for i in (1, 0, 2, -1, 7, 0)])
    expected = [value * value, -value, final, final, final, -value]
    assert [o[0].tolist() for o in outputs] == [e.tolist() for e in expected]


def fibonacci(s, _, a, b):
    return [b, s.op("ADD", a, b, shape=a.shape)]


@pytest.mark.parametrize(("trips", "rolled"), [(0, False), (5, False), (60, True)])
def test_a_known_trip_count_unrolls_if_small(trips, rolled):
    g = Graph()
    carried = [g.input("float32", [5]), g.input("float32", [5])]
    g.output(*add_loop(g, g.constant(i32(trips)), carried, fibonacci))
    assert_agrees(g, LITERT_REF, calls=2)
    assert ("Loop" in kernels(g)) == rolled


def test_values_may_swap_places_in_a_loop():
    g = Graph()
    trips, a, b = g.input("int32", []), g.input("int32", [2]), g.input("int32", [2])
    g.output(*add_loop(g, trips, [a, b], lambda s, _, x, y: [y, x]))
    for n in range(4):
        outputs = TWITE.run(g, [i32(n), i32([1, 2]), i32([3, 4])])
        assert [o.tolist() for o in outputs] == [[[1, 2], [3, 4]], [[3, 4], [1, 2]]][n % 2]


def test_what_a_loop_reads_outlives_its_temporaries(rng):
    def inner(s, _, x, step):
        for _ in range(3):
            x = s.op("ADD", s.op("TANH", x), step, shape=[64])
        x = s.op("REVERSE_V2", s.op("REVERSE_V2", x, i32([0])), i32([0]), shape=[64])
        return [x, step]

    def outer(s, i, x, step):
        x, _ = add_loop(s, i, [x, s.op("NEG", step, shape=[64])], inner)
        odd = s.op("EQUAL", s.op("FLOOR_MOD", i, i32(2)), i32(1), dtype="bool", shape=[])
        (x,) = add_if(s, odd, [x], lambda t, a: [t.op("NEG", a)], lambda t, a: [t.op("SIN", a)])
        return [x, step]

    g = Graph()
    trips, x = g.input("int32", []), g.input("float32", [64])
    g.output(add_loop(g, trips, [x, g.op("COS", x, shape=[64])], outer)[0])
    calls = [[i32(n), random_array(rng, "float32", [64])] for n in (4, 0, 1, 7)]
    assert_agrees(g, LITERT_REF, calls=calls)
    assert kernels(g).count("Loop") == 2


def growing(g, trips):
    x = g.input("float32", [1])
    append = lambda s, i, a: [  # noqa: E731
        s.op(
            "CONCATENATION", a, s.op("RESHAPE", s.op("CAST", i, dtype="float32"), i32([1])), axis=0
        )
    ]
    return g.output(*add_loop(g, trips, [x], append))


def test_a_loop_may_change_shapes():
    g = Graph()
    growing(g, g.input("int32", []))
    assert_agrees(g, LITERT_REF, calls=[[i32(n), f32([9])] for n in (3, 0, 300, 4, 3, 5)])


def test_an_endless_loop_that_must_be_unrolled_is_refused():
    g = Graph()
    x = g.input("float32", [1])
    shrink = lambda s, i, a: [s.op("SLICE", a, i32([0]), i32([0]))]  # noqa: E731
    g.output(*add_loop(g, g.constant(i32(2**31 - 1)), [x], shrink))
    assert_refused(g, "WHILE.*has not ended after")


def test_bad_calls_are_refused():
    g = Graph()
    x = g.input("float32", [2])
    g.output(*add_if(g, x, [x], doubled, doubled))
    assert_refused(g, r"IF.*condition is float32\[2\]; it must be one bool")

    g = Graph()
    c, x = g.input("bool", []), g.input("float32", [2])
    g.output(*add_if(g, c, [x], lambda s, a: [a, a], doubled))
    assert_refused(g, "gives 2 outputs, but the node has 1")

    g = Graph()
    g.output(*add_loop(g, g.input("int32", []), [g.input("float32", [2])], lambda s, i, a: []))
    assert_refused(g, "the body takes 3 values and gives 2")


@pytest.mark.parametrize(("dtype", "quant"), [("float32", None), ("int8", (0.5, -7))])
def test_a_variable_keeps_its_value_between_calls(rng, dtype, quant):
    g = Graph()
    initialize(g, random_array(rng, dtype, [2, 3]), quant)
    g.output(*accumulate(g, g.input(dtype, [2, 3], quant)))
    assert_agrees(g, TFLM, calls=4)
    assert "If" not in kernels(g)


def test_a_variable_may_be_read_twice():
    g = Graph()
    initialize(g, f32([1, 2]))
    x = g.input("float32", [2])
    first = g.op("READ_VARIABLE", handle(g), dtype="float32", shape=[2])
    assert_agrees(g.output(first, *accumulate(g, x), *accumulate(g, x)), LITERT_REF, calls=3)


def test_nodes_use_a_variable_where_it_lies(rng):
    g = Graph()
    initialize(g, random_array(rng, "float32", [40]))
    v, x = handle(g), g.input("float32", [40])
    g.output(g.op("ADD", g.op("READ_VARIABLE", v, dtype="float32", shape=[40]), x))
    g.op("ASSIGN_VARIABLE", v, g.op("NEG", x), outputs=0)
    assert_agrees(g, LITERT_REF, calls=3)
    assert twite.instruction_set() == "scalar" or len(kernels(g)) == 2


def test_reads_and_assignments_in_any_order(rng):
    for _ in range(150):
        g = Graph()
        values = [g.input("float32", [40])]
        variables = [handle(g, name) for name in "ab"]
        init = g.subgraph()
        for name in "ab":
            init.op("ASSIGN_VARIABLE", handle(init, name), f32(rng.normal(size=40)), outputs=0)
        g.op("CALL_ONCE", outputs=0, init_subgraph_index=init.subgraph_index)
        for action in rng.integers(4, size=12):
            v, (a, b) = (
                variables[rng.integers(2)],
                (values[i] for i in rng.integers(len(values), size=2)),
            )
            if action == 0:
                values.append(g.op("READ_VARIABLE", v, dtype="float32", shape=[40]))
            elif action == 1:
                g.op("ASSIGN_VARIABLE", v, a, outputs=0)
            else:
                values.append(g.op("SUB", a, b) if action == 2 else g.op("REVERSE_V2", a, [0]))
        assert_agrees(
            g.output(g.op("ADD", values[-1], values[len(values) // 2])), LITERT_REF, calls=3
        )


def test_a_float_window_that_is_quantised_is_never_copied(rng):
    g = Graph()
    initialize(g, random_array(rng, "float32", [6, 20]))
    v, x = handle(g), g.input("int8", [2, 20], (0.03, 5))
    past = g.op("READ_VARIABLE", v, dtype="float32", shape=[6, 20])
    window = g.op("CONCATENATION", past, g.op("DEQUANTIZE", x, dtype="float32"), axis=0)
    codes = g.op("QUANTIZE", window, dtype="int8", quant=(0.02, -3))
    kept = g.op("SLICE", codes, i32([2, 0]), i32([6, 20]))
    g.op("ASSIGN_VARIABLE", v, g.op("DEQUANTIZE", kept, dtype="float32"), outputs=0)
    assert_agrees(g.output(g.op("DEQUANTIZE", codes, dtype="float32")), LITERT_REF, calls=5)
    assert "copy" not in kernels(g)


def test_an_initializer_that_does_not_fold_runs_once():
    g = Graph()
    init = g.subgraph()
    init.op("ASSIGN_VARIABLE", handle(init), f32([5]), outputs=0)
    accumulate(init, init.constant(f32([2])))
    g.op("CALL_ONCE", outputs=0, init_subgraph_index=init.subgraph_index)
    g.output(*accumulate(g, g.input("float32", [1])))
    assert assert_agrees(g, LITERT_REF, calls=[[f32([1])]] * 3)[1] == 10
    assert "If" in kernels(g)


def test_a_variable_in_a_loop():
    g = Graph()
    initialize(g, f32([1, 2]))
    trips, x = g.input("int32", []), g.input("float32", [2])
    g.output(*add_loop(g, trips, [x], lambda s, _, a: [accumulate(s, a)[0]]))
    assert_agrees(g, LITERT_REF, calls=[[i32(n), f32([3, 4])] for n in (3, 0, 2)])


def test_a_variable_must_keep_its_shape():
    g = Graph()
    initialize(g, f32([1, 2]))
    x = g.input("float32", [3])
    g.op("ASSIGN_VARIABLE", handle(g), x, outputs=0)
    assert_refused(g.output(x), r"holds \[2\], but gets \[3\]")


def test_a_huge_fill_is_not_stored_as_a_constant():
    g = Graph()
    g.output(g.op("FILL", i32([2**23]), f32(3), dtype="float32"))
    assert kernels(g) == ["fill"]


def stateful_reshape():
    g = Graph()
    initialize(g, np.zeros(6, f32))
    x, shape = g.input("float32", [6]), g.input("int32", [2])
    g.output(g.op("TRANSPOSE", g.op("RESHAPE", accumulate(g, x)[1], shape), i32([1, 0])))
    return g


def test_state_advances_once_when_a_shape_depends_on_data(rng):
    # LiteRT goes on with the first shape that it saw here, so NumPy is the oracle.
    call = TWITE.load(stateful_reshape().build())
    total = np.zeros(6, f32)
    for shape in ([2, 3], [2, 3], [3, 2], [-1, 1], [2, 3]):
        x = random_array(rng, "float32", [6])
        total += x
        np.testing.assert_array_equal(call([x, i32(shape)])[0], total.reshape(shape).T, strict=True)


def test_an_impossible_shape_is_an_error_that_leaves_the_state_alone():
    call = TWITE.load(stateful_reshape().build())
    ones = np.ones(6, f32)
    assert call([ones, i32([2, 3])])[0].tolist() == [[1, 1]] * 3
    for shape in ([4, 4], [-2, 3], [2**31 - 1, 2**31 - 1]):
        with pytest.raises(RuntimeError, match="RESHAPE"):
            call([ones, i32(shape)])
    assert call([ones, i32([3, 2])])[0].tolist() == [[2, 2, 2]] * 2


def test_a_bounded_output_needs_no_guard_until_it_is_consumed():
    masks = [[np.array(m, bool)] for m in ([1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 0, 0])]
    g = Graph()
    g.output(g.op("WHERE", g.input("bool", [4]), dtype="int64"))
    assert_agrees(g, LITERT_BUILTIN, calls=masks)
    assert "Guard" not in kernels(g)

    g.output(g.op("GATHER_ND", f32([10, 20, 30, 40]), g.outputs[0], dtype="float32"))
    assert_agrees(g, LITERT_BUILTIN, calls=masks)
    assert "Guard" in kernels(g)


def flattening(rng, shape):
    g = Graph()
    flat = g.op("RESHAPE", g.op("TANH", g.input("float32", [1, 4, 4, 3])), i32(shape))
    weights = random_array(rng, "float32", [5, 48])
    return g, flat, g.op("FULLY_CONNECTED", flat, weights, None)


@pytest.mark.parametrize("shape", [[1, 48], [1, -1], [1, -1, 4], [-1, 48]])
def test_each_row_of_a_batch_equals_a_single_run(rng, shape):
    g, flat, dense = flattening(rng, shape)
    g.output(g.op("ADD", dense, g.input("float32", [5])), g.op("SOFTMAX", flat, beta=1.0))
    offset = random_array(rng, "float32", [5])
    call = TWITE.load(g.build())
    for rows in (2, 7, 1):
        batch = random_array(rng, "float32", [rows, 4, 4, 3])
        singles = [TWITE.run(g, [row[None], offset]) for row in batch]
        for output, parts in zip(call([batch, offset]), zip(*singles, strict=True), strict=True):
            np.testing.assert_array_equal(output, np.concatenate(parts), strict=True)


@pytest.mark.parametrize(("shape", "signature"), [([1], None), ([1, 2], [-1, 2])])
def test_a_lone_or_free_axis_is_not_taken_for_a_batch(rng, shape, signature):
    g = Graph()
    g.output(g.op("RESHAPE", g.input("float32", shape, shape_signature=signature), i32([1, -1])))
    assert_agrees(g, LITERT_REF, [random_array(rng, "float32", [5, *shape[1:]])])


def test_a_batch_that_cannot_be_assured_names_the_node(rng):
    g, flat, _ = flattening(rng, [48])
    call = TWITE.load(g.output(flat).build())
    with pytest.raises(RuntimeError, match=r"node 1 \(RESHAPE.*no batch dimension"):
        call([np.zeros([2, 4, 4, 3], f32)])
    assert call([np.zeros([1, 4, 4, 3], f32)])[0].shape == (48,)

    g, _, dense = flattening(rng, [1, 48])
    dense.shape = [1, 5]
    g.output(*accumulate(g, dense))
    assert_refused(g, r"node 1 \(RESHAPE.*it has state", [np.zeros([2, 4, 4, 3], f32)])


def test_only_subgraphs_that_are_reached_need_kernels():
    g = Graph()
    x = g.input("float32", [2])
    function(g, [x], lambda s, a: [s.custom("Unheard", a)])
    assert TWITE.run(g.output(g.op("NEG", x)), [f32([1, 2])])[0].tolist() == [-1, -2]
