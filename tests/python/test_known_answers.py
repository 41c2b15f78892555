"""Public models give the answers that inputs/MANIFEST.tsv records for real inputs."""

import csv
import re

import numpy as np
import pytest
from support import TWITE
from support.paths import SHARED
from support.shared_models import photograph

import twite


def manifest_rows(folder, pattern):
    """With no manifest there is one empty case, which the `shared` fixture skips or fails."""
    path = SHARED / "inputs" / "MANIFEST.tsv"
    if not path.exists():
        return [None]
    _, *rows = csv.reader(path.read_text().splitlines(), delimiter="\t")
    return [
        pytest.param((file, model, recipe, answer), id=f"{model}-{file.split('/')[1]}")
        for file, _, _, model, recipe, answer in rows
        if file.startswith(folder) and re.match(pattern, answer)
    ]


def input_details(path):
    return twite.Interpreter(path).get_input_details()[0]


def run_on_tensor(shared, model, file):
    path = shared / "models" / f"{model}.tflite"
    details = input_details(path)
    tensor = np.fromfile(shared / "inputs" / file, details["dtype"]).reshape(details["shape"])
    return TWITE.run(path, [tensor])


def check_top_class(scores, answer):
    """The manifest's scores come from XNNPACK, whose rounding moves them by a few percent."""
    index, score = re.match(r"top: (\d+) .*?\((-?[\d.]+)\)", answer).groups()
    assert scores.argmax() == int(index)
    full_scale = 1 if scores.dtype.kind == "f" else 256
    assert float(scores.max()) == pytest.approx(float(score), abs=0.05 * full_scale)


@pytest.mark.parametrize("row", manifest_rows("tensors/", "top:"))
def test_classifiers(shared, row):
    file, model, _, answer = row
    check_top_class(run_on_tensor(shared, model, file)[0], answer)


@pytest.mark.parametrize("model", ["mobilenet_v2_224_int8", "mobilenet_v2_224_uint8"])
def test_mobilenet_sees_an_espresso(shared, model):
    pixels = photograph("coffee.png", 224)[None]
    [scores] = TWITE.run(shared / "models" / f"{model}.tflite", [pixels])
    labels = (shared / "inputs/labels/imagenet_labels.txt").read_text().splitlines()
    assert labels[scores.argmax()] == "espresso"


def test_keyword_spotting_scores_901_of_1000(shared):
    folder = shared / "inputs" / "mlperf_tiny"
    samples = np.fromfile(folder / "kws_1000x490_int8.bin", np.int8).reshape(1000, 1, 1, 49, 10, 1)
    truth = np.loadtxt(folder / "kws_labels.csv", int, delimiter=",", usecols=2)
    results = TWITE.run_calls(shared / "models/kws_ds_cnn_int8.tflite", samples)
    assert np.sum([scores.argmax() for [scores] in results] == truth) == 901


@pytest.mark.parametrize("row", manifest_rows("tensors/", "one face: best anchor"))
def test_face_detector(shared, row):
    file, model, _, answer = row
    anchor, logit = re.search(r"anchor (\d+), logit ([\d.]+)", answer).groups()
    logits = min(run_on_tensor(shared, model, file), key=np.size)
    assert (logits.argmax(), logits.max()) == (int(anchor), pytest.approx(float(logit), abs=0.01))


@pytest.mark.parametrize("row", manifest_rows("tensors/", "nose"))
def test_pose_estimator(shared, row):
    file, model, _, answer = row
    y, x = map(float, re.search(r"y ([\d.]+), x ([\d.]+)", answer).groups())
    [keypoints] = run_on_tensor(shared, model, file)
    assert keypoints[0, 0, 0, :2] == pytest.approx([y, x], abs=0.01)


@pytest.mark.parametrize("row", manifest_rows("tensors/", "score>0.5"))
def test_object_detector(shared, row):
    file, model, _, answer = row
    label, box = re.search(r": (\d+) \w+ [\d.]+ \[(.*?)\]", answer).groups()
    boxes, labels, _, _ = run_on_tensor(shared, model, file)
    assert labels[0, 0] == int(label)
    assert boxes[0, 0] == pytest.approx(list(map(float, box.split(","))), abs=0.02)
