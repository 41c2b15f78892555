"""Strings and hash tables."""

import numpy as np
import pytest
from support import LITERT_BUILTIN, TWITE, Graph, assert_agrees, assert_refused, random_array


def strings(*texts):
    return np.array([text.encode() for text in texts], object)


def test_strings_move_and_compare():
    g = Graph()
    x, known = g.input(strings("b", "", "zebra", "a")), g.constant(strings("a", "", "zebra", "é"))
    g.output(
        g.op("EQUAL", x, known, dtype="bool"),
        g.op("GATHER", known, g.input(np.int32([3, 0])), dtype="string"),
    )
    g.output(g.op("TILE", x, [2]), g.op("SLICE", x, [1], [2]))
    assert_agrees(g, LITERT_BUILTIN)


def test_strings_stay_right_while_old_ones_are_freed():
    g = Graph()
    g.output(g.op("CONCATENATION", g.input("string", [2]), g.constant(strings("end"))))
    call = TWITE.load(g.build())
    for i in range(300):
        given = strings(str(i) * 1000, str(i // 7))
        assert call([given])[0].tolist() == [*given, b"end"]


@pytest.mark.parametrize("include_all", [False, True])
@pytest.mark.parametrize(("size", "skip"), [(1, 0), (2, 0), (3, 2)])
def test_skip_gram(size, skip, include_all):
    g = Graph()
    options = {"ngram_size": size, "max_skip_size": skip, "include_all_ngrams": include_all}
    g.output(g.op("SKIP_GRAM", g.input("string", [1]), **options))
    texts = ["The quick\tbrown  fox jumps over", "one two three ", "four five six"]
    assert_agrees(g, LITERT_BUILTIN, calls=[[strings(text)] for text in texts])


def test_skip_gram_has_a_limit():
    g = Graph()
    text = g.input(strings("word " * 100))
    g.output(g.op("SKIP_GRAM", text, ngram_size=30, max_skip_size=9))
    assert_refused(g, "SKIP_GRAM")


def table(g, keys, values):
    options = {"table_id": 3, "key_dtype": keys.dtype, "value_dtype": values.dtype}
    return g.op("HASHTABLE", dtype="resource", shape=[1], **options)


@pytest.mark.parametrize("from_strings", [False, True])
def test_hash_table(from_strings):
    words = strings("one", "two", "", "one"), strings("two", "nine", "one", ""), strings("?")
    numbers = np.int64([1, -2, 2**40, 1]), np.int64([-2, 9, 1, 2**40]), np.int64([-1])
    (keys, queries, _), (values, _, default) = (words, numbers)[:: 1 if from_strings else -1]
    g = Graph()
    init = g.subgraph()
    keys, values = init.constant(keys), init.constant(values[::-1].copy())
    init.op("HASHTABLE_IMPORT", table(init, keys, values), keys, values, outputs=0)
    g.op("CALL_ONCE", outputs=0, init_subgraph_index=init)
    handle = table(g, keys, values)
    g.output(g.op("HASHTABLE_FIND", handle, g.input(queries), default, dtype=values.dtype))
    g.output(g.op("HASHTABLE_SIZE", handle, dtype="int64"))
    assert_agrees(g, LITERT_BUILTIN, calls=2)


def test_a_table_needs_constant_contents():
    for imported, message in [(True, "must be constant"), (False, "no HASHTABLE_IMPORT")]:
        g = Graph()
        keys, values = g.input("int64", [2]), g.constant(strings("a", "b"))
        handle = table(g, keys, values)
        if imported:
            g.op("HASHTABLE_IMPORT", handle, keys, values, outputs=0)
        g.output(g.op("HASHTABLE_SIZE", handle, dtype="int64"))
        assert_refused(g, message)


@pytest.mark.parametrize(("dtype", "shape"), [("float32", [3, 2]), ("string", [3])])
def test_hashtable_lookup(rng, dtype, shape):
    g = Graph()
    operands = g.input(np.int32([7, -11, 0, 99, 3])), [-11, 0, 7], random_array(rng, dtype, shape)
    g.output(*g.op("HASHTABLE_LOOKUP", *operands, outputs=[g.tensor(dtype), g.tensor("uint8")]))
    assert_agrees(g, LITERT_BUILTIN)
