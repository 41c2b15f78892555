"""Converts well-known networks at full size, with random weights, by TensorFlow's converter.

    PYTHONPATH=tests/converters python bench/wider_tensorflow.py FOLDER [NETWORK...]

writes FOLDER/tuning and FOLDER/held-out. Nobody profiles the second while tuning.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from from_tensorflow import MODES, bert, conv_block, export
from keras import applications, layers, ops


def image(side: int) -> Any:
    return keras.Input((side, side, 3), 1)


def application(build: Any, **options: Any) -> Callable[[], Any]:
    return lambda: build(weights=None, input_tensor=image(224), **options)


def efficientnet_lite0() -> Any:
    """B0 with RELU6 for swish, and without squeeze and excitation."""
    network = keras.src.applications.efficientnet
    blocks = [{**block, "se_ratio": 0} for block in network.DEFAULT_BLOCKS_ARGS]
    return application(
        network.EfficientNet,
        width_coefficient=1,
        depth_coefficient=1,
        default_size=224,
        activation="relu6",
        blocks_args=blocks,
    )()


def yolo(side: int = 320, classes: int = 80, bins: int = 16) -> Any:
    """YOLOv8n's backbone, neck and decoding head."""

    def conv(x: Any, channels: int, kernel: int = 1, stride: int = 1) -> Any:
        return conv_block(x, channels, kernel, stride, "silu")

    def join(*parts: Any) -> Any:
        return ops.concatenate(parts, -1)

    def c2f(x: Any, channels: int, depth: int = 1, residual: bool = False) -> Any:
        parts = list(ops.split(conv(x, channels), 2, -1))
        for _ in range(depth):
            y = conv(conv(parts[-1], channels // 2, 3), channels // 2, 3)
            parts.append(parts[-1] + y if residual else y)
        return conv(join(*parts), channels)

    def predict(x: Any, width: int, outputs: int) -> Any:
        return layers.Conv2D(outputs, 1)(conv(conv(x, width, 3), width, 3))

    pixels = image(side)
    stages = [conv(pixels, 16, 3, 2)]
    for channels, depth in [(32, 1), (64, 2), (128, 2), (256, 1)]:
        stages.append(c2f(conv(stages[-1], channels, 3, 2), channels, depth, residual=True))
    pools = [conv(stages[4], 128)]
    for _ in range(3):
        pools.append(layers.MaxPooling2D(5, 1, "same")(pools[-1]))
    top = conv(join(*pools), 256)
    middle = c2f(join(layers.UpSampling2D()(top), stages[3]), 128)
    fine = c2f(join(layers.UpSampling2D()(middle), stages[2]), 64)
    medium = c2f(join(conv(fine, 64, 3, 2), middle), 128)
    coarse = c2f(join(conv(medium, 128, 3, 2), top), 256)

    cells, anchors, strides = [], [], []
    for x in (fine, medium, coarse):
        grid = x.shape[1]
        both = join(predict(x, 64, 4 * bins), predict(x, classes, classes))
        cells.append(ops.reshape(both, (-1, grid * grid, 4 * bins + classes)))
        anchors += [(column + 0.5, row + 0.5) for row in range(grid) for column in range(grid)]
        strides += [[1 / grid]] * (grid * grid)
    sides, scores = ops.split(ops.concatenate(cells, 1), [4 * bins], -1)
    shares = ops.softmax(ops.reshape(sides, (-1, len(anchors), 4, bins)))
    before, after = ops.split(ops.sum(shares * np.arange(bins, dtype="float32"), -1), 2, -1)
    first, last = ops.subtract(np.float32(anchors), before), after + np.float32(anchors)
    boxes = join((first + last) / 2, last - first) * np.float32(strides)
    return keras.Model(pixels, ops.transpose(join(boxes, ops.sigmoid(scores)), (0, 2, 1)))


def unet() -> Any:
    def twice(x: Any, channels: int) -> Any:
        return conv_block(conv_block(x, channels, 3, 1, "relu"), channels, 3, 1, "relu")

    x = pixels = image(256)
    skips = []
    for channels in (16, 32, 64, 128):
        skips.append(twice(x, channels))
        x = layers.MaxPooling2D()(skips[-1])
    x = twice(x, 256)
    for skip in reversed(skips):
        larger = layers.Conv2DTranspose(skip.shape[-1], 2, 2)(x)
        x = twice(layers.Concatenate()([larger, skip]), skip.shape[-1])
    return keras.Model(pixels, layers.Conv2D(3, 1, activation="softmax")(x))


NETWORKS: dict[str, Callable[[], Any]] = {
    "tuning/mobilenet_v3_large": application(
        applications.MobileNetV3Large, include_preprocessing=False
    ),
    "tuning/resnet50": application(applications.ResNet50),
    "tuning/yolo": yolo,
    "tuning/efficientnet_b0": application(applications.EfficientNetB0),
    "tuning/minilm": lambda: bert(length=128, width=384, heads=12, depth=6, vocabulary=30522),
    "held-out/efficientnet_lite0": efficientnet_lite0,
    "held-out/mobilenet_v3_small": application(
        applications.MobileNetV3Small, include_preprocessing=False
    ),
    "held-out/unet": unet,
}

if __name__ == "__main__":
    for name in sys.argv[2:] or NETWORKS:
        keras.utils.set_random_seed(0)
        stem = Path(sys.argv[1], f"{name}_tf")
        stem.parent.mkdir(parents=True, exist_ok=True)
        export(NETWORKS[name](), stem, MODES, calibration=2)
