"""Classifies more images than one machine should, on a Dask cluster.

    python examples/dask/classify.py [--scheduler tcp://host:8786]

The model travels as a pickle that holds its content, so the workers need Twite but no shared disk.
Here each task makes its images from a sample; a real one would read its own share of the files.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from distributed import Client
from numpy.typing import NDArray
from PIL import Image

import twite

DEMO = Path(__file__).resolve().parents[1] / "demo"


def count_digits(seed: int, model: twite.Model, sample: NDArray[np.float64]) -> NDArray[np.int64]:
    images = sample + np.random.default_rng(seed).normal(0, 0.1, (1000, *sample.shape))
    scores = model(model.inputs[0].quantize(images))[0]
    return np.bincount(scores.argmax(axis=1), minlength=10)


def main() -> None:
    parser = argparse.ArgumentParser(description="Classifies noisy digits on a Dask cluster.")
    parser.add_argument("--scheduler", help="its address (default: start a local cluster)")
    parser.add_argument("--tasks", type=int, default=20, help="of 1,000 images (default: 20)")
    arguments = parser.parse_args()

    # Dask already runs a task on every core.
    model = twite.load(DEMO / "digits_int8.tflite", concurrency=1)
    sample = np.asarray(Image.open(DEMO / "seven.png").resize((8, 8)))[..., None] / 255
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(arguments.scheduler, **({} if arguments.scheduler else local)) as client:
        # Each worker unpickles and compiles it once, and its threads share it.
        [shared] = client.scatter([model], broadcast=True)
        tasks = client.map(count_digits, range(arguments.tasks), model=shared, sample=sample)
        print(sum(client.gather(tasks), np.zeros(10, int)).tolist())


if __name__ == "__main__":
    main()
