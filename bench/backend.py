"""Times models on a back end and on the CPU with `twite bench`, and prints Markdown.

Each model is started twice on the back end, so that its start-up is that of a warm cache.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def bench(twite: str, model: Path, backend: str, *options: str) -> Any:
    command = [twite, "bench", str(model), "--backend", backend, "--json", *options]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    if "error" in result:
        sys.exit(f"{model.name!r} failed on {backend!r}")
    return result


def row(twite: str, model: Path, backend: str, seconds: str) -> str:
    bench(twite, model, backend, "--runs", "1")
    device = bench(twite, model, backend, "--seconds", seconds)
    cpu = bench(twite, model, "cpu", "--seconds", seconds)
    pieces = [placed["piece"] for placed in device.get("placements", [])]
    taken = [piece for piece in pieces if piece is not None]
    start = sum(device[f"{part}_seconds"] for part in ("load", "compile", "first_run"))
    cells = [
        model.stem,
        f"{len(taken)} of {len(pieces)}",
        str(len(set(taken))),
        f"{start * 1e3:,.0f}",
        *(f"{side['latency_seconds']['p50'] * 1e3:,.3f}" for side in (device, cpu)),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help=".tflite files")
    parser.add_argument("--backend", default="opencl")
    parser.add_argument("--twite", default="build/release/bin/twite", help="the command")
    parser.add_argument("--seconds", default="0.5", help="for each model on each side")
    options = parser.parse_args()
    print("| Model | Kernels taken | Pieces | Start-up, ms | Run, ms | On one CPU thread, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for model in options.models:
        print(row(options.twite, model, options.backend, options.seconds), flush=True)


if __name__ == "__main__":
    main()
