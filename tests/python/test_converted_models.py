"""Models from the real converters. The scripts that make them are in tests/converters/."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from numpy.linalg import norm
from support import LITERT, LITERT_BUILTIN, LITERT_REF, TFLM, Twite, assert_agrees, unpack
from support.paths import BUILD_DIR, ROOT
from support.tensors import TYPE_NAMES

pytestmark = pytest.mark.slow

CACHE = Path(os.environ.get("TWITE_CONVERTED_DIR", BUILD_DIR / "converted"))
FROM_BOTH = ["resnet", "efficientnet", "bert", "gru"]
NETWORKS = [
    *(f"tensorflow/{name}" for name in [*FROM_BOTH, "unrolled_gru", "branch"]),
    *(f"torch/{name}" for name in FROM_BOTH),
]
# The converter cannot calibrate a WHILE loop.
INT8_NETWORKS = [network for network in NETWORKS if network != "tensorflow/gru"]


def converted(framework):
    """The folder that the framework's script wrote. It runs once for each version of it."""
    script = ROOT / "tests" / "converters" / f"from_{framework}.py"
    folder = CACHE / f"{framework}-{hashlib.sha256(script.read_bytes()).hexdigest()[:16]}"
    if not folder.is_dir():
        variable = f"TWITE_{framework.upper()}_PYTHON"
        if variable not in os.environ:
            pytest.skip(f"{variable} does not name a Python with the converter")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch) / "models"
            unfinished.mkdir()
            subprocess.run([os.environ[variable], script, unfinished], check=True)
            unfinished.rename(folder)
    return folder


def model(network, mode):
    framework, name = network.split("/")
    return (converted(framework) / f"{name}_{mode}.tflite").read_bytes()


def calls(content, rng, count=16):
    """Inputs like those that the scripts calibrate with."""
    main = unpack(content).subgraphs[0]
    ports = [(TYPE_NAMES[main.tensors[i].type], main.tensors[i].shape) for i in main.inputs]
    return [
        [
            rng.uniform(0, 1 if dtype == "float32" else 100, shape).astype(dtype)
            for dtype, shape in ports
        ]
        for _ in range(count)
    ]


@pytest.mark.parametrize("network", NETWORKS)
def test_float(network, rng, isa):
    content = model(network, "float")
    assert_agrees(content, LITERT, calls=calls(content, rng), engine=Twite(2))


def results(engine, network, mode):
    """A row of all outputs for each call."""
    content = model(network, mode)
    outputs = engine.run_calls(content, calls(content, np.random.default_rng(0)))
    return np.array([np.concatenate([y.ravel() for y in call]) for call in outputs])


@pytest.mark.parametrize("network", NETWORKS)
def test_dynamic_range_is_as_near_to_float_as_in_litert(network, isa):
    exact = results(LITERT, network, "float")
    ours, theirs = (
        norm(results(e, network, "dynamic") - exact) for e in (Twite(2), LITERT_BUILTIN)
    )
    # Where both quantise alike, float rounding moves a few codes either way.
    assert ours <= 1.02 * theirs < norm(exact - exact.mean(axis=0)) / 5


@pytest.mark.parametrize("network", INT8_NETWORKS)
def test_int8_is_nearer_to_litert_than_that_is_to_float(network, isa):
    # LiteRT rounds a few operators in its own way, and a step's difference grows through a network.
    exact, theirs = results(LITERT, network, "float"), results(LITERT_REF, network, "int8")
    difference = norm(results(Twite(2), network, "int8") - theirs)
    assert difference < norm(theirs - exact) < norm(exact - exact.mean(axis=0)) / 2


@pytest.mark.parametrize("network", [network for network in INT8_NETWORKS if "bert" not in network])
def test_int8_equals_tflite_micro(network, rng, isa):
    # It lacks GELU.
    content = model(network, "int8")
    assert_agrees(content, TFLM, calls=calls(content, rng, 3), engine=Twite(2))
