"""Models that no converter writes. Each gives the right result or a clean error."""

import numpy as np
from support import LITERT_REF, TWITE, Graph, assert_agrees
from support.recurrent import real_weights


def test_a_tensor_listed_twice_is_one_input():
    g = Graph()
    x = g.input("float32", [2])
    g.output(g.op("SUB", x, g.input("float32", [2])))
    g.table.inputs.insert(1, x.index)
    assert TWITE.run(g, [np.float32([5, 7]), np.float32([1, 2])])[0].tolist() == [4, 5]


def test_a_view_of_a_variable_keeps_the_value_that_it_was_taken_at(rng):
    g = Graph()
    state = g.variable("float32", [2, 3])
    before = g.op("SLICE", state, np.int32([0, 0]), np.int32([1, 3]))
    weights = [real_weights(g, rng, shape) for shape in ([3, 4], [3, 3], [3])]
    after = g.op("RNN", g.input("float32", [2, 4]), *weights, state)
    assert_agrees(g.output(g.op("SUB", after, before)), LITERT_REF, calls=3)
