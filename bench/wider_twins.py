"""Converts three float networks, with random weights, for Twite, ONNX Runtime and ncnn alike.

    PYTHONPATH=tests/converters python bench/wider_twins.py FOLDER

It needs `onnx` and `pnnx` beside litert-torch.
"""

import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import litert_torch
import pnnx
import torch
from from_torch import Joined, bert, classifier, conv_block
from torch import nn


def mobilenet_v2() -> Any:
    layers, width = [conv_block(3, 32, 3, 2), nn.ReLU6()], 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = width if outputs == 16 else 6 * width
            body = [conv_block(width, wide, 1), nn.ReLU6()] if wide != width else []
            body += [conv_block(wide, wide, 3, stride, wide), nn.ReLU6()]
            body += [conv_block(wide, outputs, 1)]
            layers += [Joined(torch.add, *body)] if width == outputs else body
            width = outputs
    return nn.Sequential(*layers, conv_block(width, 1280, 1), nn.ReLU6(), *classifier(1280, 1000))


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, narrow: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(conv_block(inputs, narrow, 1), nn.ReLU()),
            *(conv_block(narrow, narrow, 3, stride), nn.ReLU()),
            conv_block(narrow, 4 * narrow, 1),
        )
        same = inputs == 4 * narrow
        self.shortcut = nn.Identity() if same else conv_block(inputs, 4 * narrow, 1, stride)

    def forward(self, x: Any) -> Any:
        return torch.relu(self.body(x) + self.shortcut(x))


def resnet50() -> Any:
    layers, width = [conv_block(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for narrow, blocks, first_stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for stride in [first_stride] + [1] * (blocks - 1):
            layers.append(Bottleneck(width, narrow, stride))
            width = 4 * narrow
    return nn.Sequential(*layers, *classifier(width, 1000))


def export(model: Any, sample: Any, stem: Path) -> None:
    model = nn.Sequential(OrderedDict(net=model))  # pnnx needs names that start with a letter.
    with torch.no_grad():
        model(torch.cat([sample, sample.flip(-1)]))  # Sets the batch statistics.
    litert_torch.convert(model.eval(), (sample,)).export(f"{stem}.tflite")
    torch.onnx.export(model, (sample,), f"{stem}.onnx", dynamo=False)
    pnnx.export(model, f"{stem}.pt", (sample,), fp16=False)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)  # The exporters do not know the fused layer.
    image, tokens = torch.rand(1, 3, 224, 224), torch.randint(30522, (1, 128), dtype=torch.int32)
    export(mobilenet_v2(), image, folder / "mobilenet_v2")
    export(resnet50(), image, folder / "resnet50")
    export(bert(width=384, heads=12, depth=6, vocabulary=30522), tokens, folder / "minilm")
