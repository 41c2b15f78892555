"""Vendors' delegates from Python, with LiteRT as the oracle for what a host does."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as theirs
from support import Graph
from support.paths import delegate_path

import twite.interpreter as ours


def hosted(module, plugin, options=None, **model):
    delegate = module.load_delegate(delegate_path(plugin), options)
    interpreter = module.Interpreter(**model, experimental_delegates=[delegate])
    interpreter.allocate_tensors()
    return interpreter


def call(interpreter, *arrays):
    inputs = interpreter.get_input_details()
    for details, array in zip(inputs, arrays, strict=True):
        interpreter.resize_tensor_input(details["index"], array.shape)
    interpreter.allocate_tensors()
    for details, array in zip(inputs, arrays, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [
        interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()
    ]


def tangle(rng):
    """A random graph of which each test delegate takes some nodes."""
    g = Graph()
    values = [g.input("float32", [3]), g.input("float32", [3])]
    for name in rng.choice(["ADD", "MUL", "NEG", "MAXIMUM"], 12):
        operands = [values[i] for i in rng.integers(len(values), size=1 if name == "NEG" else 2)]
        values.append(g.op(str(name), *operands, shape=[3]))
    return g.output(values[-1], values[rng.integers(2, len(values) - 1)]).build()


@pytest.mark.parametrize("plugin", ["arithmetic", "stable"])
def test_random_graphs_agree_with_litert_before_and_after_a_resize(plugin, rng):
    for _ in range(25):
        model = tangle(rng)
        interpreter = hosted(ours, plugin, model_content=model)
        oracle = theirs.Interpreter(model_content=model)
        for shape in [(3,), (2, 5), (3,)]:
            arrays = rng.uniform(-1, 1, (2, *shape)).astype(np.float32)
            for got, expected in zip(
                call(interpreter, *arrays), call(oracle, *arrays), strict=True
            ):
                np.testing.assert_allclose(got, expected, atol=1e-5)


def test_a_real_model_gives_what_it_gives_in_litert_with_the_same_plugin(shared, rng):
    path = str(shared / "models/face_landmark_192_fp16.tflite")
    image = rng.random([1, 192, 192, 3], np.float32)
    got, expected = (call(hosted(m, "arithmetic", model_path=path), image) for m in (ours, theirs))
    for mine, other in zip(got, expected, strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-4 * max(np.ptp(other), 1))
    with pytest.raises(RuntimeError, match="told to fail in invoke"):
        call(hosted(ours, "arithmetic", {"fail": "invoke"}, model_path=path), image)


@pytest.mark.parametrize("module", [ours, theirs], ids=["twite", "litert"])
def test_failures_raise_what_litert_raises(module, rng):
    with pytest.raises(ValueError, match="unknown option speed"):
        module.load_delegate(delegate_path("arithmetic"), {"speed": 11})
    with pytest.raises(RuntimeError, match="told to fail in Prepare"):
        hosted(module, "arithmetic", {"fail": "Prepare"}, model_content=tangle(rng))


def test_a_missing_library_is_an_os_error():
    with pytest.raises(OSError, match="libabsent"):
        ours.load_delegate(delegate_path("absent"))


def stand_in(rows, width, state=0):
    """What tests/delegates/coral_plugin.cc computes."""
    sums = rows.reshape(len(rows), -1).sum(axis=1, dtype=np.int64) + state
    return ((sums[:, None] + np.arange(width)) % 256).astype(np.uint8)


def test_an_edge_tpu_model_reaches_its_plugin_in_any_batch(shared, rng):
    path = str(shared / "models/mobilenet_v1_025_128_uint8_edgetpu.tflite")
    interpreter = hosted(ours, "coral", {"device": "usb"}, model_path=path)
    for batch in [1, 3, 1]:
        images = rng.integers(0, 256, [batch, 128, 128, 3], np.uint8)
        np.testing.assert_array_equal(call(interpreter, images)[0], stand_in(images, 1001))


def test_an_edge_tpu_model_keeps_its_variables_between_runs(shared, rng):
    path = str(shared / "models/mnist_lstm_uint8_edgetpu.tflite")
    interpreter = hosted(ours, "coral", model_path=path)
    image = rng.integers(0, 256, [1, 28, 28], np.uint8)
    # The state is 20 int8 codes, at their zero point of -1, and 40 bytes of int16 zeros.
    first, second = 20 * 255, 40 * 1
    np.testing.assert_array_equal(call(interpreter, image)[0], stand_in(image, 10, first))
    np.testing.assert_array_equal(call(interpreter, image)[0], stand_in(image, 10, second))
    interpreter.reset_all_variables()
    np.testing.assert_array_equal(call(interpreter, image)[0], stand_in(image, 10, first))
