"""What every back end must do: give the CPU's results, integers bit for bit, whatever it takes.

TWITE_BACKEND chooses the back end, so `TWITE_BACKEND=mine pytest -m ""` on this file tests a new
one. A driver takes a while to build each distinct kernel, so the quick cases are few and dense.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import Graph, Quant, Twite, assert_agrees, assert_outputs_agree, random_array, unpack
from support.control_flow import accumulate, add_loop
from support.model_file import with_extra_outputs
from support.networks import RandomNetwork
from support.shared_models import CONVOLUTIONAL_MODELS, read_model, sample_calls

BACKEND = os.environ.get("TWITE_BACKEND") or "opencl"
DEVICE = Twite(backend=BACKEND)
CPU = Twite(backend="cpu")


@pytest.fixture
def placements(report, save):
    """Where each kernel of a model goes."""

    def find(model):
        return report("check", save(model), "--backend", BACKEND)["placements"]

    return find


@pytest.fixture
def conforms(placements):
    """The model must agree with the CPU, and some of it must have run on the device."""

    def check(model, **options):
        assert any(placed["piece"] is not None for placed in placements(model))
        assert_agrees(model, CPU, engine=DEVICE, **options)

    return check


def convolve(net, x, channels, taps, stride=1, dilation=1, groups=1):
    """`channels=None` makes it depthwise."""
    shape = [x.shape[0], *(-(-side // stride) for side in x.shape[1:3]), channels or x.shape[3]]
    options = {"padding": "SAME", "stride_h": stride, "stride_w": stride}
    options |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
    options["fused_activation_function"] = "NONE"
    if channels is None:
        filters = [1, taps, taps, x.shape[3]]
        return net.weighted("DEPTHWISE_CONV_2D", x, filters, 3, shape, **options)
    filters = [channels, taps, taps, x.shape[3] // groups]
    return net.weighted("CONV_2D", x, filters, 0, shape, **options)


def pool(net, op, x, taps, stride):
    shape = [x.shape[0], *(-(-side // stride) for side in x.shape[1:3]), x.shape[3]]
    options = {"filter_height": taps, "filter_width": taps, "stride_h": stride, "stride_w": stride}
    return net.graph.op(op, x, shape=shape, padding="SAME", **options)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_a_classifier_large_enough_for_whole_tiles(conforms, rng, dtype):
    net = RandomNetwork(rng, dtype)
    x = convolve(net, net.graph.input(dtype, [1, 93, 89, 3], net.quant()), 16, 3, stride=2)
    x = net.add(x, net.pointwise(convolve(net, x, None, 3), 16, fused_activation_function="NONE"))
    net.graph.output(x)
    if dtype != "uint8":  # From here on it would only repeat int8's kernels.
        logits = net.dense(pool(net, "AVERAGE_POOL_2D", x, 12, 11))
        net.graph.output(net.mean(x), logits, net.softmax(logits))
    conforms(net.graph, calls=2)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_odd_channels_groups_dilation_and_batches(conforms, rng, dtype):
    net = RandomNetwork(rng, dtype)
    g = net.graph
    x = convolve(net, g.input(dtype, [2, 9, 7, 10], net.quant()), 6, 3, dilation=2, groups=2)
    x = net.add(x, g.input(dtype, [7, 1], net.quant()))
    y = convolve(net, x, None, 5, stride=2)
    conforms(g.output(x, y, pool(net, "MAX_POOL_2D", y, 3, 2)))


@pytest.mark.parametrize(("dtype", "channels"), [("float32", 4), ("int8", 3)])
def test_movement_and_resizing(conforms, rng, dtype, channels):
    g = Graph()
    x = g.input(dtype, [2, 3, 5, channels], None if dtype == "float32" else Quant(0.1, 5))
    padded = g.op("PAD", x, np.int32([[0, 0], [1, 2], [0, 1], [0, 0]]), shape=[2, 6, 6, channels])
    turned = g.op("REVERSE_V2", padded, [1], shape=padded.shape)
    g.output(turned, g.op("RESIZE_BILINEAR", x, [7, 8], half_pixel_centers=True))
    conforms(g.output(g.op("RESIZE_NEAREST_NEIGHBOR", x, [5, 9])))


def test_a_pool_whose_rows_do_not_divide_among_work_items(conforms, rng):
    g = Graph()
    x = g.input(random_array(rng, "int8", [1, 25, 5, 64], 60, 127), quant=(0.1, 0))
    window = {"filter_height": 25, "filter_width": 5, "stride_h": 25, "stride_w": 5}
    conforms(g.output(g.op("AVERAGE_POOL_2D", x, padding="VALID", **window)))


@pytest.mark.parametrize(("dtype", "side"), [("float32", 9), ("uint8", 3)])
def test_few_pixels_and_a_depth_that_does_not_divide_among_work_items(conforms, rng, dtype, side):
    net = RandomNetwork(rng, dtype)
    x = net.graph.input(dtype, [1, side, 7, 147], net.quant())
    conforms(net.graph.output(convolve(net, x, 22, 3)))


def test_a_mean_of_many_pixels(conforms, rng):
    net = RandomNetwork(rng, "float32")
    conforms(net.graph.output(net.mean(net.graph.input("float32", [1, 37, 41, 6]))))


def test_elementwise_chains_through_both_types(conforms, rng):
    g = Graph()
    x = g.input("float32", [3, 7])
    codes = g.op("QUANTIZE", x, dtype="int8", quant=(0.02, -7), shape=x.shape)
    gate = g.op("LOGISTIC", codes, quant=(1 / 256, -128), shape=x.shape)
    product = g.op("MUL", gate, g.input("int8", [7], (0.05, 3)), quant=(0.03, 1), shape=x.shape)
    reals = g.op("DEQUANTIZE", product, dtype="float32", quant=None, shape=x.shape)
    conforms(g.output(product, g.op("HARD_SWISH", g.op("SUB", x, g.op("TANH", reals)))))


@pytest.mark.parametrize(("dtype", "adjoint"), [("float32", False), ("int8", True)])
def test_products_of_varying_matrices(conforms, rng, dtype, adjoint):
    g = Graph()
    quant = None if dtype == "float32" else Quant(0.01, 4)
    right = g.input(dtype, [2, 5, 19] if adjoint else [2, 19, 5], quant)
    left = g.input(dtype, [2, 7, 19], quant)
    conforms(g.output(g.op("BATCH_MATMUL", left, right, quant=quant and (0.1, 0), adj_y=adjoint)))


def squared(g, x):
    return g.op("MUL", x, x, shape=x.shape)


def on_the_host(g, x):
    """Back ends are unlikely to take this."""
    return g.op("CUMSUM", x, np.int32(0), shape=x.shape)


def test_a_split_model_is_in_as_few_pieces_as_can_be(conforms, placements):
    g = Graph()
    x = g.input("float32", [8])
    first = on_the_host(g, squared(g, x))
    second = on_the_host(g, squared(g, squared(g, x)))
    conforms(g.output(squared(g, first), squared(g, second)))
    pieces = [placed["piece"] for placed in placements(g)]
    assert pieces == [0, None, 0, 0, None, 1, 1]
    assert all((placed["piece"] is None) == bool(placed["reason"]) for placed in placements(g))


def test_two_pieces_each_write_a_part_of_one_tensor(conforms):
    g = Graph()
    x = squared(g, g.input("float32", [8]))
    conforms(g.output(g.op("CONCATENATION", x, on_the_host(g, x), axis=0)), calls=2)


def test_loops_and_state(conforms):
    g = Graph()
    x = g.input(np.linspace(0.5, 1.1, 8, dtype="float32"))
    [y] = add_loop(g, g.input(np.int32(3)), [x], lambda s, _, value: [squared(s, value)])
    conforms(g.output(*accumulate(g, y)), calls=3)


def test_new_shapes_and_empty_tensors(conforms, rng):
    g = Graph()
    g.output(squared(g, g.input("float32", [8])))
    conforms(g, calls=[[random_array(rng, "float32", [size])] for size in (8, 3, 0, 8)])


def test_instances_run_at_once(rng):
    g = Graph()
    model = g.output(squared(g, squared(g, g.input("float32", [8])))).build()
    batches = [[[random_array(rng, "float32", [8])] for _ in range(50)] for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda calls: DEVICE.run_calls(model, calls), batches)
    for calls, outputs in zip(batches, results, strict=True):
        for ours, theirs in zip(outputs, CPU.run_calls(model, calls), strict=True):
            assert_outputs_agree(ours, theirs)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("seed", range(8))
def test_random_networks(rng, dtype, seed):
    assert_agrees(RandomNetwork(rng, dtype).generate(), CPU, engine=DEVICE)


@pytest.mark.slow
@pytest.mark.parametrize("name", CONVOLUTIONAL_MODELS)
def test_real_models_with_every_convolution_on_the_device(placements, name):
    """A saturated softmax would hide errors, so the tensors before it are outputs too."""
    content = read_model(name)
    operators = unpack(content).subgraphs[0].operators
    content = with_extra_outputs(content, [op.outputs[0] for op in operators[-4:-1]])
    multiplying = [placed for placed in placements(content) if placed["multiply_accumulates"]]
    assert multiplying
    assert [placed for placed in multiplying if placed["piece"] is None] == []
    assert_agrees(content, CPU, engine=DEVICE, calls=sample_calls(name, 3))
