"""Published models on sample files. The expected figures are LiteRT's, after Pillow."""

import csv
import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from support.paths import ROOT

UNIT, SIGNED, BYTES = ["--range", "0,1"], ["--range", "-1,1"], ["--range", "0,255"]


@pytest.fixture
def run(shared, report):
    def run(model, file, *flags):
        return report("run", shared / f"models/{model}.tflite", shared / "inputs" / file, *flags)

    return run


def test_the_demo(twite_command):
    demo = ROOT / "examples/demo"
    arguments = [demo / "digits_int8.tflite", demo / "seven.png", "--labels", demo / "labels.txt"]
    assert twite_command("run", *arguments).stdout.split("\n")[0].endswith("class 7")


def test_the_main_job(shared, twite_command):
    model, inputs = shared / "models/mobilenet_v2_224_int8.tflite", shared / "inputs"
    labels = inputs / "labels/imagenet_labels.txt"
    output = twite_command("run", model, inputs / "images/bird.bmp", "--labels", labels).stdout
    assert output.startswith("chickadee ")


@pytest.mark.parametrize(
    ("model", "file", "flags", "index", "label", "score"),
    [
        ("mobilenet_v2_224_int8", "images/cat.png", [], 286, "Egyptian cat", 202 / 256),
        ("mobilenet_v2_224_uint8", "images/coffee.png", [], 968, "espresso", 250 / 256),
        ("mobilenet_v1_025_128_uint8", "images/burger.jpg", [], 934, "cheeseburger", 244 / 256),
        ("mobilenet_v1_025_224_fp32", "images/burger.jpg", [], 934, "cheeseburger", 0.988),
        ("vww_mobilenet_int8", "images/astronaut.png", [], 1, None, 233 / 256),
        ("vww_mobilenet_fp32", "images/coffee.png", UNIT, 0, None, 0.918),
        ("ic_resnet8_int8", "images/cat.png", [], 3, None, 255 / 256),
        ("ic_resnet8_fp32", "images/bird.bmp", BYTES, 2, None, 0.999),
        ("person_detect_int8", "images/person_96.bmp", ["--range", "bytes"], 1, None, 241 / 256),
        ("mnist_lstm_fp32", "images/digit_3.png", UNIT, 3, None, 0.885),
        ("mnist_lstm_int8", "images/digit_7.png", [], 7, None, 255 / 256),
        ("micro_speech_int8", "tensors/micro_speech_int8__no_1000ms.bin", [], 3, None, 242 / 256),
        ("yamnet_int8", "audio/speech.wav", [], 0, "Speech", 0.918),
    ],
)
def test_classifiers(run, model, file, flags, index, label, score):
    best = run(model, file, *flags)["outputs"][0]["top"][0]
    assert (best["index"], best["label"]) == (index, label)
    # The figures come from LiteRT's optimised kernels, whose rounding differs from the reference.
    assert best["score"] == pytest.approx(score, abs=0.03)


@pytest.mark.parametrize(
    ("model", "file", "flags"),
    [
        ("movenet_lightning_192_int8", "astronaut.png", []),
        ("yolo_fastest_192_face_int8", "astronaut.png", []),
        ("vww_mobilenet_int8", "coffee.png", []),
        ("ic_resnet8_fp32", "bird.bmp", BYTES),
        ("person_detect_int8", "no_person_96.bmp", ["--range", "bytes"]),
    ],
)
def test_inputs_equal_those_made_in_python(run, report, shared, tmp_path, model, file, flags):
    (described,) = report("inspect", shared / f"models/{model}.tflite")["inputs"]
    run(model, f"images/{file}", *flags, "--tensor", described["index"], "--save", tmp_path)
    expected = (shared / f"inputs/tensors/{model}__{file[:-4]}.bin").read_bytes()
    assert expected in [np.load(path).tobytes() for path in tmp_path.iterdir()]


def test_compare_finds_where_a_quantised_model_clips(shared, report):
    models = [shared / f"models/vww_mobilenet_{kind}.tflite" for kind in ("fp32", "int8")]
    found = report("compare", *models, shared / "inputs/images", exit_code=1)
    assert all(layer["reference"]["node"] == layer["node"] for layer in found["layers"])
    # The float model has no metadata, so it took its scaling from the other's input.
    assert found["layers"][0]["reference_range"] == pytest.approx([0, 1])
    first = found["first_divergence"]
    assert first["cause"] == "clipping"
    assert first["reference_range"][1] > first["range"][1]
    assert found["outputs"][0]["same_best"] == found["runs"]


def test_logits(run):
    found = run("mcunet_vww_80_int8", "images/astronaut.png", *SIGNED)["outputs"][0]["values"]
    assert found == pytest.approx([-1.469, 1.469], abs=0.15)


@pytest.mark.parametrize(
    ("model", "share"), [("deeplabv3_257_fp32", 0.141), ("deeplabv3_dm05_513_uint8", 0.175)]
)
def test_segmentation(run, shared, model, share):
    labels = shared / "inputs/labels/pascal_voc_labels.txt"
    shares = run(model, "images/bird.bmp", "--labels", labels)["outputs"][0]["shares"]
    assert [entry["label"] for entry in shares[:2]] == ["background", "bird"]
    assert shares[1]["share"] == pytest.approx(share, abs=0.005)


def test_faces(run):
    logits = run("blazeface_short_128_fp16", "images/astronaut.png", *SIGNED)["outputs"][1]
    assert (logits["max_position"], round(logits["max"], 2)) == ([0, 141, 0], 2.45)
    face = run("face_landmark_192_fp16", "images/astronaut.png", *UNIT, "--crop", "145,40,305,200")
    assert face["outputs"][1]["values"] == pytest.approx([27.3], abs=0.05)


def test_detections_are_listed_and_drawn(run, shared, tmp_path):
    drawn = tmp_path / "boxes.png"
    photo = "images/cats_and_dogs.jpg"
    found = run("ssd_mobilenet_v1_300_uint8", photo, "--draw", drawn, "--threshold", 0.6)
    assert {entry["label"] for entry in found["detections"]} == {"cat"}
    box = found["detections"][0]["box"]
    fractions = np.divide([box["top"], box["left"], box["bottom"], box["right"]], [600, 1200] * 2)
    assert fractions == pytest.approx([0.66, 0.04, 0.99, 0.37], abs=0.02)

    image = np.asarray(Image.open(drawn)).astype(int)
    left_edge = image[int(box["top"]) : int(box["bottom"]), int(box["left"])]
    assert (left_edge == left_edge[0]).all()
    original = np.asarray(Image.open(shared / "inputs" / photo))
    assert np.abs(image - original)[:100].mean() < 1


def test_stacked_samples(shared, twite_command):
    folder = shared / "inputs/mlperf_tiny"
    arguments = [shared / "models/kws_ds_cnn_int8.tflite", folder / "kws_1000x490_int8.bin"]
    output = twite_command("run", *arguments, "--stacked", "--csv", "--top", 1).stdout
    found = [int(row["index"]) for row in csv.DictReader(io.StringIO(output))]
    truth = np.loadtxt(folder / "kws_labels.csv", delimiter=",", usecols=2)
    assert (found == truth).sum() == 901


def test_labels_that_are_compressed_missing_or_damaged(shared, save, twite_command):
    path = shared / "models/mobilenet_v1_025_128_uint8.tflite"
    with zipfile.ZipFile(path) as archive:
        entry = archive.infolist()[0]
        bare, labels = path.read_bytes()[: entry.header_offset], archive.read(entry)

    def run(model):
        return twite_command("run", model, shared / "inputs/images/burger.jpg")

    model = save(bare)
    assert "not packed in the model" in run(model).stderr
    with zipfile.ZipFile(model, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(entry.filename, labels)
    assert run(model).stdout.startswith("cheeseburger ")
    process = run(save(re.sub(rb"(?s)....M001", b"\xff\xff\xff\x7fM001", bare)))
    assert "metadata is damaged" in process.stderr
    assert process.stdout.startswith("class 934 ")
