"""twite.Interpreter behaves as LiteRT's does."""

import gc
import threading

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from support import Graph, random_array
from support.small_models import DEMO_PATH, doubler, two_signatures

import twite

INTEGERS = ["int4", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64", "complex64", "complex128"]
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def allocated(content, module=twite, **options):
    interpreter = module.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


@pytest.fixture(params=[twite, litert], ids=["twite", "litert"])
def module(request):
    """Running a test on LiteRT too shows that the behaviour it expects is really LiteRT's."""
    return request.param


def test_set_invoke_get(module):
    interpreter = allocated(doubler(), module)
    interpreter.set_tensor(np.int64(0), np.asfortranarray(X))
    interpreter.invoke()
    first = interpreter.get_tensor(1)
    interpreter.set_tensor(tensor_index=0, value=X[::-1])
    interpreter.invoke()
    assert np.array_equal(first, 2 * X)
    assert np.array_equal(interpreter.get_tensor(tensor_index=1, subgraph_index=0), 2 * X[::-1])


def test_big_endian_values_are_converted():
    interpreter = allocated(doubler())
    interpreter.set_tensor(0, X.astype(">f4"))
    assert np.array_equal(interpreter.get_tensor(0), X)


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS, "bool", "string"])
@pytest.mark.parametrize("shape", [[], [3, 5], [2, 0]], ids=str)
def test_every_type_passes_through(rng, dtype, shape):
    g = Graph()
    interpreter = allocated(g.output(g.input(dtype, shape)).build())
    value = random_array(rng, dtype, shape)
    interpreter.set_tensor(0, value)
    interpreter.invoke()
    result = interpreter.get_tensor(0)
    assert np.array_equal(result, value)
    assert dtype == "string" or result.dtype == value.dtype


@pytest.mark.parametrize("content", [DEMO_PATH.read_bytes(), doubler(), two_signatures()], ids=len)
def test_details_equal_litert(content):
    resolver = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    theirs = litert.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    ours = twite.Interpreter(model_content=content)
    for method in [
        "get_input_details",
        "get_output_details",
        "get_tensor_details",
        "get_signature_list",
        "num_subgraphs",
        "_get_full_signature_list",
        "_get_ops_details",
    ]:
        assert repr(getattr(ours, method)()) == repr(getattr(theirs, method)())


def test_sparse_constants_equal_litert():
    g = Graph()
    dense = np.float32([[0, 0, 1, 2], [0, 0, 0, 0], [3, 0, 0, 0]])
    content = g.output(g.op("DENSIFY", g.constant(dense, sparse_block=(1, 2)))).build()
    resolver = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    theirs = allocated(content, litert, experimental_op_resolver_type=resolver)
    ours = allocated(content)
    assert repr(ours.get_tensor_details()[0]) == repr(theirs.get_tensor_details()[0])
    assert ours.get_tensor(0).tolist() == theirs.get_tensor(0).tolist() == [1, 2, 3, 0]


def test_blockwise_quantisation_equals_litert(shared):
    content = (shared / "models/small/litert_qwen_fc_blockwise_quantized.tflite").read_bytes()
    ours, theirs = (
        [d["quantization_parameters"] for d in m.Interpreter(None, content).get_tensor_details()]
        for m in (twite, litert)
    )
    assert any(parameters["block_size"] for parameters in ours)
    np.testing.assert_equal(ours, theirs)


def test_a_lone_string_keeps_its_trailing_zeros(module):
    g = Graph()
    interpreter = allocated(g.output(g.input("string", [])).build(), module)
    interpreter.set_tensor(0, np.array(b"a\0b\0\0"))
    assert interpreter.get_tensor(0).item() == b"a\0b\0\0"


def test_one_operator(module):
    interpreter = module.Interpreter(model_content=doubler())
    assert interpreter._get_op_details(0)["op_name"] == "ADD"
    with pytest.raises(ValueError, match="node"):
        interpreter._get_op_details(1)


def test_a_name_that_is_not_utf8():
    g = Graph()
    content = g.output(g.input("float32", [1], name=b"a\xff\x1b")).build()
    interpreter = allocated(content)
    assert interpreter.get_input_details()[0]["name"] == "a\ufffd\x1b"
    with pytest.raises(ValueError, match=r"a\ufffd\\x1b"):
        interpreter.set_tensor(0, X)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"model_path": str(DEMO_PATH), "model_content": b"x"},
        {"model_path": str(DEMO_PATH.with_name("absent.tflite"))},
        {"model_content": b"this is not a model"},
        {"model_content": DEMO_PATH.read_bytes()[:3000]},
        {"model_path": str(DEMO_PATH), "num_threads": 0},
        {"model_path": str(DEMO_PATH), "num_threads": 2.0},
        {"model_path": str(DEMO_PATH), "experimental_op_resolver_type": 7},
    ],
    ids=lambda arguments: "+".join(arguments),
)
def test_bad_constructor_arguments(module, arguments):
    with pytest.raises(ValueError):
        module.Interpreter(**arguments)


def test_paths_and_mutable_content(tmp_path):
    path = tmp_path / "modèle 1.tflite"
    path.write_bytes(doubler())
    content = bytearray(doubler())
    interpreters = [twite.Interpreter(path), twite.Interpreter(model_content=content)]
    content.clear()
    for interpreter in interpreters:
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, X)
        interpreter.invoke()
        assert np.array_equal(interpreter.get_tensor(1), 2 * X)


def test_use_before_allocation(module):
    interpreter = module.Interpreter(model_content=doubler())
    with pytest.raises(RuntimeError, match="not ready"):
        interpreter.invoke()
    with pytest.raises(ValueError, match="allocate_tensors"):
        interpreter.set_tensor(0, X)
    with pytest.raises(ValueError, match="allocate_tensors"):
        interpreter.get_tensor(1)


@pytest.mark.parametrize(
    ("index", "value"), [(0, X.astype("float64")), (0, X.T), (0, X.ravel()), (9, X), (-1, X)]
)
def test_bad_values_and_indices(module, index, value):
    interpreter = allocated(doubler(), module)
    with pytest.raises(ValueError):
        interpreter.set_tensor(index, value)
    interpreter.invoke()


def test_a_wrong_value_names_the_tensor_and_the_remedy():
    with pytest.raises(ValueError, match=r"'x'\) is float32\[2,3\].* float64\[2,3\].*astype"):
        allocated(doubler()).set_tensor(0, X.tolist())


def test_resize(module):
    interpreter = allocated(doubler(), module)
    interpreter.resize_tensor_input(0, [2, 3])
    interpreter.invoke()
    with pytest.raises(RuntimeError):
        interpreter.resize_tensor_input(0, [2, 4], strict=True)
    with pytest.raises(ValueError):
        interpreter.resize_tensor_input(0, [[2, 3]])
    interpreter.resize_tensor_input(0, [5, 3], strict=True)
    with pytest.raises(RuntimeError, match="not ready"):
        interpreter.invoke()
    interpreter.resize_tensor_input(0, [6])
    interpreter.allocate_tensors()
    assert interpreter.get_output_details()[0]["shape"].tolist() == [6]
    assert interpreter.get_input_details()[0]["shape_signature"].tolist() == [-1, 3]
    interpreter.set_tensor(0, X.ravel())
    interpreter.invoke()
    assert np.array_equal(interpreter.get_tensor(1), 2 * X.ravel())


def test_views_share_memory_and_block_calls_that_could_move_it(module):
    interpreter = allocated(doubler(), module)
    source, result = interpreter.tensor(0), interpreter.tensor(1)
    row = source()[1]
    for call in [
        interpreter.invoke,
        interpreter.allocate_tensors,
        lambda: interpreter.resize_tensor_input(0, [9, 3]),
    ]:
        with pytest.raises(RuntimeError, match="reference"):
            call()
    assert not interpreter._safe_to_run()
    del row
    assert interpreter._safe_to_run()
    source()[:] = X
    interpreter.invoke()
    assert np.array_equal(result(), 2 * X)


def test_a_view_keeps_its_memory_alive():
    view = allocated(doubler()).tensor(0)()
    view[:] = X
    gc.collect()
    others = [allocated(doubler()) for _ in range(8)]
    for other in others:
        other.set_tensor(0, -X)
    assert np.array_equal(view, X)


def test_converting_a_value_may_resize_the_interpreter():
    interpreter = allocated(doubler())

    class Meddler:
        def __array__(self, dtype=None, copy=None):
            interpreter.resize_tensor_input(0, [1, 3])
            interpreter.allocate_tensors()
            return X

    with pytest.raises(ValueError, match=r"is float32\[1,3\]"):
        interpreter.set_tensor(0, Meddler())


def test_invoke_releases_the_gil_and_refuses_other_threads():
    interpreter = allocated(doubler())
    interpreter.resize_tensor_input(0, [1 << 20])
    interpreter.allocate_tensors()
    refused = threading.Event()

    def run():
        for _ in range(20_000):
            if not refused.is_set():
                interpreter.invoke()

    runner = threading.Thread(target=run)
    runner.start()
    with pytest.raises(RuntimeError, match="another thread"):
        while runner.is_alive():
            interpreter.get_input_details()
    refused.set()
    runner.join()
    interpreter.invoke()


def test_signature_runners(module):
    interpreter = module.Interpreter(model_content=two_signatures())
    add = interpreter.get_signature_runner("add")
    assert np.array_equal(add(a=X, b=X[0])["sum"], X + X[0])
    assert add.get_input_details()["a"]["shape"].tolist() == [2, 3]
    assert add.get_output_details()["sum"]["index"] == 2
    for bad_call in [
        interpreter.get_signature_runner,
        lambda: interpreter.get_signature_runner("absent"),
        lambda: add(a=X),
        lambda: add(a=X, c=X),
        lambda: add(a=X, b=X.astype("int32")),
    ]:
        with pytest.raises(ValueError):
            bad_call()


def test_a_signature_of_another_subgraph():
    interpreter = twite.Interpreter(model_content=two_signatures())
    outputs = interpreter.get_signature_runner("scale")(self=X)
    assert list(outputs) == ["thrice", "twice"]
    assert np.array_equal(outputs["thrice"], 3 * X)
    assert np.array_equal(interpreter.get_tensor(1, subgraph_index=1), 2 * X)
