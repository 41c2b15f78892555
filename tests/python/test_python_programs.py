"""Whole programs: those that the shim moves to Twite, and the Dask example."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.paths import BUILD_DIR, ROOT
from support.small_models import DEMO_PATH

import twite

SHIMMED_PROGRAM = f"""
import site
site.addsitedir({str(ROOT / "python" / "shim")!r})
from ai_edge_litert import schema_py_generated
from ai_edge_litert.interpreter import Interpreter
print(Interpreter({str(DEMO_PATH)!r}).__module__)
import tflite_runtime.interpreter as tflite
print(tflite.load_delegate.__module__)
"""


def python(*arguments, **environment):
    environment = {**os.environ, "PYTHONPATH": str(BUILD_DIR / "python"), **environment}
    return subprocess.run(
        [sys.executable, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


@pytest.mark.parametrize(
    ("switch", "modules"),
    [("1", ["twite.interpreter", "twite.delegates"]), ("0", ["ai_edge_litert.interpreter"])],
)
def test_the_shim_replaces_only_the_interpreter_whether_or_not_litert_is_installed(switch, modules):
    assert python("-c", SHIMMED_PROGRAM, TWITE_SHIM=switch).stdout.split() == modules


def test_the_dask_example_counts_what_one_process_does():
    example = ROOT / "examples" / "dask" / "classify.py"
    process = python(example, "--tasks", "4")
    assert process.returncode == 0, process.stderr
    count_digits = runpy.run_path(str(example))["count_digits"]
    sample = (
        np.asarray(Image.open(DEMO_PATH.with_name("seven.png")).resize((8, 8)))[..., None] / 255
    )
    expected = sum(count_digits(seed, twite.load(DEMO_PATH), sample) for seed in range(4))
    assert json.loads(process.stdout) == expected.tolist()
    assert expected.argmax() == 7
