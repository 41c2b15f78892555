"""The three LSTM operators."""

import copy

import numpy as np
import pytest
from support import (
    LITERT_REF,
    TFLM,
    TWITE,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    random_array,
)
from support.recurrent import Lstm

SEQUENCE = "UNIDIRECTIONAL_SEQUENCE_LSTM"
OPTIONS = [
    {},
    {"coupled": True},
    {"peepholes": True},
    {"projection": 3},
    {"projection": 20, "projection_bias": False, "units": 18},
    {"layer_norm": True, "units": 19},
    {"coupled": True, "peepholes": True, "projection": 5, "layer_norm": True},
]
CLIPS = {"cell_clip": 0.8, "proj_clip": 0.6}


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("options", [*OPTIONS, {"diagonal": True}], ids=str)
def test_float(rng, isa, options, time_major):
    g = Lstm(time_major=time_major, **options).graph(rng, **CLIPS if time_major else {})
    assert_agrees(g, LITERT_REF, calls=3)


# With NONE, LiteRT reads a buffer that it has not written.
@pytest.mark.parametrize("activation", ["RELU", "RELU6", "RELU_N1_TO_1", "TANH"])
def test_float_single_step(rng, activation):
    g = Lstm(peepholes=True).graph(rng, "LSTM", fused_activation_function=activation)
    assert_agrees(g, LITERT_REF, calls=4)


@pytest.mark.parametrize("kind", ["float32", "int8", "int16"])
@pytest.mark.parametrize("units", [1, 3, 8, 16, 17, 33, 70])
def test_every_number_of_units(rng, target, kind, units):
    steps, depth = rng.integers(1, 9), rng.integers(1, 150)
    layer = Lstm(kind, steps=steps, depth=depth, units=units, time_major=units % 2 == 1)
    g = layer.graph(rng, cell_clip=10.0)
    assert_agrees(g, TFLM, calls=2, engine=target())


@pytest.mark.parametrize("kind", ["int8", "int16"])
@pytest.mark.parametrize("memory_bits", [8, 11, 12, 15])
@pytest.mark.parametrize(("spread", "clip"), [(0.3, 0.0), (3.0, 0.7), (60.0, 0.0)])
def test_integer_scales_and_saturation(rng, isa, kind, memory_bits, spread, clip):
    layer = Lstm(kind, steps=30, units=21, memory_bits=memory_bits, spread=spread)
    assert_agrees(layer.graph(rng, cell_clip=clip), TFLM, calls=2)


def test_int8_multipliers_have_their_last_bits_right():
    """With multipliers worked out in float, 3 of these 128,000 outputs differ."""
    layer = Lstm("int8", batch=4, steps=2000, units=16, spread=3.0)
    g = layer.graph(np.random.default_rng(2))
    assert_agrees(g, TFLM, g.sample_inputs(np.random.default_rng(0)))


@pytest.mark.parametrize("op", ["LSTM", SEQUENCE])
@pytest.mark.parametrize("options", OPTIONS[1:], ids=str)
def test_integer_options(rng, isa, op, options):
    g = Lstm("int8", **options).graph(rng, op, **CLIPS if op == "LSTM" else {})
    assert_agrees(g, LITERT_REF, calls=6)


@pytest.mark.parametrize("memory_bits", range(9, 16))
def test_integer_single_step(rng, target, memory_bits):
    layer = Lstm("int8", batch=9, units=48, memory_bits=memory_bits, spread=8.0)
    assert_agrees(layer.graph(rng, "LSTM"), LITERT_REF, calls=40, engine=target())


def test_integer_with_8_bit_gates(rng):
    layer = Lstm("int8", units=12, coupled=True, layer_norm=True, projection=6, memory_bits=15)
    terms = [(0.001, 0), (0.03, 4), (0.02, -7)]
    g = layer.graph(rng, "LSTM", intermediates=terms * 4, proj_clip=0.9)
    # LiteRT misreads the scale of the output gate's recurrent term, so that term is left out.
    recurrent_to_output = g.tensors[g.table.operators[0].inputs[8]]
    g.model.buffers[recurrent_to_output.table.buffer].data = np.zeros(12 * 6, "uint8")
    assert_agrees(g, LITERT_REF, calls=6)


@pytest.mark.parametrize("weights", ["int8", "uint8"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_hybrid_equals_float_on_the_same_weights(rng, isa, weights, options):
    """The input is too shallow to be quantised, so nothing is rounded."""
    real = Lstm(**options).graph(copy.deepcopy(rng))
    hybrid = Lstm(hybrid=weights, **options).graph(rng)
    calls = [real.sample_inputs(rng) for _ in range(2)]
    assert_outputs_agree(TWITE.run_calls(hybrid, calls)[1], LITERT_REF.run_calls(real, calls)[1])


def test_hybrid_is_closer_to_float_than_litert_is(rng):
    size = {"depth": 64, "units": 48, "steps": 20}
    real = Lstm(**size).graph(copy.deepcopy(rng))
    hybrid = Lstm(hybrid="int8", **size).graph(rng, asymmetric_quantize_inputs=True)
    inputs = real.sample_inputs(rng)
    exact = LITERT_REF.run(real, inputs)[0]
    ours, theirs = (np.std(engine.run(hybrid, inputs)[0] - exact) for engine in (TWITE, LITERT_REF))
    assert ours <= theirs


def bidirectional(rng, second_input, time_major, merged):
    forward = Lstm(time_major=time_major, peepholes=True, projection=3)
    backward = Lstm(time_major=time_major, projection=3, coupled=second_input is None)
    g = Graph()
    x = forward.input(g, forward.leading)
    second = forward.input(g, forward.leading) if second_input else None
    second_weights = [None] * 8
    if second_input == "auxiliary":
        second_weights = [*forward.input_weights(g, rng, 7), *backward.input_weights(g, rng, 7)]
    outputs = g.op(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        *[x, *forward.parameters(g, rng), *backward.parameters(g, rng)],
        *[*forward.state(g, rng), *backward.state(g, rng), second, *second_weights],
        outputs=1 if merged else 2,
        fused_activation_function="TANH",
        merge_outputs=merged,
        time_major=time_major,
        **CLIPS,
    )
    return g.output(*outputs)


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("second_input", [None, "auxiliary", "backward"])
def test_bidirectional(rng, second_input, time_major):
    merged = bidirectional(copy.deepcopy(rng), second_input, time_major, merged=True)
    apart = bidirectional(rng, second_input, time_major, merged=False)
    calls = [apart.sample_inputs(rng) for _ in range(2)]
    halves = assert_agrees(apart, LITERT_REF, calls=calls)
    # With merged outputs and a batch, LiteRT reads past its state.
    assert_outputs_agree(TWITE.run_calls(merged, calls)[-1], [np.concatenate(halves, 2)])


@pytest.mark.parametrize("stateful", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_basic_kernel(rng, dtype, stateful):
    """LiteRT has no reference product here; with a multiplier above 1/2, all of its own agree."""
    real = dtype == "float32"
    codes, memory = (None, None) if real else ((2**-7, 128), (2**-11, 0))
    wide = "float32" if real else "int16"
    g = Graph()
    held = g.variable if stateful else g.input
    outputs = [g.tensor(dtype, None, codes), g.tensor(wide, None, memory)]
    outputs += [g.tensor(dtype, None, codes), g.tensor(wide, None, None if real else (2**-12, 0))]
    g.op(
        "LSTM",
        g.input(dtype, [3, 7], codes),
        held(dtype, [3, 5], codes),
        g.constant(random_array(rng, dtype, [20, 12]), None if real else (0.01, 120)),
        g.constant(
            random_array(rng, "float32" if real else "int32", [20]), None if real else (1.5e-4, 0)
        ),
        held(wide, [3, 5], memory),
        outputs=outputs,
        op_version=2,
        kernel_type="BASIC",
        fused_activation_function="TANH",
    )
    assert_agrees(g.output(*outputs), LITERT_REF, calls=4)


@pytest.mark.parametrize("kind", ["float32", "int8", "int16"])
def test_state_carries_over_calls_and_resets(rng, kind):
    import twite

    g = Lstm(kind, batch=2, steps=6, depth=4).graph(rng)
    (x,) = g.sample_inputs(rng)
    (whole,) = TWITE.run(g, [x])
    halves = TWITE.run_calls(g, [[x[:, :3].copy()], [x[:, 3:].copy()]])
    assert_outputs_agree([np.concatenate([half[0] for half in halves], 1)], [whole])
    # The file's state is for two sequences; another batch gets its own.
    assert_outputs_agree(TWITE.run(g, [x[[1, 0, 1]]]), [whole[[1, 0, 1]]])

    interpreter = twite.Interpreter(model_content=g.build())
    interpreter.allocate_tensors()
    interpreter.set_tensor(g.inputs[0].index, x)
    interpreter.invoke()
    interpreter.invoke()
    assert (interpreter.get_tensor(g.outputs[0].index) != whole).any()
    interpreter.reset_all_variables()
    interpreter.invoke()
    np.testing.assert_array_equal(interpreter.get_tensor(g.outputs[0].index), whole)


def test_no_steps(rng):
    assert TWITE.run(Lstm(steps=0).graph(rng))[0].shape == (2, 0, 5)


def test_bad_operands_are_refused(rng):
    def changed(position, source, **options):
        g = Lstm(**options).graph(rng)
        inputs = g.table.operators[0].inputs
        inputs[position] = -1 if source is None else inputs[source]
        return g

    assert_refused(changed(6, 2), r"input 6 is \[5,7\]; it must be \[5,5\]")
    assert_refused(changed(5, None), "input 5 is missing")
    assert_refused(changed(19, 13), "must be a variable")
    assert_refused(changed(19, 18, kind="int8"), "must be int8 and int16")
    assert_refused(Lstm().graph(rng, cell_clip=-1.0), "cell_clip is -1")
    assert_refused(Lstm("int8", memory_bits=5).graph(rng, "LSTM"), "power of two from")
    assert_refused(Lstm("int8").graph(rng, "LSTM", intermediates=[]), "0 intermediate tensors")
    assert_refused(Lstm("int16", coupled=True).graph(rng), "not int16")
