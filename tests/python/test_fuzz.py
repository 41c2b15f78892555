"""The fuzzers' targets, in the ordinary build. tests/fuzz has the fuzzers themselves."""

import re
import runpy
import subprocess

import numpy as np
import pytest
from support.networks import RandomNetwork
from support.paths import BUILD_DIR, ROOT

SEEDS = runpy.run_path(ROOT / "tests" / "fuzz" / "seeds.py")


def replay(target, mutations, files):
    """Gives how many mutants gave a result, and how many an error."""
    command = [BUILD_DIR / "bin" / "twite_replay", target, str(mutations), *files]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    return [int(count) for count in re.findall(r"\d+", process.stdout)]


def write_network(folder):
    network = RandomNetwork(np.random.default_rng(1), "int8")
    x = network.graph.input("int8", [1, 6, 6, 8], network.quant())
    SEEDS["save"](folder, network.graph.output(network.head(network.bottleneck(x))).build())


@pytest.mark.parametrize(
    ("name", "write"),
    [("model", write_network), ("package", write_network), *SEEDS["WRITERS"].items()],
)
def test_findings_stay_fixed_and_mutants_get_past_the_first_checks(name, write, tmp_path):
    write(tmp_path)
    files = [*sorted(tmp_path.iterdir()), *sorted(ROOT.glob(f"tests/fuzz/findings/{name}/*"))]
    results, errors = replay(name, 300 // len(files) + 1, files)
    assert min(results, errors) > 10


@pytest.mark.slow
def test_twenty_thousand_mutants_of_real_models(shared):
    models = [p for p in sorted(shared.glob("models/**/*.tflite")) if p.stat().st_size < 350_000]
    results, errors = replay("model", -(-20_000 // len(models)), models)
    assert results + errors >= 20_000
    assert min(results, errors) > 2_000
