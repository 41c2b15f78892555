"""`compare` on pairs of models with one fault planted in each."""

import numpy as np
import pytest
from support import Graph

SIZE = 64
FINE = (1 / 127, 0)


@pytest.fixture
def sample(save, rng):
    return save(rng.uniform(-1, 1, (1, SIZE)).astype("float32"))


def scaled(g, x, factors, quant=None, name=None):
    """A dense layer that multiplies each element by its factor."""
    weights = np.diag(np.broadcast_to(factors, SIZE)).astype("float32")
    if x.dtype == "int8":
        scale = float(np.abs(weights).max()) / 127
        weights = g.constant(np.round(weights / scale).astype("int8"), (scale, 0))
    y = g.tensor(x.dtype, [1, SIZE], quant if x.dtype == "int8" else None, name=name)
    g.op("FULLY_CONNECTED", x, weights, None, outputs=[y])
    return y


def start(dtype):
    g = Graph()
    return g, g.input(dtype, [1, SIZE], FINE if dtype == "int8" else None, name=f"{dtype} input")


@pytest.fixture
def chains(save):
    """Three layers in float and in int8, with no name in common."""

    def build(dtype, middle_quant):
        g, x = start(dtype)
        for i, quant in enumerate([FINE, middle_quant, FINE]):
            x = scaled(g, x, -1, quant, f"{dtype} {i};fused;names")
        return save(g.output(x))

    return lambda middle_quant: [build(dtype, middle_quant) for dtype in ("float32", "int8")]


def test_a_sound_quantisation_passes(chains, sample, report):
    found = report("compare", *chains(FINE), sample)
    assert [layer["reference"]["node"] for layer in found["layers"]] == [None, 0, 1, 2]
    assert (found["first_divergence"], found["saturated"], found["mixed_ranges"]) == (None, [], [])
    x = np.load(sample).astype(float)
    error = np.linalg.norm(np.round(x * 127) / 127 - x) / np.linalg.norm(x)
    assert found["outputs"][0]["error"] == pytest.approx(error, rel=1e-3)
    strict = report("compare", *chains(FINE), sample, "--tolerance", error / 2, exit_code=1)
    assert strict["first_divergence"]["operator"] == "input"


def test_a_narrow_range_is_named_as_saturation(chains, sample, report, twite_command):
    models = chains((0.25 / 127, 0))
    found = report("compare", *models, sample, exit_code=1)
    assert (found["first_divergence"]["node"], found["first_divergence"]["cause"]) == (
        1,
        "clipping",
    )
    (saturated,) = found["saturated"]
    assert saturated["node"] == 1
    assert saturated["clipped"] == pytest.approx((abs(np.load(sample)) > 0.253).mean(), abs=0.02)
    text = twite_command("compare", *models, sample, exit_code=1).stdout
    assert 'The first layer to diverge\n  node 1 (FULLY_CONNECTED "int8 1")' in text


def test_a_wide_range_is_named_as_coarse(chains, sample, report):
    first = report("compare", *chains((0.5, 0)), sample, exit_code=1)["first_divergence"]
    assert (first["node"], first["cause"]) == (1, "coarse_steps")


def test_weights_that_share_one_scale_are_blamed(save, report):
    factors = np.append(1000, np.ones(SIZE - 1))
    graphs = [start(dtype) for dtype in ("float32", "int8")]
    models = [save(g.output(scaled(g, x, factors, FINE))) for g, x in graphs]
    sample = save(np.append(0, np.linspace(-1, 1, SIZE - 1)))
    first = report("compare", *models, sample, exit_code=1)["first_divergence"]
    assert (first["node"], first["cause"]) == (0, "layer")
    assert "per channel" in first["explanation"]


def test_joining_boxes_and_scores_is_flagged(save, sample, report):
    def build(dtype):
        g, x = start(dtype)
        wide = (640 / 127, 0)
        boxes, scores = scaled(g, x, 640, wide, "boxes"), scaled(g, x, 1, FINE, "scores")
        if dtype == "int8":
            scores = g.op("QUANTIZE", scores, quant=wide)
        return save(g.output(g.op("CONCATENATION", boxes, scores, axis=1)))

    found = report("compare", build("float32"), build("int8"), sample, exit_code=1)
    (mixed,) = found["mixed_ranges"]
    assert [mixed[part]["reference"]["name"] for part in ("narrow", "wide")] == ["scores", "boxes"]
    assert mixed["steps"] < 1


def test_reordered_branches_and_added_conversions_still_match(save, sample, report):
    g, x = start("float32")
    reference = save(g.output(scaled(g, x, 1, name="plus"), scaled(g, x, -1, name="minus")))
    g, x = start("float32")
    x = g.op("QUANTIZE", x, dtype="int8", quant=FINE)
    g.output(*[g.op("DEQUANTIZE", scaled(g, x, sign, FINE), dtype="float32") for sign in (-1, 1)])
    found = report("compare", reference, save(g), sample)
    names = [layer["reference"]["name"] for layer in found["layers"]]
    assert names == ["float32 input", "float32 input", "minus", "minus", "plus", "plus"]
    assert [output["error"] < 0.01 for output in found["outputs"]] == [True, True]


def test_the_match_resumes_after_a_layer_that_only_one_model_has(save, sample, report):
    g, x = start("float32")
    reference = save(g.output(scaled(g, g.op("RELU", scaled(g, g.op("ABS", x), 2)), 3)))
    g, x = start("float32")
    candidate = save(g.output(scaled(g, scaled(g, g.op("ABS", x), 2), 3, name="renamed")))
    layers = report("compare", reference, candidate, sample)["layers"]
    assert [layer["reference"]["node"] for layer in layers] == [None, 0, 1, 3]


def test_one_model_on_two_instruction_sets(chains, sample, report, twite_command, refused):
    model = chains(FINE)[1]
    best = report("check", model)["target"]
    arguments = ["compare", model, model, sample, "--isa", f"scalar,{best}"]
    assert twite_command(*arguments).stdout.startswith(
        f"A  {model} on scalar\nB  {model} on {best}"
    )
    assert [layer["error"] for layer in report(*arguments)["layers"]] == [0] * 4
    assert "two names" in refused(*arguments[:-1], "scalar")


def test_unrelated_models_are_refused(chains, sample, echo, save, refused):
    model = chains(FINE)[0]
    assert "does not fit B's" in refused("compare", model, echo("float32", [1, 3]), sample)
    g, x = start("float32")
    total = save(g.output(g.op("SUM", x, 1)))
    assert "no numeric output of the same shape" in refused("compare", model, total, sample)
