"""Builds small models, and checks Twite against LiteRT and TFLite Micro.

    from support import LITERT_REF, TFLM, Graph, assert_agrees, random_array, random_quant

    def test_add(rng):
        g = Graph()
        a = g.input("int8", [2, 3], random_quant(rng, "int8"))
        b = g.constant(random_array(rng, "int8", [3]), random_quant(rng, "int8"))
        g.output(g.op("ADD", a, b, quant=(0.1, -3), fused_activation_function="RELU"))
        assert_agrees(g, TFLM)

    def test_split():
        g = Graph()
        x = g.input(np.arange(12, dtype="float32").reshape(2, 6))
        g.output(*g.op("SPLIT", 1, x, outputs=3, num_splits=3))
        assert_agrees(g, LITERT_REF)

An input that is given no data gets seeded random data. `assert_agrees(g, TFLM, calls=3)` makes
three calls on one interpreter, and `calls=[[x1], [x2]]` gives each call's inputs, in any shapes.
`TWITE.run(g, inputs)` returns the outputs, and `assert_refused(g, "regex")` expects an error.
The fixtures `rng`, `shared`, `twite_command`, `isa` and `target` are in conftest.py.
"""

from support.agreement import assert_agrees, assert_outputs_agree, assert_refused
from support.arrays import random_array, random_quant
from support.builder import Graph, Tensor
from support.engines import LITERT, LITERT_BUILTIN, LITERT_REF, TFLM, TWITE, Engine, Twite
from support.model_file import pack, schema, unpack
from support.tensors import Quant

__all__ = [
    "LITERT",
    "LITERT_BUILTIN",
    "LITERT_REF",
    "TFLM",
    "TWITE",
    "Engine",
    "Graph",
    "Quant",
    "Tensor",
    "Twite",
    "assert_agrees",
    "assert_outputs_agree",
    "assert_refused",
    "pack",
    "random_array",
    "random_quant",
    "schema",
    "unpack",
]
