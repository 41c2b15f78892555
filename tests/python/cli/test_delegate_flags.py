"""Vendors' delegates on the command line, and Edge TPU packages."""

import flatbuffers
import numpy as np
import pytest
from support import Graph
from support.paths import delegate_path

MOBILENET = "models/mobilenet_v1_025_128_uint8_edgetpu.tflite"
LSTM = "models/mnist_lstm_uint8_edgetpu.tflite"


@pytest.fixture
def chain(save):
    g = Graph()
    x = g.input("float32", [2])
    negated = g.op("NEG", g.op("ADD", x, x, shape=[2]), shape=[2])
    return save(g.output(g.op("MUL", negated, x, shape=[2])))


@pytest.mark.parametrize(("name", "nodes"), [("arithmetic", [[0], [2]]), ("stable", [[1]])])
def test_a_plugin_runs_its_part(name, nodes, chain, save, report, twite_command):
    flags = ["--delegate", delegate_path(name)]
    pieces = report("check", chain, *flags)["delegate"]["pieces"]
    assert [piece["nodes"] for piece in pieces] == nodes
    assert f"takes {len(nodes)} of 3 nodes" in twite_command("check", chain, *flags).stdout
    x = save(np.float32([3, 4]))
    twite_command("run", chain, x, *flags, "--save", x.parent / "out")
    (result,) = (x.parent / "out").iterdir()
    assert np.load(result).tolist() == [-18, -32]


def test_the_layers_around_a_delegate_stay_tuned_and_fused(rng, save, report):
    def block(x):
        padded = g.op("PAD", x, np.int32([[0, 0], [1, 1], [1, 1], [0, 0]]))
        weights = rng.random([8, 3, 3, 8], np.float32)
        options = {"padding": "VALID", "stride_w": 1, "stride_h": 1}
        return g.op("RELU6", g.op("CONV_2D", padded, weights, np.zeros(8, np.float32), **options))

    g = Graph()
    first = block(g.input("float32", [1, 6, 6, 8]))
    model = save(g.output(block(g.op("ADD", first, first))))
    flags = ["--profile", "--runs", 1, "--delegate", delegate_path("arithmetic")]
    steps = report("bench", model, *flags)["steps"]
    assert [step["tuned"] for step in steps] == [True] * 3
    assert steps[1]["kernel"] == "delegate Arithmetic"


def test_failures_name_their_cause(chain, refused, twite_command):
    plugin = ["--delegate", delegate_path("arithmetic")]
    assert "libabsent.so" in refused("check", chain, "--delegate", "libabsent.so", exit_code=3)
    assert "KEY=VALUE" in refused("check", chain, *plugin, "--delegate-option", "fail")
    assert "goes with --delegate" in refused("check", chain, "--delegate-option", "a=b")
    assert "unknown option a" in refused("check", chain, *plugin, "--delegate-option", "a=b")
    for stage in ["Prepare", "init", "prepare", "invoke"]:
        message = refused(
            "bench", chain, *plugin, "--delegate-option", f"fail={stage}", exit_code=6
        )
        assert f"told to fail in {stage}" in " ".join(message.split())
    idle = twite_command("check", chain, "--delegate", delegate_path("coral"))
    assert "takes no part of this model" in idle.stderr


@pytest.mark.parametrize("model", [MOBILENET, LSTM])
def test_an_edge_tpu_model_needs_its_delegate(model, shared, report):
    assert not report("check", shared / model, exit_code=1)["runs"]
    verdict = report("check", shared / model, "--delegate", delegate_path("coral"))
    (piece,) = verdict["delegate"]["pieces"]
    assert piece["kernel"] == "EdgeTpuDelegateForCustomOp"


def test_inspect_decodes_edge_tpu_packages(shared, report, twite_command):
    (package,) = report("inspect", shared / MOBILENET)["edgetpu"]
    assert package["problems"] == []
    by_type = {executable["type"]: executable for executable in package["executables"]}
    main, caching = by_type["execution-only"], by_type["parameter-caching"]
    assert main["caching_token"] == caching["caching_token"] != f"0x{0:016x}"
    assert main["batch_size"] == 1
    assert [layer["shape"] for layer in main["inputs"]] == [[128, 128, 3]]
    assert [layer["shape"] for layer in main["outputs"]] == [[1, 1, 1001]]
    assert main["caching_token"] in twite_command("inspect", shared / MOBILENET).stdout

    (package,) = report("inspect", shared / LSTM)["edgetpu"]
    assert package["problems"] == []
    (main,) = [executable for executable in package["executables"] if executable["inputs"]]
    assert [layer["dtype"] for layer in main["inputs"]] == ["uint8", "int8", "int16"]
    assert sorted(layer.get("updates_input", -1) for layer in main["outputs"]) == [-1, 1, 2]


def table(build):
    builder = flatbuffers.Builder()
    builder.Finish(build(builder))
    return bytes(builder.Output())


def package(executables, runtime=14):
    """From a (type, batch size, token) for each executable."""

    def executable(kind, batch, token):
        def build(b):
            b.StartObject(17)
            b.PrependInt32Slot(3, batch, 0)
            b.PrependInt16Slot(13, kind, 0)
            b.PrependUint64Slot(14, token, 0)
            return b.EndObject()

        return table(build)

    def listing(b):
        strings = [b.CreateString(executable(*fields)) for fields in executables]
        b.StartVector(4, len(strings), 4)
        for string in reversed(strings):
            b.PrependUOffsetTRelative(string)
        vector = b.EndVector()
        b.StartObject(1)
        b.PrependUOffsetTRelativeSlot(0, vector, 0)
        return b.EndObject()

    def root(b):
        inner = b.CreateByteVector(table(listing))
        b.StartObject(8)
        b.PrependInt32Slot(0, runtime, 0)
        b.PrependUOffsetTRelativeSlot(1, inner, 0)
        return b.EndObject()

    return table(root)


@pytest.fixture
def compiled(save):
    def build(content, **more):
        g = Graph()
        x = g.input("uint8", [1])
        options = {"1": 0, "4": content, **more}
        return save(g.output(g.custom("edgetpu-custom-op", x, options=options, shape=[1])))

    return build


@pytest.mark.parametrize(
    ("content", "more", "problem"),
    [
        (package([(0, 1, 0)]), {}, "takes 0 inputs and gives 0 outputs, but the node has 1 and 1"),
        (package([(0, 1, 0)], runtime=15), {}, "version 15 of the runtime"),
        (package([(0, 1, 0)]), {"7": ["another"]}, "1 more packages"),
        (package([(0, 0, 0)]), {}, "batch size of 0"),
        (package([(0, 1, 5), (2, 1, 5)]), {}, "not a parameter-caching pair"),
        (package([(1, 1, 0), (2, 1, 0)]), {}, "has no token"),
        (package([(0, 1, 5), (1, 1, 5), (1, 1, 5)]), {}, "two executables are parameter-caching"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_inspect_says_what_the_driver_would_refuse(content, more, problem, compiled, report):
    (found,) = report("inspect", compiled(content, **more))["edgetpu"]
    assert any(problem in text for text in found["problems"])


def test_inspect_refuses_a_damaged_package(compiled, refused):
    whole = package([(0, 1, 0)])
    for content in [b"", whole[: len(whole) // 2], package([]), package([(9, 1, 0)])]:
        assert "node 0 (edgetpu-custom-op" in refused("inspect", compiled(content), exit_code=4)
