"""Faults that users have reported in LiteRT, TFLite Micro and their kernels, on the desktop."""

import numpy as np
import pytest
from support import (
    LITERT_BUILTIN,
    LITERT_REF,
    TFLM,
    TWITE,
    Twite,
    assert_agrees,
    assert_outputs_agree,
    peer_faults,
    random_array,
)

import twite


def seeded():
    """For building twins, which must draw the same weights."""
    return np.random.default_rng(7)


def interpreter_for(graph):
    interpreter = twite.Interpreter(model_content=graph.build())
    interpreter.allocate_tensors()
    return interpreter


@pytest.mark.parametrize(
    "build", [b for b, oracle in peer_faults.MODELS.items() if oracle], ids=lambda b: b.__name__
)
def test_agrees_with_the_oracle(build, rng, isa):
    assert_agrees(build(rng), peer_faults.MODELS[build], calls=2)


def test_hybrid_model_is_as_accurate_as_in_litert(isa):
    [exact] = LITERT_REF.run(peer_faults.hybrid(seeded(), as_float=True))
    ours, theirs = (e.run(peer_faults.hybrid(seeded()))[0] for e in (TWITE, LITERT_BUILTIN))
    assert (
        np.linalg.norm(ours - exact) <= np.linalg.norm(theirs - exact) < np.linalg.norm(exact) / 50
    )


def test_uint8_model_keeps_its_types(rng):
    interpreter = interpreter_for(peer_faults.uint8_classifier(rng))
    ports = interpreter.get_input_details() + interpreter.get_output_details()
    assert [port["dtype"] for port in ports] == [np.uint8, np.uint8]


def test_mediapipe_operator_needs_no_registration():
    expected = LITERT_REF.run(peer_faults.mediapipe_upsampling(seeded(), builtin=True))
    assert_outputs_agree(TWITE.run(peer_faults.mediapipe_upsampling(seeded())), expected)


def test_constant_reshape_takes_a_new_batch(rng):
    g = peer_faults.reshape_with_a_batch_of_one(rng)
    images = random_array(rng, "float32", [2, 4, 4, 3])
    singles = [LITERT_REF.run(g, [image[None]])[0] for image in images]
    batched, single = TWITE.run_calls(g, [[images], [images[:1]]])
    assert_outputs_agree(batched + single, [np.concatenate(singles), singles[0]])


def test_add_saturates_instead_of_aborting(rng, isa):
    [total] = TWITE.run(peer_faults.add_with_a_tiny_output_scale(rng))
    assert total.tolist() == [[-128, 0, -128, 0, 127, -128, 127, 127]]


def test_each_dense_output_has_its_own_scale(rng):
    g = peer_faults.dense_with_unlike_scales(rng)
    inputs = [[random_array(rng, "int8", [1, 16])] for _ in range(20)]
    spread = np.std(TWITE.run_calls(g, inputs), axis=0).ravel()
    assert spread[[1, 3]].min() > 30 * spread[[0, 2]].max()


def test_absent_bias_is_zero(isa):
    expected = TFLM.run(peer_faults.dense_without_bias(seeded(), zeros=True))
    assert_outputs_agree(TWITE.run(peer_faults.dense_without_bias(seeded())), expected)


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_threads_change_no_byte(threads, rng, isa):
    assert_agrees(peer_faults.conv_with_many_outputs(rng), TFLM, engine=Twite(threads))


@pytest.mark.parametrize("batch", [1, 3])
def test_output_shape_comes_from_the_input(batch, rng):
    g = peer_faults.space_to_batch_with_a_free_batch(rng)
    [output] = assert_agrees(g, LITERT_REF, [random_array(rng, "float32", [batch, 8, 8, 1])])
    assert output.shape == (4 * batch, 4, 4, 1)


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_lstm_keeps_each_rows_state_until_reset(kind, rng, isa):
    def lstm(**extents):
        return peer_faults.integer_lstm(seeded(), kind, **extents)

    sequence = random_array(rng, kind, [2, 6, 4])
    halves = [[np.ascontiguousarray(half)] for half in np.split(sequence, 2, axis=1)]
    [whole] = TFLM.run(lstm(steps=6), [sequence])
    [first], [second] = TWITE.run_calls(lstm(), halves)
    assert_outputs_agree([np.concatenate([first, second], axis=1)], [whole])
    assert_outputs_agree(TWITE.run(lstm(batch=1, steps=6), [sequence[1:]]), [whole[1:]])

    g = lstm()
    interpreter = interpreter_for(g)

    def call():
        interpreter.set_tensor(g.inputs[0].index, halves[0][0])
        interpreter.invoke()
        return interpreter.get_tensor(g.outputs[0].index)

    assert (call() == first).all()
    assert (call() != first).any()
    interpreter.reset_all_variables()
    assert (call() == first).all()


def test_inputs_outlive_a_run(rng, isa):
    g = peer_faults.chain_of_convolutions(rng)
    [x] = g.sample_inputs(rng)
    expected = TFLM.run(g, [x])
    interpreter = interpreter_for(g)
    interpreter.set_tensor(g.inputs[0].index, x)
    outputs = []
    for _ in range(10):
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(g.outputs[0].index))
    assert_outputs_agree(outputs[:1], expected)
    assert all((output == outputs[0]).all() for output in outputs)
    assert (interpreter.get_tensor(g.inputs[0].index) == x).all()


def test_embedding_is_readable_and_never_stale(rng):
    g = peer_faults.embedding_then_classifier(rng)
    _, weights, bias, embedding = g.tensors[:4]
    interpreter = interpreter_for(g)
    for _ in range(3):
        x = random_array(rng, "float32", [1, 8])
        interpreter.set_tensor(g.inputs[0].index, x)
        interpreter.invoke()
        actual = [interpreter.get_tensor(tensor.index) for tensor in (embedding, *g.outputs)]
        expected = [np.maximum(x @ weights.data.T + bias.data, 0), *LITERT_REF.run(g, [x])]
        assert_outputs_agree(actual, expected)


def test_signature_names_and_file_order_both_hold(rng):
    g = peer_faults.three_heads(rng)
    inputs = g.sample_inputs(rng)
    by_channels = {head.shape[-1]: head for head in LITERT_REF.run(g, inputs)}
    interpreter = interpreter_for(g)
    assert [port["shape"][-1] for port in interpreter.get_output_details()] == [32, 2, 16]
    named = interpreter.get_signature_runner("detect")(image=inputs[0])
    for name, channels in peer_faults.HEADS.items():
        assert_outputs_agree([named[name]], [by_channels[channels]], name)
