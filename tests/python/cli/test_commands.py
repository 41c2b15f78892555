"""Help, exit codes, `inspect` and `bench`."""

import re

import numpy as np
import pytest
from support import Graph, random_array
from support.paths import ROOT


@pytest.fixture
def dense(save, rng):
    g = Graph()
    x = g.input("float32", [1, 32], name="x", shape_signature=[-1, 32])
    y = g.op("FULLY_CONNECTED", x, random_array(rng, "float32", [16, 32]), None)
    g.output(y).signature("serve", {"features": x}, {"logits": y})
    return save(g)


@pytest.fixture
def unknown_operators(save):
    g = Graph()
    x = g.input("int8", [1, 4], (0.5, -3), name="x")
    return save(g.output(g.custom("Second", g.custom("First", x, shape=[1, 4]), shape=[1, 4])))


def test_the_manual_has_every_flag_of_its_commands(twite_command):
    manual = (ROOT / "docs/command-line.md").read_text()
    overview = twite_command("--help").stdout
    commands = re.findall(r"^## `twite (\w+)`", manual, re.MULTILINE)
    assert {"run", "bench", "inspect"} <= set(commands)
    for command in commands:
        assert f"\n  {command} " in overview
        text = twite_command(command, "--help").stdout
        assert max(map(len, text.splitlines())) <= 100
        for flag in re.findall(r"^  (--[\w-]+)", text, re.MULTILINE):
            assert f"`{flag}" in manual


def test_exit_codes(dense, unknown_operators, save, refused, report, tmp_path):
    assert "Commands:" in refused()
    assert "frobnicate" in refused("frobnicate")
    assert "from 1 to" in refused("run", dense, "--threads", 0)
    assert "missing.tflite" in refused("run", tmp_path / "missing.tflite", exit_code=3)
    damaged = save(dense.read_bytes()[:100])
    assert report("inspect", damaged, exit_code=4)["error"]["code"] == "invalid_model"
    message = refused("run", unknown_operators, "--zeros", exit_code=5)
    assert "First" in message
    assert "Second" in message


def test_inspect(dense, report, twite_command):
    found = report("inspect", dense, "--input-shape", "3,32", "--signature", "serve")
    assert [(port["name"], port["shape"]) for port in found["inputs"] + found["outputs"]] == [
        ("features", [3, 32]),
        ("logits", [3, 16]),
    ]
    assert found["operators"] == {"FULLY_CONNECTED": 1}
    assert found["multiply_accumulates"] == 3 * 32 * 16
    text = twite_command("inspect", dense).stdout
    assert "float32[1,32]  resizable as [?,32]" in text
    assert "serve  (features) -> (logits)" in text


def test_inspect_describes_a_model_that_cannot_run(unknown_operators, report, twite_command):
    found = report("inspect", unknown_operators, "--nodes")
    assert (found["runs"], found["obstacle"]["code"]) == (False, "unsupported")
    assert [node["operator"] for node in found["nodes"]] == ["First", "Second"]
    text = twite_command("inspect", unknown_operators).stdout
    assert "scale 0.5, zero point -3 (-62.5 to 65)" in text


def test_bench(dense, report, twite_command, save):
    found = report("bench", dense, "--runs", 7, "--profile", "--threads", 2)
    latency = found["latency_seconds"]
    assert (found["runs"], found["threads"]) == (7, 2)
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["max"]
    assert sum(step["multiply_accumulates"] for step in found["steps"]) == 32 * 16
    assert all(step["seconds"] > 0 for step in found["steps"])
    text = twite_command("bench", dense, save(np.ones((4, 32))), "--seconds", 0, "--profile").stdout
    assert "2.05 k multiply-accumulates" in text
    assert "FULLY_CONNECTED" in text
