"""Every kind of model as firmware: control flow, state, the kit, and the public models."""

import re
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest
from support import Graph, peer_faults
from support.control_flow import accumulate, add_if, add_loop, function, initialize
from support.paths import BUILD_DIR, ROOT
from support.shared_models import model_names

slow = pytest.mark.slow
KERNEL = Path(__file__).with_name("counting_kernel.cc")


def branches_in_a_loop():
    g = Graph()
    initialize(g, np.arange(4, dtype="float32"))
    x = g.input("float32", [4])
    _, total = accumulate(g, x)
    largest = g.op("REDUCE_MAX", x, [0], shape=[])
    trips = g.op("CAST", g.op("MUL", largest, np.float32(6), shape=[]), dtype="int32", shape=[])

    def body(s, i, y):
        early = s.op("LESS", i, np.int32(2), dtype="bool", shape=[])
        return add_if(
            s, early, [y], lambda b, a: [b.op("NEG", a)], lambda b, a: [b.op("ADD", a, a)]
        )

    return g.output(*add_loop(g, trips, [total], body))


@pytest.mark.parametrize("flags", [[], ["--reuse-input"], ["--region", "static=1K"]])
def test_control_flow_and_variables(simulate, save, tmp_path, flags):
    model = save(branches_in_a_loop())
    simulate(model, "cortex-m4", "--runs", 12, "--keep", tmp_path / "build", *flags)
    source = (tmp_path / "build" / "model.cpp").read_text()
    assert "for (;;) {" in source
    assert "} else {" in source


def test_a_bounded_output_has_its_extent(simulate, save, tmp_path):
    g = Graph()
    positive = g.op("GREATER", g.input("float32", [9]), np.float32(0), dtype="bool", shape=[9])
    g.op("WHERE", positive, outputs=[y := g.tensor("int64", [9, 1], name="y")])
    g.output(y)
    x = save(np.float32([1, -1, -1, 1, 1, -1, -1, -1, -1]))
    simulate(save(g), "cortex-m0", x, "--self-test", "--save", tmp_path)
    assert np.load(tmp_path / "y_extent.npy") == 3
    assert np.load(tmp_path / "y.npy")[:3, 0].tolist() == [0, 3, 4]


@pytest.fixture(scope="module")
def kernel_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("kernel") / "counting.so"
    subprocess.run(
        ["g++", "-shared", "-fPIC", f"-I{ROOT}/include", KERNEL, "-o", library], check=True
    )
    return library


def counting_model():
    g = Graph()
    x = g.input("float32", [5])
    function(g, [x], lambda s, a: [s.op("NEG", s.op("ADD", a, a))])
    return g.output(g.custom("Counting", x, np.float32([7]), options={"gain": 3.0}, shape=[5]))


@pytest.mark.parametrize("core", ["cortex-m0", "cortex-m55", "portable"])
def test_a_kernel_written_with_the_kit(simulate, save, kernel_library, core):
    flags = ["--kernels", kernel_library, "--kernel-source", KERNEL, "--runs", 3]
    simulate(save(counting_model()), core, *flags)


def test_a_kernel_gets_its_external_context(twite_command, save, kernel_library, tmp_path):
    model = save(counting_model(), "net.tflite")
    twite_command(
        "compile", model, "--kernels", kernel_library, "--target", "portable", "-o", tmp_path
    )
    (tmp_path / "main.cpp").write_text("""
    #include "net.h"
    int main() {
      static net_instance net;
      static net_scratch scratch;
      float extra_gain = 10;
      if (net_init_with_context(&net, &scratch, &extra_gain) != 0) return 1;
      static_cast<float*>(net_input(&net, 0))[0] = 1;
      if (net_invoke(&net) != 0) return 2;
      net_free(&net);
      return static_cast<float*>(net_output(&net, 0))[0] != -2 * (13 + 7);
    }""")
    command = ["g++", "-I.", "main.cpp", "net.cpp", KERNEL, "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "main"], check=True)


def test_the_simulator_asks_for_a_kernels_source(refused, save, kernel_library):
    command = ["sim", save(counting_model()), "--kernels", kernel_library, "--target", "portable"]
    assert "--kernel-source" in refused(*command)


@pytest.mark.parametrize("build", peer_faults.MODELS, ids=lambda build: build.__name__)
@pytest.mark.parametrize(
    "core", ["cortex-m4", *(pytest.param(c, marks=slow) for c in ("cortex-m55", "riscv32"))]
)
def test_the_peers_faults(simulate, save, rng, build, core):
    """The simulator also checks exact RAM, kept inputs, state over runs, and a reset."""
    simulate(save(build(rng)), core, "--runs", 2)


def test_a_new_batch_size(simulate, save, rng):
    model = save(peer_faults.reshape_with_a_batch_of_one(rng))
    simulate(model, "portable", "--input-shape", "2,4,4,3")


def test_hybrid_weights_stay_int8(report, save, rng, tmp_path):
    hybrid, floats = (
        report("compile", save(graph), "--target", "cortex-m4", "-o", tmp_path)["constant_bytes"]
        for graph in (peer_faults.hybrid(rng), peer_faults.hybrid(rng, as_float=True))
    )
    assert hybrid < floats / 3


def test_check_says_what_stands_in_the_way(report, save):
    g = Graph()
    model = save(g.output(g.op("TILE", g.input("float32", [2]), g.input("int32", [1]), shape=[2])))
    [obstacle] = report("check", model, "--target", "cortex-m4", exit_code=1)["obstacles"]
    assert "TILE" in obstacle["problem"]
    assert "bound on every shape" in obstacle["remedy"]

    model = save(branches_in_a_loop())
    assert report("check", model, "--target", "riscv32")["target"] == "riscv32"
    verdict = report("check", model, "--target", "riscv32", "--max-ram", 99, exit_code=1)
    assert "the least that would" in verdict["obstacles"][0]["problem"]


def test_yes_through_the_audio_front_end(simulate, shared, save, tmp_path):
    with wave.open(str(shared / "inputs" / "audio" / "yes_1000ms.wav")) as recording:
        audio = np.frombuffer(recording.readframes(16000), "int16")
    frames = np.stack([audio[start : start + 480] for start in range(0, 49 * 320, 320)])
    front_end = shared / "models" / "small" / "tflm_audio_preprocessor_int8.tflite"
    simulate(front_end, "cortex-m4", save(frames.tobytes()), "--stacked", "--save", tmp_path / "a")
    [features] = map(np.load, (tmp_path / "a").iterdir())
    classifier = shared / "models" / "micro_speech_int8.tflite"
    simulate(classifier, "cortex-m4", save(features.tobytes()), "--save", tmp_path / "b")
    [scores] = map(np.load, (tmp_path / "b").iterdir())
    assert ["silence", "unknown", "yes", "no"][scores.argmax()] == "yes"


@pytest.mark.parametrize("flags", [[], ["--reuse-input"]])
def test_a_run_that_ends_early_keeps_its_outputs(simulate, shared, flags):
    model = shared / "models" / "small" / "tflm_keyword_scrambled_8bit.tflite"
    simulate(model, "portable", "--runs", 5, *flags)


NOT_SIMULATED_ON_NOISE = {
    "litert_simple_floor_mod": "integer inputs are zeros, and it divides by one of them",
}


@slow
@pytest.mark.parametrize("name", model_names())
def test_public_models_agree_with_the_host(shared, simulate, monkeypatch, name):
    if name in NOT_SIMULATED_ON_NOISE:
        pytest.skip(NOT_SIMULATED_ON_NOISE[name])
    [model] = shared.glob(f"models/**/{name}.tflite")
    command = [BUILD_DIR / "bin" / "twite", "check", model, "--target", "portable"]
    verdict = subprocess.run(command, capture_output=True, text=True, check=False)
    if verdict.returncode == 1:
        assert re.search("string|not implemented|compiled for|bound on", verdict.stdout)
        pytest.skip("it cannot be firmware")
    # See docs/firmware.md on hybrid layers.
    if name in ("mobilenet_v2_035_96_dynrange", "mobilevit_xxs_256_dynrange"):
        monkeypatch.setenv("TWITE_ISA", "scalar")
    # The captcha's unrolled loops take minutes to optimise.
    simulate(model, "portable", "--cflags=-O0" if name.startswith("captcha") else "--cflags=-O1")
