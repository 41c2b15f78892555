"""Converts PyTorch networks with random weights by litert-torch, and quantises them.

    from_torch.py FOLDER

writes NETWORK_MODE.tflite for the modes float, dynamic and int8.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import litert_torch
import torch
from ai_edge_quantizer import quantizer, recipe
from torch import nn

VOCABULARY = 100


def conv_block(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> Any:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs, momentum=1))


class Joined(nn.Module):  # type: ignore[misc]
    """Joins the input to what the layers make of it."""

    def __init__(self, join: Any, *layers: Any) -> None:
        super().__init__()
        self.join, self.body = join, nn.Sequential(*layers)

    def forward(self, x: Any) -> Any:
        return self.join(x, self.body(x))


def classifier(channels: int, classes: int = 40) -> list[Any]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)]


def resnet() -> Any:
    """ResNet-18's stem and blocks, with fewer and narrower blocks."""
    layers = [conv_block(3, 32, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for width in (32, 64):
        body = conv_block(width, width, 3), nn.ReLU(), conv_block(width, width, 3)
        layers += [
            Joined(torch.add, *body),
            nn.ReLU(),
            conv_block(width, 2 * width, 3, 2),
            nn.ReLU(),
        ]
    return nn.Sequential(*layers, *classifier(128))


def efficientnet() -> Any:
    """Inverted bottlenecks with squeeze and excitation."""

    def block(inputs: int, outputs: int, kernel: int, stride: int) -> list[Any]:
        wide = 4 * inputs
        squeeze = nn.AdaptiveAvgPool2d(1), nn.Conv2d(wide, 8, 1), nn.SiLU(), nn.Conv2d(8, wide, 1)
        return [
            *(conv_block(inputs, wide, 1), nn.SiLU()),
            *(conv_block(wide, wide, kernel, stride, wide), nn.SiLU()),
            *(Joined(torch.mul, *squeeze, nn.Sigmoid()), conv_block(wide, outputs, 1)),
        ]

    stem = conv_block(3, 16, 3, 2), nn.SiLU()
    residual = Joined(torch.add, *block(24, 24, 3, 1))
    return nn.Sequential(
        *stem, *block(16, 24, 3, 2), residual, *block(24, 40, 5, 2), *classifier(40)
    )


def bert(width: int = 64, heads: int = 4, depth: int = 2, vocabulary: int = VOCABULARY) -> Any:
    layers = [
        nn.TransformerEncoderLayer(width, heads, 4 * width, 0, "gelu", batch_first=True)
        for _ in range(depth)
    ]
    return nn.Sequential(nn.Embedding(vocabulary, width), nn.LayerNorm(width), *layers)


class Gru(nn.Module):  # type: ignore[misc]
    """The converter unrolls it."""

    def __init__(self) -> None:
        super().__init__()
        self.gru, self.head = nn.GRU(40, 48, batch_first=True), nn.Linear(48, 32)

    def forward(self, frames: Any) -> Any:
        return self.head(self.gru(frames)[0])


NETWORKS = {
    "resnet": (resnet, lambda batch: torch.rand(batch, 3, 64, 64)),
    "efficientnet": (efficientnet, lambda batch: torch.rand(batch, 3, 64, 64)),
    "bert": (bert, lambda batch: torch.randint(VOCABULARY, (batch, 24), dtype=torch.int32)),
    "gru": (Gru, lambda batch: torch.rand(batch, 6, 40)),
}


def export(model: Any, sample: Callable[[int], Any], stem: Path, calibration: int = 16) -> None:
    """Writes STEM_MODE.tflite, measuring the ranges for int8 on `calibration` samples."""
    with torch.no_grad():
        model(sample(8))  # Sets the batch statistics, which keep the signal alive.
    path = f"{stem}_float.tflite"
    litert_torch.convert(model.eval(), (sample(1),)).export(path)

    dynamic = quantizer.Quantizer(path, recipe.dynamic_wi8_afp32()).quantize()
    dynamic.export_model(f"{stem}_dynamic.tflite")
    static = quantizer.Quantizer(path, recipe.static_wi8_ai8())
    static.update_quantization_recipe(".*", "INPUT", algorithm_key="no_quantize")
    static.update_quantization_recipe(".*", "OUTPUT", algorithm_key="no_quantize")
    ranges = static.calibrate(
        {"serving_default": [{"args_0": sample(1).numpy()} for _ in range(calibration)]}
    )
    static.quantize(ranges).export_model(f"{stem}_int8.tflite")


def main(folder: Path) -> None:
    torch.manual_seed(0)
    for name, (build, sample) in NETWORKS.items():
        export(build(), sample, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
