"""Whole programs: those that the shim moves to Twite, and the Dask example."""

import json
import runpy

import numpy as np
import pytest
from PIL import Image
from support.paths import ROOT
from support.programs import run_python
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


@pytest.mark.parametrize(
    ("switch", "modules"),
    [("1", ["twite.interpreter", "twite.delegates"]), ("0", ["ai_edge_litert.interpreter"])],
)
def test_the_shim_replaces_only_the_interpreter_whether_or_not_litert_is_installed(switch, modules):
    process = run_python("-c", SHIMMED_PROGRAM, variables={"TWITE_SHIM": switch}, succeeds=None)
    assert process.stdout.split() == modules


def test_the_dask_example_counts_what_one_process_does():
    example = ROOT / "examples" / "dask" / "classify.py"
    process = run_python(example, "--tasks", "4")
    count_digits = runpy.run_path(str(example))["count_digits"]
    sample = (
        np.asarray(Image.open(DEMO_PATH.with_name("seven.png")).resize((8, 8)))[..., None] / 255
    )
    expected = sum(count_digits(seed, twite.load(DEMO_PATH), sample) for seed in range(4))
    assert json.loads(process.stdout) == expected.tolist()
    assert expected.argmax() == 7
