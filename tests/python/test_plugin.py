"""Twite as a delegate, inside the stock LiteRT wheel."""

import re

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from support import (
    LITERT_BUILTIN,
    TWITE,
    Engine,
    Graph,
    assert_agrees,
    assert_outputs_agree,
    pack,
    random_array,
    unpack,
)
from support.engines import caller
from support.paths import BUILD_DIR, SHARED
from support.shared_models import model_names, read_model
from support.small_models import accumulator, doubler
from test_shared_models import REFUSED, calls_for

PLUGIN = str(BUILD_DIR / "lib" / "libtwite_delegate.so")

# Small files that take long.
HEAVY = ["litert_matmul_quant", "style_transfer_384_int8"]
ALLOWANCES = {
    "captcha_ocr_bilstm_dynrange": {
        "tolerance": 1e-2,
        "because": "the host runs the hybrid layers in its loops, and quantises their inputs",
    },
}


def hosted(content, **options):
    plugin = litert.load_delegate(PLUGIN, {"verbose": True, **options})
    return litert.Interpreter(model_content=content, experimental_delegates=[plugin])


class Guest(Engine):
    name = "Twite in LiteRT"

    def load(self, content):
        return caller(hosted(content))


GUEST = Guest()


def left_to_the_host(capfd):
    report = capfd.readouterr().err
    assert "twite: took" in report
    return re.findall(r"twite: left (.*)", report)


def loadable(name):
    """Old converters left a filter's quantised axis on its 1-D bias, which LiteRT refuses."""
    model = unpack(read_model(name))
    biases = [t for t in model.subgraphs[0].tensors if t.shape is not None and len(t.shape) == 1]
    wrong = [t.quantization for t in biases if t.quantization and t.quantization.quantizedDimension]
    for quantization in wrong:
        quantization.quantizedDimension = 0
    return pack(model) if wrong else read_model(name)


def public_models():
    for name in sorted(set(model_names()) - set(REFUSED)):
        large = next(SHARED.glob(f"models/**/{name}.tflite")).stat().st_size > 400_000
        yield pytest.param(name, marks=[pytest.mark.slow] if large or name in HEAVY else [])


@pytest.mark.parametrize("name", list(public_models()))
def test_gives_the_outputs_of_twite(name, capfd):
    content, calls = loadable(name), calls_for(name)
    actual = GUEST.run_calls(content, calls)
    left = left_to_the_host(capfd)
    assert [why for why in left if not re.search("a resource|a subgraph|a loop", why)] == []
    for ours, expected in zip(actual, TWITE.run_calls(content, calls), strict=True):
        if not left:
            for output, wanted in zip(ours, expected, strict=True):
                np.testing.assert_array_equal(output, wanted, strict=True)
        else:
            assert_outputs_agree(ours, expected, **ALLOWANCES.get(name, {}))


def test_follows_resizes_and_shapes_that_depend_on_the_data(capfd):
    g = Graph()
    x = g.input("float32", [2])
    g.output(g.op("WHERE", g.op("RELU", x), dtype="int64"), g.op("NEG", x))
    calls = [[np.float32(values)] for values in ([1, -1], [1, 1], [[0, 2, 3], [-1, 1, 1]], [0, 1])]
    assert_agrees(g, LITERT_BUILTIN, calls=calls, engine=GUEST)
    assert left_to_the_host(capfd) == []


def test_takes_and_gives_strings(capfd):
    g = Graph()
    g.output(g.op("GATHER", g.input("string", [3]), np.int32([2, 0])))
    calls = [[np.array(words)] for words in ([b"a", b"", b"ccc"], [b"1", b"2", b"3", b"4"])]
    assert_agrees(g, LITERT_BUILTIN, calls=calls, engine=GUEST)
    assert left_to_the_host(capfd) == []


def test_the_host_reads_and_resets_variables(capfd):
    g = Graph()
    one, state = np.float32([[1]]), g.variable("float32", [1, 1])
    x = g.input("float32", [1, 1])
    g.output(g.op("RNN", x, one, one, np.float32([0]), state, fused_activation_function="NONE"))
    interpreter = hosted(g.build(), num_threads=2)
    call = caller(interpreter)
    assert [call([one])[0].item() for _ in range(3)] == [1, 2, 3]
    assert interpreter.get_tensor(state.index).item() == 3
    interpreter.reset_all_variables()
    assert call([one])[0].item() == 1
    assert left_to_the_host(capfd) == []


def test_leaves_a_node_whose_version_does_not_allow_its_options(capfd, rng):
    """The dense layer after it must still see its float16 weights as constants."""
    g = Graph()
    weights = g.op(
        "DEQUANTIZE", random_array(rng, "float16", [3, 2]), dtype="float32", op_version=3
    )
    x = g.op("NEG", g.input("float32", [1, 5]), shape=[1, 5])
    bounds = np.int32([0, 1]), np.int32([1, 2]), np.int32([1, 1])
    part = g.op("STRIDED_SLICE", x, *bounds, offset=True, op_version=1, shape=[1, 2])
    g.output(g.op("FULLY_CONNECTED", part, weights, None))
    assert_agrees(g, LITERT_BUILTIN, calls=2, engine=GUEST)
    [left] = left_to_the_host(capfd)
    assert re.match(r"node 2 \(STRIDED_SLICE\): .*version", left)


def test_leaves_a_node_that_does_not_lower_and_takes_the_rest(capfd):
    g = Graph()
    x = g.op("NEG", g.input("float32", [2]), shape=[2])
    g.output(g.op("ABS", g.op("ADD", x, np.float32([1, 2, 3]), shape=[2])))
    with pytest.raises(RuntimeError, match="failed to prepare"):  # The host's own words.
        hosted(g.build()).allocate_tensors()
    assert [left.split(":")[0] for left in left_to_the_host(capfd)] == ["node 1 (ADD)"]


def test_in_a_loop_takes_only_nodes_whose_shapes_are_fixed(capfd):
    g = Graph()
    condition, body = g.subgraph(), g.subgraph()
    i, _ = condition.input("int32", [1]), condition.input("float32", [1])
    condition.output(condition.op("LESS", i, np.int32([4]), dtype="bool", shape=[1]))
    i, total = body.input("int32", [1]), body.input("float32", [1])
    first = body.op("SLICE", np.float32([1, 2, 4]), np.int32([0]), i, dtype="float32", shape=[1])
    first.table.shapeSignature = [-1]
    part = body.op("SUM", first, np.int32([0]), keep_dims=True, shape=[1])
    body.output(body.op("ADD", i, np.int32([1]), shape=[1]), body.op("ADD", total, part, shape=[1]))
    state = [g.input(np.int32([1])), g.input(np.float32([0]))]
    results = [g.tensor("int32", [1]), g.tensor("float32", [1])]
    g.output(*g.op("WHILE", *state, outputs=results, cond_subgraph_index=1, body_subgraph_index=2))
    assert GUEST.run(g)[1].item() == 1 + 3 + 7
    left = [why.split(":")[0] for why in left_to_the_host(capfd)]
    assert left == ["node 0 (WHILE)", "node 0 (SLICE)", "node 1 (SUM)", "node 3 (ADD)"]


def test_a_failed_run_reaches_the_host_and_the_next_one_works():
    g = Graph()
    g.output(g.op("GATHER", np.float32([5, 6]), g.input("int32", [1]), dtype="float32"))
    call = GUEST.load(g.build())
    with pytest.raises(RuntimeError, match=r"twite: .*GATHER"):
        call([np.int32([2])])
    assert call([np.int32([1])])[0].item() == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 2}, 'no option "threads"; there are num_threads'),
        ({"num_threads": "2x"}, "must be a whole number"),
        ({"num_threads": 0}, "at least 1"),
        ({"verbose": "yes"}, "true or false"),
        ({"backend": "abacus"}, "abacus"),
    ],
)
def test_refuses_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        litert.load_delegate(PLUGIN, options)


def packed(twite_command, save, content):
    source = save(content)
    twite_command("pack", source, "-o", source.with_suffix(".packed"))
    return source.with_suffix(".packed").read_bytes()


@pytest.mark.parametrize(
    "name", ["ssd_mobilenet_v1_300_uint8", "dtln_lstm_int8", "mnist_lstm_fp32"]
)
def test_a_package_runs_as_its_source_does(name, twite_command, save):
    package = packed(twite_command, save, read_model(name))
    calls = calls_for(name)
    for actual, expected in zip(
        GUEST.run_calls(package, calls), TWITE.run_calls(read_model(name), calls), strict=True
    ):
        assert [y.tobytes() for y in actual] == [y.tobytes() for y in expected]


def test_a_package_takes_a_batch(twite_command, save):
    x = np.arange(15, dtype=np.float32).reshape(5, 3)
    [[y]] = GUEST.run_calls(packed(twite_command, save, doubler()), [[x]])
    assert np.array_equal(y, 2 * x)


def test_the_signatures_of_a_package_share_state(twite_command, save):
    interpreter = hosted(packed(twite_command, save, accumulator()))
    add, read = (interpreter.get_signature_runner(key) for key in ("add", "read"))
    add(x=np.float32([1, 2]))
    add(x=np.float32([1, 2]))
    assert read(x=np.float32([10, 10]))["total"].tolist() == [12, 14]
