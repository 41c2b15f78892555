"""Help, exit codes, `inspect` and `bench`."""

import os
import re

import numpy as np
import pytest
from support import Graph, random_array
from support.paths import BUILD_DIR, ROOT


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


def test_inspect_gives_both_names_of_an_output_that_is_listed_twice(save, report, refused):
    g = Graph()
    x = g.input("float32", [1])
    y = g.op("NEG", x)
    g.output(y, y).signature("serve", {"x": x}, {"a": y, "b": y})
    assert [port["name"] for port in report("inspect", save(g))["outputs"]] == ["a", "b"]
    assert 'the model has "serve"' in refused("inspect", save(g), "--signature", "absent")


def test_inspect_describes_a_model_that_cannot_run(unknown_operators, report, twite_command):
    found = report("inspect", unknown_operators, "--nodes")
    assert (found["runs"], found["obstacle"]["code"]) == (False, "unsupported")
    assert [node["operator"] for node in found["nodes"]] == ["First", "Second"]
    text = twite_command("inspect", unknown_operators).stdout
    assert "scale 0.5, zero point -3 (-62.5 to 65)" in text


def test_bench(dense, report, twite_command, save):
    found = report("bench", dense, "--runs", 7, "--profile", "--threads", 2)
    latency = found["latency_seconds"]
    assert (found["runs"], found["threads"]) == (7, min(2, len(os.sched_getaffinity(0))))
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["max"]
    assert sum(step["multiply_accumulates"] for step in found["steps"]) == 32 * 16
    assert all(step["seconds"] > 0 for step in found["steps"])
    text = twite_command("bench", dense, save(np.ones((4, 32))), "--seconds", 0, "--profile").stdout
    assert "2.05 k multiply-accumulates" in text
    assert "FULLY_CONNECTED" in text


def test_bench_measures_throughput_with_tasks_in_flight(dense, report, twite_command, save):
    found = report("bench", dense, save(np.ones((4, 32))), "--runs", 7, "--in-flight", 3)
    assert found["in_flight"] == 3
    assert found["runs_per_second"] > 0
    text = twite_command("bench", dense, "--seconds", 0, "--in-flight", 2).stdout
    assert "with 2 tasks in flight" in text


def test_check_lists_every_obstacle_with_a_remedy(unknown_operators, report, twite_command):
    first, second = report("check", unknown_operators, exit_code=1)["obstacles"]
    assert ("First" in first["problem"], "Second" in second["problem"]) == (True, True)
    assert second["nodes"][0].startswith("node 1 ")
    assert twite_command("check", unknown_operators, exit_code=1).stdout.count("Remedy: ") == 2


def test_check_finds_a_shape_that_cannot_work(dense, report):
    (obstacle,) = report("check", dense, "--input-shape", "1,33", exit_code=1)["obstacles"]
    assert "node 0" in obstacle["nodes"][0]
    assert "--input-shape" in obstacle["remedy"]


def test_check_names_slow_layers(dense, report, monkeypatch):
    found = report("check", dense)
    assert found["runs"]
    assert bool(found["slow_steps"]) == (found["target"] == "scalar")
    monkeypatch.setenv("TWITE_ISA", "scalar")
    (slow,) = report("check", dense)["slow_steps"]
    assert (slow["multiply_accumulates"], "FULLY_CONNECTED" in slow["origin"]) == (32 * 16, True)


def test_inner_tensors_by_name_and_index(save, report, refused, twite_command, tmp_path):
    g = Graph()
    doubled = g.op("MUL", g.input("float32", [2]), np.float32(2))
    doubled.table.name = "model/embedding"
    g.output(g.op("ADD", doubled, np.float32(1)))
    run = ["run", save(g), save(np.array([3.0, 4.0]))]
    for name in ("model/embedding", doubled.index):
        outputs = report(*run, "--tensor", name)["outputs"]
        assert [output["values"] for output in outputs] == [[7, 9], [6, 8]]
    twite_command(*run, "--tensor", doubled.index, "--save", tmp_path)
    assert np.load(tmp_path / "model_embedding.npy").tolist() == [6, 8]
    assert "--nodes" in refused(*run, "--tensor", "embedding")
    assert "no tensor 99" in refused(*run, "--tensor", 99)


def test_kernels_from_a_shared_library(save, report, refused, tmp_path):
    g = Graph()
    model = save(g.output(g.custom("Sinh", g.input("float32", [2]), shape=[2])))
    kernels = ["--kernels", BUILD_DIR / "tests/custom_operator/libsinh.so"]
    assert not report("check", model, exit_code=1)["runs"]
    assert report("check", model, *kernels)["runs"]
    (output,) = report("run", model, save(np.array([1.0, -2.0])), *kernels)["outputs"]
    assert output["values"] == pytest.approx(np.sinh([1, -2]))
    assert "absent.so" in refused("check", model, "--kernels", tmp_path / "absent.so", exit_code=3)
