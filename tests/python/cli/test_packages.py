"""`twite pack` and `twite unpack`, and packages as every interface sees them."""

import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from support import Graph, Twite, pack, random_array, unpack
from support.emulators import EMULATORS, Emulated
from support.paths import BUILD_DIR
from support.shared_models import model_names, read_model, sample_calls
from support.small_models import DEMO_PATH

import twite


@pytest.fixture
def packed(twite_command, save, tmp_path):
    """Packs a Graph, bytes or a path, and gives the package's path."""

    def run(model, *arguments):
        path = model if isinstance(model, Path) else save(model)
        output = tmp_path / f"{path.stem}.packed.tflite"
        twite_command("pack", path, "-o", output, *arguments)
        return output

    return run


def outcome(content, calls, threads=1):
    """The bytes of each result, or that there was an error."""
    try:
        results = Twite(num_threads=threads).run_calls(content, calls)
    except (ValueError, RuntimeError):
        return None
    return [
        [(y.shape, y.tolist() if y.dtype == object else y.tobytes()) for y in ys] for ys in results
    ]


def other_isa():
    return {"avx2": "scalar", "neon": "scalar", "neondot": "neon"}.get(
        twite.instruction_set(), "avx2"
    )


# These take seconds, with a batch on two instruction sets.
HEAVY = ["captcha_ocr_bilstm_dynrange", "litert_matmul_quant", "mobilevit_xxs_256_dynrange"]


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=[pytest.mark.slow] * (it in HEAVY)) for it in model_names()]
)
def test_public_models_give_the_same_bits_packed(name, save, packed, report, monkeypatch):
    content = read_model(name)
    source = save(content)
    if not report("inspect", source)["runs"]:
        pytest.skip("Twite does not run it")
    path = packed(source)
    package = path.read_bytes()
    calls = sample_calls(name, 2)  # The second sees the state that the first left.
    batched = all(x.ndim > 1 and len(x) == 1 for x in calls[0])
    batches = [[np.concatenate([x, y, x]) for x, y in zip(*calls, strict=True)]] if batched else []

    start = report("inspect", path)["package"]
    assert (start["target"], start["compiled"]) == (twite.instruction_set(), 0)
    for isa in (twite.instruction_set(), other_isa()):
        monkeypatch.setenv("TWITE_ISA", isa)
        assert outcome(package, calls) == outcome(content, calls)
        if batches:
            assert outcome(package, batches, threads=2) == outcome(content, batches)


@pytest.mark.parametrize(
    ("name", "one_vector_layers"),  # Those have a layout of their own.
    [("mobilenet_v2_224_uint8", 0), ("vww_mobilenet_fp32", 0), ("kws_ds_cnn_int8", 1)],
)
def test_a_batch_runs_on_the_executable(name, one_vector_layers, packed, report):
    shape = [3, *sample_calls(name, 1)[0][0].shape[1:]]
    flags = ["--input-shape", ",".join(map(str, shape))]
    start = report("inspect", packed(read_model(name)), *flags)["package"]
    assert start["precompiled"] > 0
    assert start["compiled"] == one_vector_layers


@pytest.mark.slow
@pytest.mark.parametrize("cpu", EMULATORS)
@pytest.mark.parametrize(
    "name",
    [
        "blazeface_short_128_fp16",
        "captcha_ocr_bilstm_dynrange",
        "dtln_lstm_int8",
        "kws_ds_cnn_small_int16x8",
        "litert_qwen_fc_blockwise_quantized",
        "mobilenet_v1_025_128_uint8",
        "vww_mobilenet_int8",
    ],
)
def test_cross_packed_executables_fit_their_cpu(cpu, name, packed):
    engine = Emulated(cpu)
    calls = sample_calls(name, 1)
    package = packed(read_model(name), "--for", engine.isa).read_bytes()
    # For a package, the runner fails unless all that it needs is in the executable.
    [actual], [expected] = (engine.run_calls(it, calls) for it in (package, read_model(name)))
    assert [y.tobytes() for y in actual] == [y.tobytes() for y in expected]


def test_inspect_says_how_a_package_started(packed, twite_command, monkeypatch):
    path = packed(DEMO_PATH, "--for", f"{twite.instruction_set()},neondot", "--for", "neon")

    def text():
        return " ".join(twite_command("inspect", path).stdout.split())

    assert f"Start from its executable for {twite.instruction_set()}" in text()
    assert re.search(r"Holds for digits_int8: source .*neon .*neondot ", text())
    monkeypatch.setenv("TWITE_ISA", "scalar")
    assert "compiled from its source, as it has no executable for scalar" in text()


def test_other_tools_see_the_interface_metadata_and_labels(save, packed):
    content = read_model("ssd_mobilenet_v1_300_uint8")
    path = packed(content)
    before, after = (litert.Interpreter(model_content=it) for it in (content, path.read_bytes()))
    for details in ("get_input_details", "get_output_details"):
        for old, new in zip(getattr(before, details)(), getattr(after, details)(), strict=True):
            for key in ("name", "dtype", "quantization"):
                assert old[key] == new[key]
    assert [op["op_name"] for op in after._get_ops_details()] == ["twite-package"]

    def metadata(model):
        return {it.name: bytes(model.buffers[it.buffer].data) for it in model.metadata}

    assert metadata(unpack(path.read_bytes())) == metadata(unpack(content))
    with zipfile.ZipFile(path) as new, zipfile.ZipFile(save(content)) as old:
        assert new.namelist() == old.namelist() != []
        assert all(new.read(name) == old.read(name) for name in old.namelist())


def test_signatures_are_kept_and_precompiled(packed, report):
    content = read_model("lyra_quantizer_fp32")
    path = packed(content)
    signatures = litert.Interpreter(model_content=content).get_signature_list()
    assert litert.Interpreter(str(path)).get_signature_list() == signatures
    for key in signatures:
        assert report("inspect", path, "--signature", key)["package"]["compiled"] == 0


def test_commands_treat_a_package_as_its_source(packed, twite_command, shared, tmp_path):
    source = shared / "models" / "ssd_mobilenet_v1_300_uint8.tflite"
    image = shared / "inputs" / "images" / "cat.png"
    answers = [twite_command("run", it, image).stdout for it in (source, packed(source))]
    assert answers[0] == answers[1]
    assert "cat" in answers[0]
    twite_command(
        "compile", packed(DEMO_PATH), "--target", "cortex-m4", "-o", tmp_path / "firmware"
    )


def test_a_package_that_a_tool_has_written_again_still_starts(packed, save, report):
    rewritten = pack(unpack(packed(DEMO_PATH).read_bytes()))
    assert report("inspect", save(rewritten))["package"]["compiled"] == 0
    image = [
        np.arange(64, dtype=np.int8).reshape(
            twite.Interpreter(DEMO_PATH).get_input_details()[0]["shape"]
        )
    ]
    assert outcome(rewritten, [image]) == outcome(DEMO_PATH.read_bytes(), [image]) is not None


def test_unpack_gives_each_original(twite_command, refused, save, tmp_path):
    other = save(read_model("micro_speech_int8"), "speech.tflite")
    both, again, out = (tmp_path / f"{name}.tflite" for name in ("both", "again", "out"))
    twite_command("pack", DEMO_PATH, other, "-o", both)
    twite_command("pack", both, "-o", again)
    assert again.read_bytes() == both.read_bytes()
    assert "--packed-model" in refused("unpack", both, "-o", out)
    for original in (DEMO_PATH, other):
        twite_command("unpack", both, "-o", out, "--packed-model", original.stem)
        assert out.read_bytes() == original.read_bytes()


def test_a_failure_writes_nothing(refused, save, tmp_path):
    source = save(DEMO_PATH.read_bytes(), "model.tflite")
    (tmp_path / "link.tflite").symlink_to(source)
    out = tmp_path / "out.tflite"
    g = Graph()
    unknown = save(g.output(g.custom("Unknown", g.input("float32", [2]))), "unknown.tflite")

    assert "overwrite" in refused("pack", source, "-o", source)
    assert "overwrite" in refused("pack", source, "-o", tmp_path / "link.tflite")
    assert "-o FILE" in refused("pack", source)
    assert "neondot" in refused("pack", source, "-o", out, "--for", "arm")
    assert "Unknown" in refused("pack", source, unknown, "-o", out, exit_code=5)
    assert "not a package" in " ".join(refused("unpack", source, "-o", out).split())
    assert source.read_bytes() == DEMO_PATH.read_bytes()
    assert not out.exists()


def test_eight_processes_share_one_copy_of_the_weights(packed, rng):
    width, layers = 2048, 4
    g = Graph()
    x = g.input("float32", [1, width])
    for _ in range(layers):
        weights = rng.random((width, width), np.float32) / width
        x = g.op("FULLY_CONNECTED", x, weights, None, shape=[1, width])
    path = packed(g.output(x))
    weight_bytes = layers * width * width * 4
    assert weight_bytes > 50e6

    command = [BUILD_DIR / "bin" / "twite_raw_runner", path, "1", "2"]
    processes = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(8)
    ]
    request = random_array(rng, "float32", [1, width]).tobytes()
    try:
        for process in processes:  # Each answers once, and then waits.
            process.stdin.write(request)
            process.stdin.flush()
            assert len(process.stdout.read(1024)) == 1024
        reports = [Path(f"/proc/{process.pid}/smaps_rollup").read_text() for process in processes]
    finally:
        for process in processes:
            process.communicate(request)
    total = sum(1024 * int(re.search(r"^Pss: +(\d+)", it, re.MULTILINE)[1]) for it in reports)
    print(f"{total / weight_bytes:.2f} copies")
    assert weight_bytes * 0.99 < total < weight_bytes * 1.3


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["blazeface_short_128_fp16", "dtln_lstm_int8", "ic_resnet8_fp32", "vww_mobilenet_int8"],
)
def test_a_cpu_that_lacks_a_target_packs_the_same_bytes(name, save, packed):
    source = save(read_model(name))
    native = packed(source, "--for", "zen5,avx512,avxvnni")
    emulated = source.with_suffix(".emulated")
    command = ["qemu-x86_64", "-cpu", "Haswell", BUILD_DIR / "bin" / "twite", "pack", source]
    subprocess.run([*command, "-o", emulated, "--for", "zen5,avx512,avxvnni"], check=True)
    assert emulated.read_bytes() == native.read_bytes()
