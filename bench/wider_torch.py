"""Converts well-known networks at full size, with random weights, by litert-torch.

    PYTHONPATH=tests/converters python bench/wider_torch.py FOLDER [NETWORK...]

writes FOLDER/tuning and FOLDER/held-out. Nobody profiles the second while tuning.
"""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from from_torch import Joined, conv_block, export
from torch import nn
from transformers.models.whisper.modeling_whisper import WhisperEncoder


class FirstOutput(nn.Module):  # type: ignore[misc]
    """Gives a model from `transformers` a tensor for a result, and biases that are not zero."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        for name, parameter in model.named_parameters():
            if name.endswith("bias") or "norm" in name.lower():
                parameter.data += 0.05 * torch.randn_like(parameter)

    def forward(self, x: Any) -> Any:
        return self.model(x)[0]


def encoder(width: int, heads: int, depth: int) -> dict[str, Any]:
    return {
        "hidden_size": width,
        "num_attention_heads": heads,
        "num_hidden_layers": depth,
        "intermediate_size": 4 * width,
        "initializer_range": width**-0.5,
    }


def minilm() -> Any:
    return FirstOutput(transformers.BertModel(transformers.BertConfig(**encoder(384, 12, 6))))


def vit_tiny() -> Any:
    config = transformers.ViTConfig(**encoder(192, 3, 12), num_labels=1000)
    return FirstOutput(transformers.ViTForImageClassification(config))


def whisper_tiny_encoder() -> Any:
    """The configuration's defaults are those of the tiny model."""
    return FirstOutput(WhisperEncoder(transformers.WhisperConfig(init_std=0.05)))


def unet() -> Any:
    def twice(inputs: int, outputs: int) -> list[Any]:
        return [
            conv_block(inputs, outputs, 3),
            nn.ReLU(),
            conv_block(outputs, outputs, 3),
            nn.ReLU(),
        ]

    def level(width: int) -> list[Any]:
        deeper = level(2 * width) if width < 128 else []
        # Both usual ways to enlarge an image, at alternate levels.
        if width in (16, 64):
            enlarge = [nn.ConvTranspose2d(2 * width, width, 2, 2)]
        else:
            enlarge = [nn.Conv2d(2 * width, width, 1), nn.Upsample(None, 2, "bilinear")]
        below = nn.MaxPool2d(2), *twice(width, 2 * width), *deeper, *enlarge
        return [Joined(lambda *both: torch.cat(both, 1), *below), *twice(2 * width, width)]

    return nn.Sequential(*twice(3, 16), *level(16), nn.Conv2d(16, 2, 1))


NETWORKS = {
    "tuning/vit_tiny": (vit_tiny, lambda batch: torch.rand(batch, 3, 224, 224)),
    "tuning/unet": (unet, lambda batch: torch.rand(batch, 3, 192, 192)),
    "tuning/whisper_tiny_encoder": (whisper_tiny_encoder, lambda _: torch.rand(1, 80, 3000)),
    "held-out/minilm": (
        minilm,
        lambda batch: torch.randint(30522, (batch, 128), dtype=torch.int32),
    ),
}

if __name__ == "__main__":
    for name in sys.argv[2:] or NETWORKS:
        torch.manual_seed(0)
        stem = Path(sys.argv[1], f"{name}_torch")
        stem.parent.mkdir(parents=True, exist_ok=True)
        build, sample = NETWORKS[name]
        export(build(), sample, stem, calibration=2)
