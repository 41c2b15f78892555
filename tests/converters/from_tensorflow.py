"""Converts networks with random weights by TensorFlow's converter, as users do with trained ones.

    from_tensorflow.py FOLDER

writes NETWORK_MODE.tflite for the modes float, dynamic and int8.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

RNG = np.random.default_rng(0)
VOCABULARY = 100


def conv_block(x: Any, channels: int, kernel: int, stride: int = 1, activation: Any = None) -> Any:
    if stride > 1 and kernel > 1:
        x = layers.ZeroPadding2D(kernel // 2)(x)
    x = layers.Conv2D(channels, kernel, stride, "same" if stride == 1 else "valid")(x)
    return layers.Activation(activation)(layers.BatchNormalization()(x))


def classifier(image: Any, features: Any) -> Any:
    pooled = layers.GlobalAveragePooling2D()(features)
    return keras.Model(image, layers.Dense(40, activation="softmax")(pooled))


def resnet() -> Any:
    """ResNet-50's stem and bottleneck blocks, with fewer and narrower blocks."""
    image = keras.Input((64, 64, 3), 1)
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(conv_block(image, 32, 7, 2, "relu")))
    for width, stride in [(16, 1), (16, 1), (32, 2), (32, 1), (64, 2), (64, 1)]:
        y = conv_block(conv_block(x, width, 1, stride, "relu"), width, 3, 1, "relu")
        shortcut = x if x.shape[-1] == 4 * width else conv_block(x, 4 * width, 1, stride)
        x = layers.ReLU()(shortcut + conv_block(y, 4 * width, 1))
    return classifier(image, x)


def efficientnet() -> Any:
    """Keras's own, at half the width and a quarter of the depth of B0."""
    image = keras.Input((64, 64, 3), 1)
    body = keras.src.applications.efficientnet.EfficientNet(
        0.5, 0.25, 64, include_top=False, weights=None, input_tensor=layers.Rescaling(255)(image)
    )
    return classifier(image, body.output)


def bert(
    length: int = 24, width: int = 64, heads: int = 4, depth: int = 2, vocabulary: int = VOCABULARY
) -> Any:
    tokens, mask = (keras.Input((length,), 1, "int32") for _ in range(2))
    positions = np.float32(RNG.normal(0, 0.05, (length, width)))
    x = layers.LayerNormalization()(layers.Embedding(vocabulary, width)(tokens) + positions)
    # The usual additive mask, with a penalty that 8 bits can share with the scores.
    penalty = keras.ops.cast(keras.ops.less(mask, 20), "float32")[:, None, None, :] * -8
    for _ in range(depth):
        query, key, value = (
            layers.Permute((2, 1, 3))(layers.Reshape((length, heads, -1))(layers.Dense(width)(x)))
            for _ in range(3)
        )
        scores = query @ layers.Permute((1, 3, 2))(key) / (width // heads) ** 0.5 + penalty
        mixed = layers.Permute((2, 1, 3))(layers.Softmax()(scores) @ value)
        attended = layers.Dense(width)(layers.Reshape((length, width))(mixed))
        x = layers.LayerNormalization()(x + attended)
        x = layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(x)))
    return keras.Model([tokens, mask], [x, layers.Dense(width, "tanh")(x[:, 0])])


def gru(unroll: bool = False) -> Any:
    """It becomes a WHILE loop unless it is unrolled."""
    frames = keras.Input((10, 40), 1)
    states = layers.GRU(48, return_sequences=True, unroll=unroll)(frames)
    return keras.Model(frames, layers.Dense(32)(states))


class Branch(layers.Layer):  # type: ignore[misc]
    def build(self, shape: tuple[int, ...]) -> None:
        self.left, self.right = layers.Dense(40, "relu"), layers.Dense(40, "tanh")
        self.left.build(shape)
        self.right.build(shape)

    def call(self, x: Any) -> Any:
        return tf.cond(x[0, 0] > x[0, 1], lambda: self.left(x), lambda: self.right(x))


def branch() -> Any:
    features = keras.Input((48,), 1)
    return keras.Model(features, layers.Dense(32)(Branch()(layers.Dense(48)(features))))


def samples(model: Any, count: int) -> Iterator[list[Any]]:
    for _ in range(count):
        yield [
            RNG.uniform(0, VOCABULARY if x.dtype == "int32" else 1, x.shape).astype(x.dtype)
            for x in model.inputs
        ]


def settle(model: Any) -> None:
    """Sets biases, and the batch statistics that keep a trained model's signal alive."""
    for weight in model.weights:
        if weight.name in ("bias", "beta"):
            weight.assign(RNG.normal(0, 0.1, weight.shape))
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0
    if norms:
        model(np.concatenate([x for [x] in samples(model, 8)]), training=True)


def freeze(model: Any) -> Any:
    specs = [tf.TensorSpec(x.shape, x.dtype, f"input{i}") for i, x in enumerate(model.inputs)]
    function = tf.function(lambda *x: model(list(x) if len(x) > 1 else x[0]), autograph=False)
    return convert_variables_to_constants_v2(
        function.get_concrete_function(*specs), lower_control_flow=False
    )


def convert(model: Any, function: Any, mode: str, calibration: int) -> bytes:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if mode != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "int8":
        converter.representative_dataset = lambda: samples(model, calibration)
    return bytes(converter.convert())


MODES = ["float", "dynamic", "int8"]
NETWORKS: dict[str, tuple[Callable[[], Any], list[str]]] = {
    "resnet": (resnet, MODES),
    "efficientnet": (efficientnet, MODES),
    "bert": (bert, MODES),
    "gru": (gru, MODES[:2]),
    "unrolled_gru": (lambda: gru(unroll=True), MODES),
    "branch": (branch, MODES),
}


def export(model: Any, stem: Path, modes: list[str], calibration: int = 16) -> None:
    """Writes STEM_MODE.tflite, measuring the ranges for int8 on `calibration` samples."""
    settle(model)
    function = freeze(model)
    for mode in modes:
        Path(f"{stem}_{mode}.tflite").write_bytes(convert(model, function, mode, calibration))


def main(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    for name, (build, modes) in NETWORKS.items():
        export(build(), folder / name, modes)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
