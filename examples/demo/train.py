"""Trains the demo's model and quantises it to int8. It takes a few seconds.

    make dev && .venv/bin/pip install scikit-learn
    PYTHONPATH=tests/python .venv/bin/python examples/demo/train.py

The data is the test part of "Optical Recognition of Handwritten Digits" (E. Alpaydin and
C. Kaynak, 1998; UCI Machine Learning Repository; CC BY 4.0), as scikit-learn ships it.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from support import TFLM, Graph, Quant, Tensor

Array = NDArray[Any]

HERE = Path(__file__).parent
NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
CHANNELS = 16
HELD_OUT = 360
PIXEL = Quant(1 / 255, -128)


@dataclass
class Network:
    """A 3x3 convolution with ReLU, then a dense layer."""

    filters: Array
    filter_bias: Array
    weights: Array
    bias: Array

    def forward(self, images: Array) -> tuple[Array, Array, Array]:
        patches = sliding_window_view(images, (3, 3), axis=(1, 2)).reshape(-1, 9)
        features = np.maximum(patches @ self.filters.T + self.filter_bias, 0)
        features = features.reshape(len(images), -1)
        return patches, features, features @ self.weights.T + self.bias

    def descend(self, images: Array, digits: Array, rate: float) -> None:
        """One step of gradient descent on the cross-entropy."""
        patches, features, logits = self.forward(images)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        error = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[digits]) * rate / len(images)
        feature_error = ((error @ self.weights) * (features > 0)).reshape(-1, CHANNELS)
        self.weights -= error.T @ features
        self.bias -= error.sum(axis=0)
        self.filters -= feature_error.T @ patches
        self.filter_bias -= feature_error.sum(axis=0)


def load_digits() -> tuple[Array, Array]:
    path = distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")
    table = np.loadtxt(str(path), delimiter=",")
    return table[:, :64].reshape(-1, 8, 8) / 16, table[:, 64].astype(int)


def train(images: Array, digits: Array) -> Network:
    rng = np.random.default_rng(0)
    network = Network(
        filters=rng.normal(0, 0.5, (CHANNELS, 9)),
        filter_bias=np.zeros(CHANNELS),
        weights=rng.normal(0, 0.05, (10, 36 * CHANNELS)),
        bias=np.zeros(10),
    )
    for rate in np.linspace(0.3, 0.01, 3000):
        batch = rng.integers(len(images), size=32)
        noise = rng.normal(0, 0.15, (32, 8, 8))
        network.descend(images[batch] + noise, digits[batch], rate)
    return network


def covering(values: Array) -> Quant:
    low, high = min(values.min(), 0), max(values.max(), 0)
    scale = (high - low) / 255
    return Quant(scale, round(-128 - low / scale))


def parameters(g: Graph, weights: Array, bias: Array, x: Quant, scale: Array) -> list[Tensor]:
    codes = np.round(weights.T / scale).T.astype(np.int8)
    bias_codes = np.round(bias / (scale * x.scale)).astype(np.int32)
    return [g.constant(codes, Quant(scale)), g.constant(bias_codes, Quant(scale * x.scale))]


def export(network: Network, images: Array) -> bytes:
    _, features, logits = network.forward(images)
    filter_scales = np.abs(network.filters).max(axis=1) / 127
    weight_scale = np.abs(network.weights).max() / 127
    filters = network.filters.reshape(-1, 3, 3, 1)

    g = Graph()
    image = g.input("int8", [1, 8, 8, 1], PIXEL, name="image")
    conv = parameters(g, filters, network.filter_bias, PIXEL, filter_scales)
    relu = {"fused_activation_function": "RELU", "padding": "VALID"}
    x = g.op("CONV_2D", image, *conv, quant=covering(features), **relu)
    dense = parameters(g, network.weights, network.bias, x.quant, weight_scale)
    x = g.op("FULLY_CONNECTED", x, *dense, quant=covering(logits))
    scores = g.tensor("int8", [1, 10], Quant(1 / 256, -128), name="scores")
    g.output(*g.op("SOFTMAX", x, outputs=[scores], beta=1.0))
    g.signature("serving_default", {"image": image}, {"scores": scores})
    g.infer_shapes()
    return bytes(g.build())


def main() -> None:
    images, digits = load_digits()
    content = export(train(images[:-HELD_OUT], digits[:-HELD_OUT]), images[:-HELD_OUT])
    pixels, digits = np.round(images[-HELD_OUT:] * 255), digits[-HELD_OUT:]

    calls = [[(x - 128).astype(np.int8).reshape(1, 8, 8, 1)] for x in pixels]
    answers = np.array([scores.argmax() for [scores] in TFLM.run_calls(content, calls)])
    print(f"{np.sum(answers == digits)} of {HELD_OUT} held-out digits are right")

    (HERE / "digits_int8.tflite").write_bytes(content)
    (HERE / "labels.txt").write_text("\n".join(NAMES) + "\n")
    sample = Image.fromarray(pixels[digits == 7][0].astype(np.uint8))
    sample.resize((64, 64), Image.Resampling.NEAREST).save(HERE / "seven.png")


if __name__ == "__main__":
    main()
