"""examples/pipeline: a producer process, a memfd ring, fences and two models."""

import subprocess

import numpy as np
import pytest
from support import LITERT_REF, Graph
from support.paths import BUILD_DIR


def dense(rng, inputs, outputs):
    g = Graph()
    weights = g.constant(rng.normal(size=(outputs, inputs)).astype("float32"))
    bias = g.constant(rng.normal(size=outputs).astype("float32"))
    g.output(g.op("FULLY_CONNECTED", g.input("float32", [1, inputs]), weights, bias))
    return g


def run_pipeline(folder, first, second, frames):
    paths = [folder / "first.tflite", folder / "second.tflite"]
    for path, graph in zip(paths, (first, second), strict=True):
        path.write_bytes(graph.build())
    command = [BUILD_DIR / "bin" / "pipeline", *paths]
    return subprocess.run(command, input=frames, capture_output=True, timeout=60, check=False)


@pytest.mark.parametrize("count", [0, 3, 50])
def test_every_frame_passes_through_both_models_in_order(rng, tmp_path, count):
    first, second = dense(rng, 100, 7), dense(rng, 7, 3)
    frames = rng.normal(size=(count, 1, 100)).astype("float32")
    result = run_pipeline(tmp_path, first, second, frames.tobytes())
    assert (result.returncode, result.stderr) == (0, b"")
    features = LITERT_REF.run_calls(first, [[frame] for frame in frames])
    expected = np.reshape(LITERT_REF.run_calls(second, features), (count, 3))
    actual = np.frombuffer(result.stdout, "float32").reshape(-1, 3)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_a_producer_that_fails_ends_the_pipeline(rng, tmp_path):
    result = run_pipeline(tmp_path, dense(rng, 100, 7), dense(rng, 7, 3), bytes(400 * 6 + 10))
    assert result.returncode == 1
    assert b"the input ends inside a frame" in result.stderr


def test_models_that_do_not_fit_together_are_refused(rng, tmp_path):
    result = run_pipeline(tmp_path, dense(rng, 4, 7), dense(rng, 6, 3), b"")
    assert result.returncode == 1
    assert b"gives float32[1,7], but the second takes float32[1,6]" in result.stderr
