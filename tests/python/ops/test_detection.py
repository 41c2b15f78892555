"""TFLite_Detection_PostProcess."""

import numpy as np
import pytest
from support import (
    LITERT_REF,
    TWITE,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    assert_refused,
    random_array,
)

BOXES = 150


def detector(dtype="float32", *, batch=1, classes=5, background=1, code_size=4, **options):
    rng = np.random.default_rng(1)
    anchors = np.hstack([rng.uniform(0, 1, (BOXES, 2)), rng.uniform(0.2, 0.6, (BOXES, 2))])
    offset = -128 if dtype == "int8" else 0

    def quant(scale, zero_point):
        return None if dtype == "float32" else (scale, zero_point + offset)

    stored = anchors if dtype == "float32" else np.round(anchors * 255) + offset
    g = Graph()
    operands = [
        g.input(dtype, [batch, BOXES, code_size], quant(1 / 64, 120)),
        g.input(dtype, [batch, BOXES, classes + background], quant(1 / 256, 0)),
        g.constant(stored.astype(dtype), quant(1 / 255, 0)),
    ]
    defaults = {
        "num_classes": classes,
        "max_detections": 12,
        "max_classes_per_detection": 1,
        "nms_score_threshold": 0.3,
        "nms_iou_threshold": 0.3,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    name = "TFLite_Detection_PostProcess"
    return g.output(
        *g.custom(name, *operands, options=defaults | options, dtype="float32", outputs=4)
    )


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"background": 0, "code_size": 7},
        {"use_regular_nms": True},
        {"use_regular_nms": True, "detections_per_class": 2},
        {"use_regular_nms": True, "max_detections": 400, "classes": 3},
        {"use_regular_nms": True, "nms_score_threshold": 5.0},
    ],
)
def test_agrees(dtype, options):
    assert_agrees(detector(dtype, **options), LITERT_REF, calls=3)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("classes", [1, 3, 4, 8, 15, 16, 17, 40, 90, 130])
def test_every_number_of_classes(target, dtype, classes):
    assert_agrees(detector(dtype, classes=classes), LITERT_REF, engine=target())


def test_several_labels_for_each_box():
    assert_agrees(detector(max_classes_per_detection=3), LITERT_REF)


def test_unused_slots_are_zero():
    g = detector(max_detections=BOXES)
    (*ours, count), (*theirs, expected) = TWITE.run(g), LITERT_REF.run(g)
    found = int(expected[0])
    assert count[0] == found < BOXES
    assert_outputs_agree([x[:, :found] for x in ours], [x[:, :found] for x in theirs])
    assert not any(x[:, found:].any() for x in ours)


def test_int8_batch_equals_single_uint8_images(rng):
    single = detector("uint8")
    images = [single.sample_inputs(rng) for _ in range(3)]
    batch = [(np.concatenate(x) ^ 0x80).view("int8") for x in zip(*images, strict=True)]
    expected = [np.concatenate(x) for x in zip(*LITERT_REF.run_calls(single, images), strict=True)]
    assert_outputs_agree(TWITE.run(detector("int8", batch=3), batch), expected)


def test_published_model(shared, rng):
    inputs = [random_array(rng, "uint8", [1, 1917, size]) for size in (4, 91)]
    model = shared / "models/small/mlonmcu_model_with_detection_postprocess.tflite"
    assert_agrees(model, LITERT_REF, inputs)


def test_bad_options_are_refused():
    assert_refused(detector(num_classes=2), "each box has 6 scores")
    assert_refused(detector(nms_iou_threshold=0.0), "nms_iou_threshold is 0")
    assert_refused(detector(max_detections=-1), "max_detections is -1")
    assert_refused(detector(code_size=3), "at least 4 values")
