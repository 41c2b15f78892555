"""Every public model agrees with its oracle over several calls, or is refused by name."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from support import (
    LITERT,
    LITERT_BUILTIN,
    LITERT_REF,
    TFLM,
    TWITE,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    pack,
    schema,
    unpack,
)
from support.shared_models import model_names, photograph, read_model, sample_calls
from support.tensors import TYPE_NAMES

import twite

# What the error must mention, for models that no engine runs without outside code or hardware.
REFUSED = {
    "coral_split_concat_edgetpu": "(?i)edge ?tpu",
    "mnist_lstm_uint8_edgetpu": "(?i)edge ?tpu",
    "mobilenet_v1_025_128_uint8_edgetpu": "(?i)edge ?tpu",
    "person_detect_int8_vela": "(?i)ethos-u",
    "litert_custom_sinh": "Sinh",
    "litert_sparse_tensor": "FakeOp",
    "litert_test_custom_node_with_init_data": "the_custom_code",
    "litert_with_metadata": "NPU_OP",
    "support_test_model_nl_classifier_with_associated_label": "CUSTOM_OP_GENERATE_LABELS",
    "support_whitespace_tokenizer_to_tensor": "WhitespaceTokenizer",
}

# Float activations with integer weights.
HYBRID = [
    "captcha_ocr_bilstm_dynrange",
    "dtln_stage2_dynrange",
    "kws_ds_cnn_fp32",
    "litert_qwen_fc_blockwise_quantized",
    "mobilenet_v2_035_96_dynrange",
    "mobilevit_xxs_256_dynrange",
    "quantizer_partly_quantized_mnist",
]

# The oracle is TFLM for a model with 8- or 16-bit codes and LiteRT for the rest, except for these.
ORACLES = {
    "coral_split_concat": LITERT_REF,
    "deeplabv3_dm05_513_uint8": LITERT_REF,
    "litert_add_quantized": LITERT_REF,
    "litert_add_quantized_int8": LITERT_REF,  # TFLM believes a wrongly declared inner type.
    "litert_lstm_quantized": LITERT_REF,
    "litert_unidirectional_sequence_lstm_quantized": LITERT_REF,
    "mlonmcu_model_with_detection_postprocess": LITERT_REF,
    "mobilenet_v1_025_128_uint8": LITERT_REF,
    "mobilenet_v2_224_uint8": LITERT_REF,
    "movenet_lightning_192_int8": LITERT_REF,
    "quantizer_mnist_quantized": LITERT_REF,  # TFLM dequantises every channel with the first scale.
    "selfie_segmentation_256_fp16": LITERT,  # Only XNNPACK has its custom operator.
    "ssd_mobilenet_v1_300_uint8": LITERT_REF,
    "yamnet_int8": LITERT_REF,
}

ALLOWANCES = {
    "basic_pitch_fp32": {
        "tolerance": 1e-3,
        "because": "it takes logarithms near 0, and LiteRT's own two back ends differ by 3e-4",
    },
}

# Stateless models on which the oracle takes a second or so. They get one call.
LARGE = ["deeplabv3_dm05_513_uint8", "mobilevit_xxs_256_dynrange", "style_transfer_384_int8"]

FLEX_TWINS = {b"FlexAddV2": "ADD", b"FlexTranspose": "TRANSPOSE"}
SEVERAL_SIGNATURES = [
    "litert_multi_signatures",
    "lyra_quantizer_fp32",
    "quantizer_toy_model_with_kv_cache_multi_signature",
    "quantizer_two_signatures_a8w8",
    "quantizer_weight_sharing_fcs",
]


def oracle_for(name):
    tensors = unpack(read_model(name)).subgraphs[0].tensors
    coded = any(TYPE_NAMES[tensor.type] in ("int8", "uint8", "int16") for tensor in tensors)
    return ORACLES.get(name, TFLM if coded else LITERT_BUILTIN)


def calls_for(name):
    if name == "selfie_segmentation_256_fp16":  # On noise it is too sensitive to rounding.
        return [
            [photograph(file, 256)[None] / np.float32(255)] for file in ("astronaut.png", "cat.png")
        ]
    calls = sample_calls(name, 1 if name in LARGE else 3)
    for inputs in calls:
        if name.startswith("tflm_seanet_transpose_conv"):  # Its first input is the output's shape.
            subgraph = unpack(read_model(name)).subgraphs[0]
            inputs[0] = subgraph.tensors[subgraph.outputs[0]].shape
        if name.startswith("litert_single_rsqrt"):
            inputs[0] = np.abs(inputs[0] | 1)
        if name == "litert_simple_scatter_nd_op":
            inputs[0] = np.int32([[0, 5, 1, 7], [0, 127, 3, 127]])
        if name == "text_sentiment_256_fp32":
            inputs[0] = np.cumsum(inputs[0], axis=1, dtype=np.int32)
    return calls


def without_flex(content):
    """LiteRT needs TensorFlow for a Flex operator, but it has these operators' built-in twins."""
    model = unpack(content)
    for code in model.operatorCodes:
        if code.customCode in FLEX_TWINS:
            twin = getattr(schema.BuiltinOperator, FLEX_TWINS[code.customCode])
            code.builtinCode, code.deprecatedBuiltinCode, code.customCode = twin, twin, None
    return pack(model)


def real_values(model, subgraph, tensor):
    data, quant = model.buffers[tensor.buffer].data, tensor.quantization
    if quant.details is None:
        along_axis = [
            -1 if axis == quant.quantizedDimension else 1 for axis in range(len(tensor.shape))
        ]
        return data.view(np.int8).reshape(tensor.shape) * quant.scale.reshape(along_axis)
    codes = np.stack([data << 4, data], axis=1).view(np.int8) >> 4
    scales = model.buffers[subgraph.tensors[quant.details.scales].buffer].data.view(np.float16)
    return codes.reshape(-1, quant.details.blockSize) * scales.astype(np.float32)[:, None]


def with_float_weights(content):
    model = unpack(content)
    for subgraph in model.subgraphs:
        on_floats = [
            op
            for op in subgraph.operators
            if len(op.inputs) and subgraph.tensors[op.inputs[0]].type == schema.TensorType.FLOAT32
        ]
        for tensor in [subgraph.tensors[i] for op in on_floats for i in op.inputs if i >= 0]:
            constant = model.buffers[tensor.buffer].data is not None
            if constant and TYPE_NAMES[tensor.type] in ("int8", "int4"):
                values = real_values(model, subgraph, tensor).ravel()
                tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
                tensor.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT(data=values.view(np.uint8)))
    return pack(model)


def ordinary_models():
    """With no shared folder there is one case, which `read_model` skips or fails."""
    special = {*REFUSED, *HYBRID, "litert_multi_add_flex"}
    return [name for name in model_names() if name not in special] or ["any"]


@pytest.mark.parametrize("name", ordinary_models())
def test_agrees_with_the_oracle(name):
    allowance = ALLOWANCES.get(name, {})
    assert_agrees(read_model(name), oracle_for(name), calls=calls_for(name), **allowance)


def test_flex_model():
    content, [inputs] = (
        read_model("litert_multi_add_flex"),
        sample_calls("litert_multi_add_flex", 1),
    )
    assert_outputs_agree(TWITE.run(content, inputs), LITERT_REF.run(without_flex(content), inputs))


@pytest.mark.parametrize("name", HYBRID)
def test_hybrid_is_as_close_to_float_as_litert(name):
    content, calls = read_model(name), calls_for(name)

    def outputs(engine, model):
        return np.concatenate([y.ravel() for call in engine.run_calls(model, calls) for y in call])

    exact = outputs(LITERT_BUILTIN, with_float_weights(without_flex(content)))
    their_error = np.linalg.norm(outputs(LITERT_BUILTIN, without_flex(content)) - exact)
    our_error = np.linalg.norm(outputs(TWITE, content) - exact)
    # Two engines that quantise activations equally well still differ by chance on a few outputs.
    assert our_error <= 1.5 * their_error


@pytest.mark.parametrize("name", SEVERAL_SIGNATURES)
def test_every_signature(name):
    resolver = litert.OpResolverType.BUILTIN_REF
    theirs = litert.Interpreter(
        model_content=read_model(name), experimental_op_resolver_type=resolver
    )
    ours = twite.Interpreter(model_content=read_model(name))
    model = unpack(read_model(name))
    assert len(model.signatureDefs) > 1
    for signature in model.signatureDefs:
        key, order = (
            signature.signatureKey.decode(),
            model.subgraphs[signature.subgraphIndex].inputs,
        )
        for values in sample_calls(name, 2, signature.subgraphIndex):
            by_tensor = dict(zip(order, values, strict=True))
            inputs = {port.name.decode(): by_tensor[port.tensorIndex] for port in signature.inputs}
            expected = theirs.get_signature_runner(key)(**inputs)
            actual = ours.get_signature_runner(key)(**inputs)
            assert list(actual) == list(expected)
            assert_outputs_agree(list(actual.values()), list(expected.values()), key)


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused_by_name(name):
    assert_refused(read_model(name), REFUSED[name], sample_calls(name, 1)[0])
