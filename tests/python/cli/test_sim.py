"""Generated firmware, built and run: under QEMU, or on this machine for the target `portable`."""

import csv
import os

import numpy as np
import pytest
from support.networks import RandomNetwork

TARGETS = ["cortex-m0", "cortex-m4", "cortex-m7", "cortex-m33", "cortex-m55", "riscv32"]
slow = pytest.mark.slow


def tall_network(rng, dtype="int8", layers=6):
    """Has enough rows for streaming to pay, and residual connections across its chains."""
    net = RandomNetwork(rng, dtype)
    shape = [1, int(rng.integers(24, 64)), int(rng.integers(3, 10)), net.pick([1, 3, 8])]
    x = net.graph.input(dtype, shape, net.quant())
    for _ in range(layers):
        choices = [net.conv, net.depthwise, net.pointwise, net.bottleneck, net.pool, net.requantize]
        x = net.pick(choices)(x)
    return net.graph.output(x)


@pytest.mark.parametrize("core", TARGETS)
def test_each_target_agrees_with_the_host(simulate, save, rng, core):
    result = simulate(save(tall_network(rng, layers=3)), core, "--self-test", "--runs", 2)
    layers = result["layers"]
    assert sum(layer["instructions"] for layer in layers) == pytest.approx(
        result["instructions"], rel=0.02
    )
    assert result["ram_bytes"] == result["model_ram_bytes"] + result["stack_bytes"]
    assert max(layer["ram_bytes"] for layer in layers) <= result["model_ram_bytes"]
    assert result["flash_bytes"] > sum(layer["flash_bytes"] for layer in layers)


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(n, marks=slow) for n in range(6, 60))])
def test_the_smallest_plan_agrees_with_the_host(simulate, least_ram, save, rng, seed):
    model = save(tall_network(rng, ["int8", "uint8", "float32"][seed % 3]))
    flags = ["--reuse-input"] * (seed % 2)
    least = least_ram(model, "portable", *flags)
    result = simulate(model, "portable", "--max-ram", least, "--cflags=-O0", *flags)
    assert result["model_ram_bytes"] < least
    assert seed >= 6 or any(layer["streamed"] for layer in result["layers"])


@pytest.mark.parametrize("core", ["cortex-m4", "cortex-m55"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=slow) for n in range(1, 20))])
def test_tuned_kernels_stream_their_rows(simulate, least_ram, save, rng, core, seed):
    model = save(tall_network(rng))
    least = least_ram(model, core, "--reuse-input")
    assert simulate(model, core, "--max-ram", least, "--reuse-input")["ram_bytes"] <= least


@pytest.mark.parametrize(
    ("core", "flags"),
    [
        ("cortex-m4", ["--cflags=-Os -funsigned-char -mfloat-abi=softfp -Wpedantic -Wshadow"]),
        ("cortex-m55", ["--compiler", "gcc"]),
    ],
)
def test_other_compilers_and_flags(simulate, save, rng, core, flags):
    simulate(save(tall_network(rng)), core, *flags)


def test_outputs_are_saved_for_each_input(simulate, save, echo, tmp_path):
    values = np.arange(12, dtype="int8")
    simulate(echo("int8", [4]), "portable", save(values.tobytes()), "--stacked", "--save", tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), values.reshape(3, 4))


def test_a_wrong_result_is_reported(report, save):
    """The compiler is told to turn the model's one copy into something else."""
    net = RandomNetwork(np.random.default_rng(0), "int8")
    model = save(net.graph.output(net.graph.input("int8", [64])))
    header = save(b"#include <string.h>\n#define memcpy(to, from, n) memset(to, 0, n + 99)\n")
    flags = f"--cflags=-w -include {header}"
    result = report("sim", model, "--target", "portable", flags, exit_code=1)
    assert not result["matches_host"]
    assert not result["guards_intact"]


def test_a_missing_tool_is_named_with_its_package(twite_command, echo, tmp_path):
    environment = os.environ | {"PATH": str(tmp_path)}
    arguments = ["sim", echo("int8", [4]), "--target", "riscv32"]
    message = twite_command(*arguments, exit_code=5, env=environment).stderr
    assert "gcc-riscv64-unknown-elf" in message
    assert "qemu-system-misc" in message


def test_a_timeout_ends_the_build(refused, echo):
    arguments = ["sim", echo("int8", [4]), "--target", "cortex-m4", "--timeout", 0.001]
    assert "--timeout" in refused(*arguments, exit_code=130)


@slow
@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m4", "cortex-m55", "riscv32"])
def test_baseline_models_equal_tflite_micro(simulate, shared, core):
    with (shared / "baselines" / "mcu.tsv").open() as file:
        rows = {row["model"]: row for row in csv.DictReader(file, delimiter="\t")}
    for name, row in rows.items():
        result = simulate(shared / "models" / f"{name}.tflite", core)
        assert result["output_fnv1a"] == row["output_fnv1a"], name


def test_visual_wake_words_in_36000_bytes(simulate, shared):
    model = shared / "models" / "vww_mobilenet_int8.tflite"
    assert simulate(model, "cortex-m4", "--reuse-input", "--max-ram", 36000)["ram_bytes"] <= 36000


def test_visual_wake_words_over_two_regions(simulate, shared):
    model = shared / "models" / "vww_mobilenet_int8.tflite"
    result = simulate(model, "cortex-m4", "--region", "fast=20000", "--region", "slow=30000")
    assert 30000 < result["model_ram_bytes"] <= 50016
