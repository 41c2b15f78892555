"""twite.load, and calling what it gives."""

import copy
import os
import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import LITERT_REF, TFLM, TWITE, Graph, random_array
from support.model_file import with_extra_outputs
from support.programs import run_python
from support.small_models import DEMO_PATH, accumulator, doubler, endless_loop, two_signatures

import twite

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ONES = np.ones(2, np.float32)
FEATURES = 3
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint64"]
TYPES = [*INTEGERS, "float16", "float32", "float64", "complex64", "bool", "string"]


def identity(dtype, shape, quant=None):
    g = Graph()
    return twite.load(g.output(g.input(dtype, shape, quant, name="x")).build())


def subtractor():
    g = Graph()
    a, b = g.input("float32", [1, 2]), g.input("float32", [1, 2])
    g.output(g.op("SUB", a, b)).signature("main", {"a": a, "b": b}, {"y": g.outputs[0]})
    return twite.load(g.build())


def run_program(program, content):
    return run_python("-c", program, input=content, text=False, succeeds=None)


def test_inputs_and_outputs_go_by_name_or_position():
    model = subtractor()
    a, b = np.float32([[5, 7]]), np.float32([[1, 2]])
    for outputs in [model(a, b), model(b=b, a=a), model(a, b=b), model({"b": b, "a": a})]:
        assert list(outputs) == ["y"]
        assert outputs["y"] is outputs[0] is outputs[-1]
        assert outputs["y"].tolist() == [[4, 5]]
    with pytest.raises(KeyError, match=r"no output 'z'.*\['y'\]"):
        outputs["z"]
    with pytest.raises(KeyError):
        outputs[1]


@pytest.mark.parametrize(
    ("count", "names", "message"),
    [
        (1, "", "'b' is missing"),
        (3, "", "got 3 inputs"),
        (1, "c", "no input 'c'"),
        (1, "a", "by position and by name"),
    ],
)
def test_wrong_arguments(count, names, message):
    with pytest.raises(TypeError, match=rf"{message}.*a: float32\[1,2\], b: float32"):
        subtractor()(*[ONES[None]] * count, **dict.fromkeys(names, ONES[None]))


def test_unnamed_and_repeated_tensors_get_names():
    g = Graph()
    a, b = g.input("float32", [1], name=b""), g.input("float32", [1], name="input_0")
    a.table.name = b""
    model = twite.load(g.output(b, b, g.op("SUB", a, b)).build())
    assert [spec.name for spec in model.inputs] == ["input_0_", "input_0"]
    assert [y.item() for y in model(input_0=[1], input_0_=[5]).values()] == [1, 1, 4]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [[], [3, 5], [2, 0]], ids=str)
def test_every_type_passes_through(rng, dtype, shape):
    value = random_array(rng, dtype, shape)
    result = identity(dtype, shape)(value)[0]
    assert isinstance(result, np.ndarray)
    assert np.array_equal(result, value)


class Foreign:
    """A tensor of another library, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "make",
    [
        np.asfortranarray,
        Foreign,
        memoryview,
        np.ndarray.tolist,
        lambda x: x.astype(int).tolist(),
        lambda x: x.astype(">f4"),
        lambda x: x.astype("float64"),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape),
    ],
)
def test_any_array_serves(make):
    assert np.array_equal(twite.load(doubler())(make(X))[0], 2 * X)


@pytest.mark.parametrize(
    ("make", "arrays"), [(np.asarray, 1), (Foreign, 1), (np.asfortranarray, 2)]
)
def test_only_another_layout_is_copied(make, arrays):
    model, x = twite.load(doubler()), np.ones((100_000, 3), np.float32)
    value = make(x)
    tracemalloc.start()
    model(value)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert round(peak / x.nbytes) == arrays


def test_results_are_the_callers_own():
    model = twite.load(doubler())
    first = model(X)[0]
    model(-X)
    model(X[:1])
    del model
    assert np.array_equal(first, 2 * X)


@pytest.mark.parametrize(
    ("dtype", "quant", "value", "error", "message"),
    [
        ("float32", None, np.uint8([1]), TypeError, "scale it"),
        ("float32", None, [np.uint8(1)], TypeError, "scale it"),
        ("float32", None, ["a"], TypeError, r"got string\[1\]"),
        ("int8", (0.5, 0), [0.5], TypeError, r"quantize\(\)"),
        ("int8", (0.5, 0), np.uint8([1]), TypeError, r"quantize\(\)"),
        ("int8", (0.5, 0), [128], ValueError, "do not fit"),
        ("int32", None, np.int64([2**31]), ValueError, "do not fit"),
        ("int32", None, [1.5], TypeError, "astype"),
        ("string", None, [1], ValueError, "not bytes or str"),
    ],
)
def test_a_conversion_that_changes_meaning_is_refused(dtype, quant, value, error, message):
    with pytest.raises(error, match=message):
        identity(dtype, [1], quant)(value)


def test_integers_and_text_are_converted():
    assert identity("int32", [2])(np.int64([-5, 7]))[0].tolist() == [-5, 7]
    assert identity("string", [2])(["é", b"a\0"])[0].tolist() == ["é".encode(), b"a\0"]


def test_quantize_equals_the_operator(rng):
    g = Graph()
    g.output(g.op("QUANTIZE", g.input("float32", [99]), dtype="int8", quant=(0.5, -3)))
    x = (np.arange(99, dtype=np.float32) - 49) * 1.75  # With ties, and beyond both ends.
    [spec] = twite.load(g.build()).outputs
    [codes] = TFLM.run(g, [x])
    assert np.array_equal(spec.quantize(x), codes)
    assert np.array_equal(spec.dequantize(codes), (codes.astype(int) + 3) * 0.5)
    assert spec.quantize([np.nan, np.inf, -np.inf]).tolist() == [-3, 127, -128]


def test_only_free_extents_may_change():
    model = twite.load(doubler())
    assert model.inputs[0].shape == (None, 3)
    assert model(np.ones((7, 3)))[0].shape == (7, 3)
    with pytest.raises(ValueError, match=r"float32\[\?,3\], but got float32\[3,2\].*shapes="):
        model(X.T)
    assert twite.load(doubler(), shapes={"x": (None, None)})(X.T)[0].shape == (3, 2)
    assert twite.load(doubler(), shapes={0: [5]}).outputs[0].shape == (5,)


@pytest.mark.parametrize(("shape", "hint"), [((8, 8, 1), r"x\[None\]"), ((1, 1, 8, 8), "channels")])
def test_common_wrong_shapes_get_their_remedy(shape, hint):
    with pytest.raises(ValueError, match=hint):
        twite.load(DEMO_PATH, shapes={0: (1, 8, 8, 1)})(np.zeros(shape, np.int8))


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize("rows", [0, 2, 37])
def test_a_model_for_one_row_takes_a_batch(rng, rows, concurrency):
    model = twite.load(DEMO_PATH, shapes={0: (1, 8, 8, 1)}, concurrency=concurrency)
    images = random_array(rng, "int8", [rows, 8, 8, 1])
    scores = model(images)[0]
    assert scores.shape == (rows, 10)
    expected = TFLM.run_calls(DEMO_PATH, [[image[None]] for image in images])
    assert scores.tolist() == [y[0].tolist() for [y] in expected]


def test_one_row_serves_a_whole_batch():
    assert subtractor()(X.T, [[1, 2]])[0].tolist() == (X.T - [1, 2]).tolist()
    with pytest.raises(ValueError, match="has 2 rows, but another has 3"):
        subtractor()(X.T, X.T[:2])


def test_a_row_that_fails_is_named():
    g = Graph()
    model = twite.load(
        g.output(g.op("GATHER", ONES, g.input("int32", [1]), dtype="float32")).build()
    )
    with pytest.raises(RuntimeError, match="row 2: .*GATHER"):
        model([0, 1, 9, 0])
    assert model([0, 1])[0].tolist() == [1, 1]


def test_an_output_whose_shape_depends_on_the_data():
    g = Graph()
    model = twite.load(g.output(g.op("WHERE", g.input("bool", [1, 3]), dtype="int64")).build())
    assert model([[True, False, True]])[0].tolist() == [[0, 0], [0, 2]]
    assert model([[False, False, False]])[0].shape == (0, 2)
    with pytest.raises(ValueError, match=r"no fixed size; use model.map\(\)"):
        model(np.ones((2, 3), bool))


def test_many_threads_may_call_at_once():
    model = twite.load(doubler())

    def work(rows):
        x = np.full((rows * 500, 3), rows, np.float32)
        return all(np.array_equal(model(x)[0], 2 * x) for _ in range(200))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(1, 9)))


def test_threads_take_turns_with_state():
    model = twite.load(accumulator())
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda _: model(ONES)["total"][0], range(2000)))
    assert sorted(totals) == list(range(1, 2001))


def test_state_is_shared_by_signatures_and_not_by_copies():
    model = twite.load(accumulator())
    assert model.stateful
    model(ONES)
    saved = model.save_state()
    others = [model.copy(), copy.copy(model), pickle.loads(pickle.dumps(model))]
    model.signatures["add"](ONES)
    assert model.signatures["read"](ONES)["total"].tolist() == [3, 3]
    assert [value.tolist() for value in model.state.values()] == [[2, 2]]
    assert [other(ONES)["total"][0] for other in others] == [2, 2, 2]
    model.reset()
    assert model(ONES)["total"][0] == 1
    model(ONES)
    model.restore_state(saved)
    assert model(ONES)["total"][0] == 2
    with pytest.raises(ValueError, match=r"has state.*copy\(\)"):
        twite.load(accumulator(), shapes={0: [1]})(ONES)


def test_signatures():
    model = twite.load(two_signatures())
    assert (model.signature, list(model.signatures)) == ("add", ["add", "scale"])
    for scale in [model.signatures["scale"], twite.load(two_signatures(), signature="scale")]:
        assert {k: v.item() for k, v in scale(self=[2]).items()} == {"twice": 4, "thrice": 6}


def test_inner_tensors_become_outputs(rng):
    images = random_array(rng, "int8", [3, 8, 8, 1])
    model = twite.load(DEMO_PATH, shapes={0: (1, 8, 8, 1)})
    scores, features = LITERT_REF.run(with_extra_outputs(DEMO_PATH.read_bytes(), [3]), [images])
    name = model.tensors[FEATURES].name
    assert np.array_equal(model.with_outputs(name)(images)[name], features)
    both = pickle.loads(pickle.dumps(model.with_outputs(embedding=FEATURES)))(images[:1])
    assert np.array_equal(both["embedding"], features[:1])
    assert np.array_equal(both[0], scores[:1])
    assert len(model(images)) == 1
    with pytest.raises(ValueError, match="no tensor 'absent'"):
        model.with_outputs("absent")


def test_inner_tensors_of_a_model_with_state():
    model = twite.load(accumulator())
    model(ONES)
    assert model.with_outputs(before=2)(ONES)["before"].tolist() == [1, 1]
    assert model(ONES)["total"].tolist() == [3, 3]


def test_a_pickle_needs_no_file(tmp_path):
    path = tmp_path / "modèle 1.tflite"
    path.write_bytes(doubler())
    pickled = pickle.dumps(twite.load(path, shapes={"x": [None]}, num_threads=2))
    path.unlink()
    assert pickle.loads(pickle.dumps(pickle.loads(pickled)(ONES)))[0].tolist() == [2, 2]


def test_repr():
    assert repr(twite.load(accumulator())) == (
        "<twite.Model signature 'add' of ['add', 'read'] with state\n"
        "  in   x: float32[2]\n"
        "  out  total: float32[2]>"
    )
    g = Graph()
    model = twite.load(g.output(g.input("int8", [], (0.5, 3), name="a:\x1b")).build())
    assert repr(model.inputs) == r"('a:\x1b': int8[] (scale 0.5, zero point 3),)"


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        ("absent.tflite", {}, FileNotFoundError, "absent"),
        (b"this is not a model", {}, ValueError, None),
        (doubler(), {"signature": "absent"}, ValueError, "no signature"),
        (doubler(), {"shapes": {"y": [1]}}, ValueError, "no input 'y'"),
        (doubler(), {"shapes": {"x": [-2]}}, ValueError, "not a shape"),
        (doubler(), {"num_threads": 0}, ValueError, "num_threads"),
        (doubler(), {"concurrency": 0}, ValueError, "concurrency"),
        (doubler(), {"backend": "abacus"}, ValueError, "abacus"),
        (doubler(), {"delegates": ["libedgetpu.so.1"]}, ValueError, "load_delegate"),
        (doubler(), {"limits": twite.Limits(tensors=1)}, NotImplementedError, "tensors"),
        (doubler(), {"limits": twite.Limits(rank=-1)}, ValueError, "limits.rank"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_what_cannot_be_loaded(model, options, error, message):
    with pytest.raises(error, match=message):
        twite.load(model, **options)


def test_a_missing_operator_is_found_on_loading():
    g = Graph()
    g.output(g.custom("Absent", g.input("float32", [1], shape_signature=[-1])))
    with pytest.raises(NotImplementedError, match="Absent"):
        twite.load(g.build())


def test_packages(tmp_path):
    path = tmp_path / "both.tflite"
    content = twite.pack({"digits": DEMO_PATH, "doubler": doubler()}, path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)
    model = pickle.loads(pickle.dumps(twite.load(path, packed_model="doubler")))
    assert np.array_equal(model(X)[0], 2 * X)
    assert (model.package.models, model.package.model) == (["digits", "doubler"], "doubler")
    assert model.package.target in twite.pack_targets()
    assert twite.load(DEMO_PATH).package is None
    assert twite.unpack(path) == twite.unpack(twite.pack(DEMO_PATH)) == DEMO_PATH.read_bytes()
    with pytest.raises(ValueError, match="abacus"):
        twite.pack(DEMO_PATH, path, targets=["abacus"])
    with pytest.raises(ValueError, match="also an input"):
        twite.unpack(path, path)
    assert path.read_bytes() == content


def test_models_of_one_context_share_their_weights():
    context = twite.Context("digits")
    first = twite.load(DEMO_PATH, shapes={0: (1, 8, 8, 1)}, context=context)
    before = context.statistics
    second = pickle.loads(pickle.dumps(first))
    assert before.entries > 0
    assert (context.statistics.misses, context.statistics.bytes) == (before.misses, before.bytes)
    assert second.plan()["precompiled"] > second.plan()["compiled"] == 0


def test_devices_start_with_the_cpu():
    assert (twite.devices()[0].backend, twite.devices()[0].problem) == ("cpu", "")


@pytest.mark.parametrize(
    "name", ["wakeword_okay_nabu_int8", "dtln_stage1_fp32", "ssd_mobilenet_v1_300_uint8"]
)
def test_public_models_equal_the_interpreter(shared, rng, name):
    path = shared / "models" / f"{name}.tflite"
    model = twite.load(path)
    shapes = [[n or 1 for n in spec.shape] for spec in model.inputs]
    calls = [
        [random_array(rng, x.dtype.name, s) for x, s in zip(model.inputs, shapes, strict=True)]
        for _ in range(3)
    ]
    assert model.stateful == name.startswith("wakeword")
    np.testing.assert_equal([[*model(*c).values()] for c in calls], TWITE.run_calls(path, calls))


INTERRUPTED_PROGRAM = """
import signal, sys, threading
import twite

signal.signal(signal.SIGINT, signal.default_int_handler)
model = twite.load(sys.stdin.buffer.read())
for endless in [[1], [0, 1, 1]]:
    try:
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        model(endless)
    except KeyboardInterrupt:
        print(model([-3])[0].item())
"""


def test_ctrl_c_ends_a_loop_and_leaves_the_model_usable():
    assert run_program(INTERRUPTED_PROGRAM, endless_loop()).stdout.split() == [b"-3.0", b"-3.0"]


# Python looks for signals between bytecodes, and `map` runs none between these two calls.
INTERRUPTED_BEFORE_PROGRAM = """
import _thread, functools, operator, signal, sys
import numpy, twite

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(60)
model = twite.load(sys.stdin.buffer.read())
model([-3])
calls = [_thread.interrupt_main, functools.partial(model, numpy.float32([1]))]
try:
    list(map(operator.methodcaller("__call__"), calls))
except KeyboardInterrupt:
    print(model([-3])[0].item())
"""


def test_ctrl_c_just_before_a_loop_is_not_lost():
    assert run_program(INTERRUPTED_BEFORE_PROGRAM, endless_loop()).stdout.split() == [b"-3.0"]


DAEMON_PROGRAM = """
import sys, threading, time
import numpy, twite

def call_for_ever():
    while True:
        model(numpy.ones((10_000, 3), "float32"))

model = twite.load(sys.stdin.buffer.read())
for _ in range(3):
    threading.Thread(target=call_for_ever, daemon=True).start()
time.sleep(0.05)
"""


def test_python_can_exit_while_daemon_threads_run_a_model():
    process = run_program(DAEMON_PROGRAM, doubler())
    assert (process.returncode, process.stderr) == (0, b"")


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_can_use_a_model_that_has_used_threads(rng):
    g = Graph()
    x, filters = g.input("float32", [1, 64, 64, 16]), random_array(rng, "float32", [32, 3, 3, 16])
    g.output(g.op("CONV_2D", x, filters, np.zeros(32, np.float32)))
    model = twite.load(g.build(), num_threads=2, concurrency=2)
    images = random_array(rng, "float32", [4, 64, 64, 16])

    def results(model):
        return [model(images[:1])[0], model(images)[0], model.submit(images[:1]).result()[0]]

    expected = results(model)
    if (child := os.fork()) == 0:
        try:
            signal.alarm(60)
            np.testing.assert_equal(results(model), expected)
            del model
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


LOADING_PROGRAM = """
import resource, sys
import numpy, twite

content, x = sys.stdin.buffer.read(), numpy.zeros((1, 8, 8, 1), "int8")
for rounds in [500, 10_000]:
    for round in range(rounds):
        model = twite.load(content)
        model(x)
        if round % 10 == 0:
            model.submit(x).result()
            interpreter = twite.Interpreter(model_content=content)
            interpreter.allocate_tensors()
            interpreter.invoke()
    print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
"""


@pytest.mark.slow
def test_memory_is_flat_over_many_loads():
    before, after = map(int, run_program(LOADING_PROGRAM, DEMO_PATH.read_bytes()).stdout.split())
    assert after - before < 512 << 10  # 52 bytes a load.
