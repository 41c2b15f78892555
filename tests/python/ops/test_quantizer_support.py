"""NumericVerify and aeq.hadamard_rotation."""

import numpy as np
import pytest
from support import LITERT_BUILTIN, LITERT_REF, Graph, assert_agrees, assert_refused, random_quant


def verifier(codes, exact, quant, **options):
    g = Graph()
    operands = [g.input(*codes, quant=quant), g.input(*exact)]
    return g.output(g.custom("NumericVerify", *operands, options=options, dtype="float32"))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "float16"])
def test_numeric_verify_gives_the_errors(rng, dtype):
    quant = None if dtype == "float16" else random_quant(rng, dtype)
    g = verifier((dtype, [2, 7]), ("float32", [2, 7]), quant, tolerance=1.0, log_if_failed=False)
    assert_agrees(g, LITERT_REF)


def test_numeric_verify_enforces_its_tolerance():
    operands = [np.int8([2, 4, 6])], [np.float32([1, 2.9, 3])], (0.5, 0)
    assert_agrees(verifier(*operands, tolerance=2.0, log_if_failed=True), LITERT_REF)
    assert_refused(verifier(*operands, tolerance=1.0, log_if_failed=True), "element 1 differs")


def hadamard(shape, size):
    g = Graph()
    options = {"hadamard_size": size, "random_binary_vector": [1, -1] * (size // 2)}
    x = g.input("float32", shape)
    return g.output(g.custom("aeq.hadamard_rotation", x, options=options, shape=shape))


@pytest.mark.parametrize(("shape", "size"), [([3, 8], 2), ([2, 3, 32], 16), ([2, 256], 256)])
def test_hadamard_rotation(shape, size):
    assert_agrees(hadamard(shape, size), LITERT_BUILTIN)


def test_hadamard_size_must_be_a_power_of_two():
    assert_refused(hadamard([2, 12], 6), "hadamard_size is 6")
