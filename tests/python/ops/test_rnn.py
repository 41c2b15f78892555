"""The plain RNNs and SVDF, and the published models that have a recurrent operator."""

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
from support.recurrent import real_weights


def direction(g, rng, units, hybrid=None):
    return [
        real_weights(g, rng, [units, 7], hybrid),
        real_weights(g, rng, [units, units], hybrid),
        real_weights(g, rng, [units]),
        g.variable("float32", [2, units]),
    ]


def rnn(rng, shape, units=5, hybrid=None, activation="TANH", **options):
    g = Graph()
    name = "RNN" if len(shape) == 2 else "UNIDIRECTIONAL_SEQUENCE_RNN"
    operands = [g.input("float32", shape), *direction(g, rng, units, hybrid)]
    return g.output(g.op(name, *operands, fused_activation_function=activation, **options))


@pytest.mark.parametrize("activation", ["NONE", "RELU", "RELU_N1_TO_1", "TANH", "SIGN_BIT"])
def test_rnn(rng, activation):
    assert_agrees(rnn(rng, [2, 7], activation=activation), LITERT_REF, calls=4)


@pytest.mark.parametrize("units", [1, 5, 16, 70])
@pytest.mark.parametrize(("shape", "time_major"), [([2, 4, 7], False), ([4, 2, 7], True)])
def test_sequence_rnn(rng, target, shape, time_major, units):
    g = rnn(rng, shape, units, time_major=time_major)
    assert_agrees(g, LITERT_REF, calls=2, engine=target())


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize(
    ("second_input", "time_major"),
    # Unless it is time-major, LiteRT ignores the backward direction's own input.
    [(None, False), (None, True), ("auxiliary", False), ("auxiliary", True), ("backward", True)],
)
def test_bidirectional_rnn(rng, second_input, time_major, merged):
    g = Graph()
    shape = [4, 2, 7] if time_major else [2, 4, 7]
    x = g.input("float32", shape)
    second = [g.input("float32", shape) if second_input else None, None, None]
    if second_input == "auxiliary":
        second[1:] = [real_weights(g, rng, [units, 7]) for units in (5, 3)]
    outputs = g.op(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        *[x, *direction(g, rng, 5), *direction(g, rng, 3), *second],
        outputs=1 if merged else 2,
        fused_activation_function="RELU",
        merge_outputs=merged,
        time_major=time_major,
    )
    assert_agrees(g.output(*outputs), LITERT_REF, calls=2)


def svdf(rng, rank, memory=4, hybrid=None, bias=True, activation="RELU"):
    g = Graph()
    output = g.op(
        "SVDF",
        g.input("float32", [2, 7]),
        real_weights(g, rng, [6, 7], hybrid),
        real_weights(g, rng, [6, memory], hybrid),
        real_weights(g, rng, [6 // rank]) if bias else None,
        g.variable("float32", [2, 6 * memory]),
        rank=rank,
        fused_activation_function=activation,
    )
    return g.output(output)


@pytest.mark.parametrize(
    "options",
    [{"rank": 1}, {"rank": 2, "bias": False}, {"rank": 3, "memory": 1, "activation": "TANH"}],
)
def test_float_svdf(rng, options):
    assert_agrees(svdf(rng, **options), LITERT_REF, calls=7)


@pytest.mark.parametrize("weights", ["int8", "uint8"])
@pytest.mark.parametrize(("build", "setting"), [(rnn, [2, 4, 7]), (svdf, 2)])
def test_hybrid_equals_float_on_the_same_weights(rng, build, setting, weights):
    real = build(copy.deepcopy(rng), setting)
    hybrid = build(rng, setting, hybrid=weights)
    calls = [real.sample_inputs(rng) for _ in range(6)]
    assert_outputs_agree(TWITE.run_calls(hybrid, calls)[-1], LITERT_REF.run_calls(real, calls)[-1])


@pytest.mark.parametrize("rank", [1, 3])
@pytest.mark.parametrize(
    ("dtype", "scale", "zero_point"), [("int16", 2e-4, 0), ("int8", 0.04, 0), ("int8", 0.1, 11)]
)
def test_integer_svdf(rng, dtype, scale, zero_point, rank):
    g = Graph()
    limit = min(np.iinfo(dtype).max, 4000)
    output = g.op(
        "SVDF",
        g.input("int8", [2, 7], (0.02, -5)),
        real_weights(g, rng, [6, 7], "int8", spread=2),
        g.constant(random_array(rng, dtype, [6, 5], -limit, limit), (0.5 / limit, 0)),
        g.constant(random_array(rng, "int32", [6 // rank]), (scale * 0.5 / limit, 0)),
        g.variable(dtype, [2, 30], (scale, zero_point)),
        shape=[2, 6 // rank],
        quant=(0.03, 7),
        rank=rank,
        fused_activation_function="RELU",
    )
    assert_agrees(g.output(output), TFLM, calls=8)


@pytest.mark.parametrize("supplier", ["input", "constant"])
def test_state_that_is_supplied_on_each_call(rng, supplier):
    g = Graph()
    *parameters, state = direction(g, rng, 5)
    start = random_array(rng, "float32", [10])
    source = g.input(start) if supplier == "input" else g.constant(start)
    g.op("RESHAPE", source, np.array([2, 5], "int32"), outputs=[state])
    x = g.input(random_array(rng, "float32", [2, 7]))
    g.output(g.op("RNN", x, *parameters, state), g.op("NEG", state), g.op("NEG", source))
    weights, recurrent, bias = (tensor.data for tensor in parameters)
    expected = x.data @ weights.T + start.reshape(2, 5) @ recurrent.T + bias
    call = TWITE.load(g.build())
    for _ in range(2):
        assert_outputs_agree(call(g.sample_inputs(rng)), [expected, -expected, -start])


def test_bad_operands_are_refused(rng):
    assert_refused(svdf(rng, 4), "must divide the 6 filters")
    assert_refused(rnn(rng, [2, 8]), r"input 1 is \[5,7\]; it must be \[5,8\]")
    assert_refused(rnn(rng, [2, 2, 2, 7]), "must have 3 dimensions")


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("dtln_lstm_int8", TFLM),
        ("micro_speech_lstm_int8", TFLM),
        ("mnist_lstm_fp32", TFLM),
        ("mnist_lstm_int8", TFLM),
        ("small/tflm_keyword_scrambled", TFLM),
        ("small/tflm_keyword_scrambled_8bit", TFLM),
        ("small/coral_keras_lstm_mnist_ptq", LITERT_REF),
        ("small/litert_lstm", LITERT_REF),
        ("small/litert_lstm_quantized", LITERT_REF),
        ("small/litert_unidirectional_sequence_lstm", LITERT_REF),
        ("small/litert_unidirectional_sequence_lstm_quantized", LITERT_REF),
    ],
)
def test_published_model(rng, shared, name, oracle):
    import twite

    path = shared / f"models/{name}.tflite"
    inputs = twite.Interpreter(str(path)).get_input_details()
    calls = [[random_array(rng, x["dtype"], x["shape"]) for x in inputs] for _ in range(5)]
    assert_agrees(path, oracle, calls=calls)
