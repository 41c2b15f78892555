"""Recurrent and custom operators in firmware."""

import numpy as np
import pytest
from support import Graph
from support.recurrent import Lstm

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "int8"},
        {"kind": "int16"},
        {"kind": "int8", "coupled": True, "peepholes": True, "layer_norm": True, "projection": 6},
        {"hybrid": "int8", "layer_norm": True, "projection": 6},
    ],
    ids=str,
)
def test_lstm_streams_its_steps(simulate, least_ram, save, rng, options):
    model = save(Lstm(batch=1, steps=50, units=12, **options).graph(rng))
    least = least_ram(model, "cortex-m4", "--reuse-input")
    result = simulate(model, "cortex-m4", "--max-ram", least, "--reuse-input", "--runs", 2)
    assert result["model_ram_bytes"] < 50 * 3 * 12 * np.dtype("int16").itemsize


def test_circular_buffer_ends_a_run_without_failing(simulate, save):
    g = Graph()
    history = g.variable("int8", [1, 4, 1, 3], (0.5, 2))
    x = g.input("int8", [1, 1, 1, 3], (0.5, 2))
    g.custom("CIRCULAR_BUFFER", x, options={"cycles_max": 2}, outputs=[history])
    simulate(save(g.output(g.op("DEQUANTIZE", history, dtype="float32"))), "portable", "--runs", 5)


@pytest.mark.parametrize("core", ["cortex-m4", pytest.param("riscv32", marks=slow)])
@pytest.mark.parametrize(
    "name",
    [
        "tflm_audio_preprocessor_int8",
        "tflm_keyword_scrambled",
        pytest.param("mlonmcu_model_with_detection_postprocess", marks=slow),
    ],
)
def test_published_model(simulate, shared, name, core):
    simulate(shared / f"models/small/{name}.tflite", core, "--runs", 3)
