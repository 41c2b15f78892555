"""The DSP and Helium kernels under QEMU, against the host.

Building costs more than running, so each model holds many unrelated layers side by side.
"""

import numpy as np
import pytest
from support import Quant, peer_faults, random_array
from support.networks import ACTIVATIONS, RandomNetwork

BUILDS = {
    "m4": ["cortex-m4"],
    "m55": ["cortex-m55"],
    "m4-clang": ["cortex-m4", "--compiler", "clang"],
    "m55-gcc": ["cortex-m55", "--compiler", "gcc"],
    "m4-arduino": ["cortex-m4", "--cflags=-Os -funsigned-char -mfloat-abi=softfp"],
    "m55-arduino": ["cortex-m55", "--compiler", "gcc", "--cflags=-Os -funsigned-char"],
    "m4-debug": ["cortex-m4", "--cflags=-O0"],
    "m55-debug": ["cortex-m55", "--compiler", "gcc", "--cflags=-O0 -fomit-frame-pointer"],
    "m7": ["cortex-m7"],
    "m33": ["cortex-m33"],
}
QUICK = [("m4", 0), ("m55", 0)]


def image(net, channels):
    rows, columns = net.rng.integers(1, 13, 2)
    return net.graph.input("int8", [1, rows, columns, channels], net.quant())


def large_multiplier(net):
    """A dense layer whose multipliers lie on both sides of 1/2 and of 1."""
    g, units = net.graph, net.pick([2, 5, 8])
    x = g.input("int8", [net.pick([1, 4, 7]), 2], Quant(1.0, 3))
    scales = np.float32(net.rng.uniform(0.3, 2.5, units))
    weights = g.constant(random_array(net.rng, "int8", [units, 2], -1, 1), Quant(scales, 0, 0))
    return g.op("FULLY_CONNECTED", x, weights, None, shape=[x.shape[0], units], quant=(1.0, -5))


def addition(net, equal_scales):
    x = image(net, net.pick([1, 3, 16]))
    quant = x.quant._replace(zero_point=-7) if equal_scales else net.quant()
    return net.add(x, net.graph.input("int8", x.shape, quant))


def sampler(rng):
    net = RandomNetwork(rng, "int8")
    layers = [net.conv(image(net, channels)) for channels in (1, 2, 3, 4, 7, 16, 17)]
    layers += [net.depthwise(image(net, channels)) for channels in (1, 2, 4, 5, 8, 16, 24, 40)]
    for activation in sorted(set(ACTIVATIONS)):
        x = image(net, net.pick([1, 5, 8, 33, 64]))
        layers.append(net.pointwise(x, fused_activation_function=activation))
    layers += [net.dense(image(net, channels)) for channels in (1, 7, 48)]
    layers += [large_multiplier(net), addition(net, True), addition(net, False)]
    layers += [net.mean(image(net, 21)), net.pool(image(net, 6))]
    layers += [net.bottleneck(image(net, 8))]
    return net.graph.output(*layers)


def cases(seeds):
    return [
        pytest.param(build, seed, marks=[] if (build, seed) in QUICK else pytest.mark.slow)
        for build in BUILDS
        for seed in range(seeds if build in ("m4", "m55") else 1)
    ]


@pytest.mark.parametrize(("build", "seed"), cases(8))
def test_layers_of_every_kind(simulate, save, rng, build, seed):
    layers = simulate(save(sampler(rng)), *BUILDS[build], "--runs", 2)["layers"]
    family = "Helium" if build.startswith("m55") else "Dsp"
    for kernel in ("Conv", "Depthwise", "Add"):
        assert any(family + kernel in layer["kernel"] for layer in layers), kernel


@pytest.mark.slow
@pytest.mark.parametrize("build", BUILDS)
def test_lstm(simulate, save, rng, build):
    model = peer_faults.integer_lstm(rng, "int8", batch=1, steps=7)
    simulate(save(model), *BUILDS[build], "--runs", 3)
