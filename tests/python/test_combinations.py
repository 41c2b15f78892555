"""Where two features meet: packages, batches, free extents, delegates, OpenCL and fork."""

import ctypes
import pickle

import numpy as np
import pytest
from support import Graph, random_array
from support.paths import BUILD_DIR, delegate_path
from support.programs import run_python
from support.small_models import accumulator, doubler

import twite

ONES = np.ones(2, "float32")


def arithmetic():
    return [twite.load_delegate(delegate_path("arithmetic"))]


def with_placeholder():
    """The file's own shape is too small for the window."""
    g = Graph()
    x = g.input("float32", [1, 1, 1, 1], shape_signature=[1, -1, -1, 1])
    window = np.ones((1, 3, 3, 1), "float32")
    y = g.op("CONV_2D", x, window, [1.0], padding="VALID", stride_h=1, stride_w=1)
    return g.output(g.op("ADD", y, y)).build()


def second_of_two(g):
    """A package's second model shares the first's constants, so its file is not in one piece."""
    return twite.pack({"first": g.build(), "second": g.build()})


def test_a_batch_does_not_split_an_input_whose_first_extent_is_free():
    g = Graph()
    x, table = g.input("float32", [1, 2]), g.input("float32", [1, 2], shape_signature=[-1, 2])
    model = twite.load(g.output(g.op("ADD", x, g.op("SUM", table, [0], keep_dims=True))).build())
    for length in (2, 3, 4):
        arrays = np.zeros((3, 2), "float32"), np.ones((length, 2), "float32")
        assert model(*arrays)[0].tolist() == [[length, length]] * 3
        assert model.submit(*arrays).result()[0].tolist() == [[length, length]] * 3


def test_a_tensor_inside_a_delegate_cannot_be_an_output():
    g = Graph()
    x = g.input("float32", [2])
    inside = g.op("ADD", x, x, shape=[2])
    edge = g.op("MUL", inside, x, shape=[2])
    model = twite.load(g.output(g.op("NEG", edge, shape=[2])).build(), delegates=arithmetic())
    with pytest.raises(ValueError, match="lies inside a part of the model that the delegate"):
        model.with_outputs(inside.index)
    assert model.with_outputs(edge=edge.index)(ONES)["edge"].tolist() == [2, 2]


def test_a_delegate_sees_the_shapes_that_were_asked_for():
    model = twite.load(with_placeholder(), shapes={0: (1, 3, 3, 1)}, delegates=arithmetic())
    assert model(np.ones((1, 3, 3, 1), "float32"))[0].item() == 20


def test_state_beside_a_delegate_is_not_pickled():
    with pytest.raises(RuntimeError, match="delegate Arithmetic may keep state in memory of its"):
        pickle.dumps(twite.load(accumulator(), delegates=arithmetic()))


def test_a_model_is_packed_for_shapes_in_place_of_its_placeholder():
    with pytest.raises(ValueError, match="does not fit"):
        twite.pack(with_placeholder())
    model = twite.load(twite.pack(with_placeholder(), shapes={"model": [[(1, 3, 3, 1)]]}))
    assert model(np.ones((1, 3, 3, 1), "float32"))[0].item() == 20


def test_a_packed_sparse_constant_can_be_read(rng):
    g = Graph()
    weights = g.constant(random_array(rng, "float32", (32, 32)), sparse_block=(1, 4))
    g.output(g.op("FULLY_CONNECTED", g.input("float32", [1, 32]), weights, None))
    packed = twite.Interpreter(model_content=second_of_two(g), packed_model="second")
    plain = twite.Interpreter(model_content=g.build())
    assert np.array_equal(packed.get_tensor(weights.index), plain.get_tensor(weights.index))


def test_the_c_library_notices_damage_to_a_packed_constant(rng):
    g = Graph()
    weights = g.constant(random_array(rng, "float32", (32, 32)))
    g.output(g.op("FULLY_CONNECTED", g.input("float32", [1, 32]), weights, None))
    package = twite.pack(g.build())
    damaged = package.replace(weights.data.tobytes(), bytes(weights.data.nbytes))
    c = ctypes.CDLL(BUILD_DIR / "lib" / "libtensorflowlite_c.so")

    def call(name, *arguments):
        function = getattr(c, f"TfLite{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    for content, readable in [(package, True), (damaged, False)]:
        model = call("ModelCreate", content, ctypes.c_size_t(len(content)))
        interpreter = call("InterpreterCreate", model, None)
        assert bool(call("InterpreterGetTensor", interpreter, weights.index)) == readable
        call("InterpreterDelete", interpreter)
        call("ModelDelete", model)


FORK_AFTER_OPENCL = """
import os, signal, sys
import numpy, twite

model, x = twite.load(sys.argv[1], backend="opencl"), numpy.ones((2, 3), "float32")
model(x)
if os.fork() == 0:
    signal.alarm(30)
    uses = [model, lambda x: model.submit(x).result(), lambda x: model(x[:1])]
    for use in [*uses, lambda _: model.copy()]:
        try:
            use(x)
        except RuntimeError as error:
            print(error, flush=True)
    print(twite.load(sys.argv[1])(x)[0].sum(), flush=True)
    os._exit(0)
os.wait()
print(model(x)[0].sum())
"""


def test_opencl_in_a_forked_child_is_an_error(save):
    lines = run_python("-c", FORK_AFTER_OPENCL, save(doubler())).stdout.splitlines()
    assert ["before this process was forked" in line for line in lines[:-2]] == [True] * 4
    assert lines[-2:] == ["12.0", "12.0"]
