"""What twite.Interpreter holds besides inputs and outputs: inner tensors, constants and state."""

import resource
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from support import LITERT_REF, Graph, assert_outputs_agree, random_array
from support.model_file import with_extra_outputs
from support.programs import run_python
from support.small_models import DEMO_PATH, accumulator, endless_loop

import twite
from twite.interpreter import InterpreterWithCustomOps, load_delegate

DEMO = DEMO_PATH.read_bytes()
FILTERS, FEATURES = 1, 3
ONES = np.ones(2, np.float32)


def invoked(content, value, **options):
    interpreter = twite.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, value)
    interpreter.invoke()
    return interpreter


@pytest.mark.parametrize("preserve", [False, True])
def test_inner_tensors_follow_each_run(rng, preserve):
    first, second = random_array(rng, "int8", [2, 1, 8, 8, 1])
    [[_, first_features], [_, second_features]] = LITERT_REF.run_calls(
        with_extra_outputs(DEMO, [FEATURES]), [[first], [second]]
    )
    interpreter = invoked(DEMO, first, experimental_preserve_all_tensors=preserve)
    assert np.array_equal(interpreter.get_tensor(FEATURES), first_features)
    interpreter.set_tensor(0, second)
    interpreter.invoke()
    assert np.array_equal(interpreter.tensor(FEATURES)(), second_features)


def test_an_inner_tensor_is_never_stale(rng):
    first, second = random_array(rng, "int8", [2, 1, 8, 8, 1])
    interpreter = invoked(DEMO, first)
    interpreter.set_tensor(0, second)
    with pytest.raises(ValueError, match="input has changed"):
        interpreter.get_tensor(FEATURES)


def test_an_inner_tensor_that_cannot_be_computed_is_not_kept():
    g = Graph()
    x = g.input("int32", [1])
    unused = g.op("GATHER", ONES, x, dtype="float32")
    g.output(g.op("ADD", x, x))
    interpreter = invoked(g.build(), np.int32([7]))
    with pytest.raises(ValueError, match="GATHER"):
        interpreter.get_tensor(unused.index)
    interpreter.invoke()
    assert interpreter.get_tensor(g.outputs[0].index).tolist() == [14]


def test_a_shape_that_gets_no_memory_does_not_spoil_the_next_run():
    g = Graph()
    g.output(g.op("FILL", g.input("int32", [1]), g.input("float32", []), dtype="float32"))
    interpreter = invoked(g.build(), np.int32([2]))
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30, limits[1]))
    try:
        interpreter.set_tensor(0, np.int32([2**30]))
        with pytest.raises(RuntimeError, match="out of memory"):
            interpreter.invoke()
        interpreter.set_tensor(0, np.int32([4]))
        interpreter.set_tensor(1, np.float32(3))
        interpreter.invoke()
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert interpreter.get_tensor(g.outputs[0].index).tolist() == [3] * 4


def test_inner_shapes_follow_a_resize():
    interpreter = twite.Interpreter(model_content=DEMO)
    interpreter.resize_tensor_input(0, [3, 8, 8, 1])
    interpreter.allocate_tensors()
    assert interpreter.get_tensor_details()[FEATURES]["shape"].tolist() == [3, 6, 6, 16]


def test_constants_can_be_read_but_not_written():
    interpreter = twite.Interpreter(model_content=DEMO)
    filters = interpreter.get_tensor(FILTERS)
    assert np.abs(filters).max(axis=(1, 2, 3)).tolist() == [127] * 16
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match="not an input"):
        interpreter.set_tensor(FILTERS, filters)
    with pytest.raises(ValueError, match="read-only"):
        interpreter.tensor(FILTERS)()[0] = 0


def test_signatures_share_state_that_can_be_saved_and_reset():
    interpreter = twite.Interpreter(model_content=accumulator())
    add, read = map(interpreter.get_signature_runner, ["add", "read"])
    add(x=ONES)
    add(x=ONES)
    assert read(x=ONES)["total"].tolist() == [3, 3]
    [(name, value)] = interpreter.get_state().items()
    assert ("total" in name, value.tolist()) == (True, [2, 2])

    saved = interpreter.save_state()
    interpreter.reset_all_variables()
    assert add(x=ONES)["total"].tolist() == [1, 1]
    with pytest.raises(ValueError):
        interpreter.restore_state(saved[:-1])
    other = twite.Interpreter(model_content=accumulator())
    other.restore_state(saved)
    assert other.get_signature_runner("add")(x=ONES)["total"].tolist() == [3, 3]


def test_a_stateful_model_needs_its_inner_tensors_preserved():
    before_adding = 2
    with pytest.raises(ValueError, match="has state"):
        invoked(accumulator(), ONES).get_tensor(before_adding)
    interpreter = invoked(accumulator(), ONES, experimental_preserve_all_tensors=True)
    interpreter.invoke()
    assert interpreter.get_tensor(before_adding).tolist() == [1, 1]


def test_variable_tensors_can_be_read_and_written():
    g = Graph()
    x, hidden = g.input("float32", [1, 2]), g.variable("float32", [1, 2])
    identity = np.eye(2, dtype=np.float32)
    g.output(g.op("RNN", x, identity, identity, [0.0, 0.0], hidden))
    interpreter = invoked(g.build(), ONES[None])
    assert interpreter.get_tensor(hidden.index).tolist() == [[1, 1]]
    interpreter.set_tensor(hidden.index, np.float32([[10, 20]]))
    interpreter.tensor(hidden.index)()[0, 0] += 5
    interpreter.invoke()
    assert_outputs_agree([interpreter.get_tensor(g.outputs[0].index)], [np.float32([[16, 21]])])


def test_another_thread_can_cancel_a_loop():
    interpreter = invoked(endless_loop(), np.float32([0]))
    interpreter.set_tensor(0, np.float32([1]))
    stopped = threading.Event()

    def keep_cancelling():
        while not stopped.wait(0.005):
            interpreter.cancel()

    canceller = threading.Thread(target=keep_cancelling)
    canceller.start()
    try:
        with pytest.raises(RuntimeError, match="(?i)cancel"):
            interpreter.invoke()
    finally:
        stopped.set()
        canceller.join()


INTERRUPTED_PROGRAM = """
import signal, sys, threading, time
import numpy, twite

def interrupt_once_running():
    try:
        while True:
            interpreter.get_input_details()
    except RuntimeError:
        time.sleep(0.2)
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
interpreter = twite.Interpreter(model_content=sys.stdin.buffer.read())
interpreter.allocate_tensors()
interpreter.set_tensor(0, numpy.float32([1]))
threading.Thread(target=interrupt_once_running).start()
interpreter.invoke()
"""


def test_ctrl_c_ends_a_loop():
    process = run_python(
        "-c", INTERRUPTED_PROGRAM, input=endless_loop(), text=False, succeeds=False
    )
    assert process.returncode == -signal.SIGINT
    assert b"KeyboardInterrupt" in process.stderr


def test_what_cannot_be_loaded_is_a_value_error(tmp_path):
    with pytest.raises(ValueError, match="absent.so"):
        twite.Interpreter(model_content=DEMO, kernel_libraries=[tmp_path / "absent.so"])
    with pytest.raises(ValueError, match="list of paths"):
        twite.Interpreter(model_content=DEMO, kernel_libraries="absent.so")
    with pytest.raises(ValueError, match="RegisterNothing"):
        InterpreterWithCustomOps(["RegisterNothing"], model_content=DEMO)
    with pytest.raises(OSError, match="libabsent"):
        load_delegate("libabsent.so.1")
