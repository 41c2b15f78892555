"""Measures starting a model: the time and memory to its first result, beside LiteRT with XNNPACK,
from a package, and as the job grows."""

from __future__ import annotations

import argparse
import ctypes
import gc
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert
from compare import silence_logs
from engines import Arrays, make_inputs, mend_for_peers
from support import Graph

import twite

ROOT = Path(__file__).resolve().parents[1]
WARM_UP = ROOT / "examples" / "demo" / "digits_int8.tflite"
LARGE_BYTES = 1_000_000
MADV_POPULATE_READ = 22


@dataclass
class Start:
    ready: float  # Seconds from opening the file.
    first_result: float
    peak: float  # Bytes added to the resident set.


def resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", status)[0])


def settle(kind: Any) -> None:
    """Leaves out what a process pays only once, whatever the model: its code and its set-up."""
    libc = ctypes.CDLL(None)
    for line in Path("/proc/self/maps").read_text().splitlines():
        if "/" in line and line.split()[1].startswith("r"):
            first, end = (int(address, 16) for address in line.split()[0].split("-"))
            libc.madvise(ctypes.c_void_p(first), ctypes.c_size_t(end - first), MADV_POPULATE_READ)
    interpreter = kind(model_path=str(WARM_UP), num_threads=1)
    interpreter.allocate_tensors()
    interpreter.invoke()
    del interpreter
    libc.malloc_trim(0)
    gc.disable()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.


def start_once(kind: Any, path: Path, inputs: list[tuple[int, Any]]) -> Start:
    settle(kind)
    before = resident("VmRSS")
    opened = time.perf_counter()
    interpreter = kind(model_path=str(path), num_threads=1)
    interpreter.allocate_tensors()
    ready = time.perf_counter()
    for index, value in inputs:
        interpreter.set_tensor(index, value)
    interpreter.invoke()
    done = time.perf_counter()
    return Start(ready - opened, done - opened, max(resident("VmHWM") - before, 4096))


def feeds(path: Path) -> list[tuple[int, Any]]:
    interpreter = twite.Interpreter(path)
    inputs: Arrays = make_inputs(interpreter)
    return [(d["index"], x) for d, x in zip(interpreter.get_input_details(), inputs, strict=True)]


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence_logs) as process:
        return process.submit(function, *arguments).result()


def measure(runs: list[tuple[Any, Path]], repeats: int) -> list[Start]:
    """Each start has a new process, and the engines take turns. Gives the least of each figure."""
    inputs = apart(feeds, runs[0][1])
    rounds = [[apart(start_once, *run, inputs) for run in runs] for _ in range(repeats)]
    return [
        Start(*map(min, zip(*map(astuple, starts), strict=True)))
        for starts in zip(*rounds, strict=True)
    ]


def compare_models(arguments: argparse.Namespace, folder: Path) -> None:
    print(
        "| Model | Ready, ms: package | Twite | LiteRT | First result, ms: Twite | LiteRT", end=""
    )
    print(" | Peak, MB: Twite | LiteRT |")
    print("|---" + "|--:" * 7 + "|")
    packed_gains, gains, shares, totals = [], [], [], []
    for path in sorted(arguments.folder.glob("*.tflite")):
        if not arguments.filter.search(path.stem):
            continue
        package, for_peer = folder / f"{path.stem}.packed", folder / path.name
        for_peer.write_bytes(mend_for_peers(path.read_bytes()))
        plain = folder / f"{path.stem}.plain"  # So that all three are equally fresh in the cache.
        plain.write_bytes(path.read_bytes())
        runs = [
            (twite.Interpreter, plain),
            (twite.Interpreter, package),
            (litert.Interpreter, for_peer),
        ]
        try:
            subprocess.run(
                [arguments.twite, "pack", path, "-o", package], check=True, capture_output=True
            )
            ours, packed, peer = measure(runs, arguments.repeats)
        except (ValueError, RuntimeError, subprocess.CalledProcessError, BrokenProcessPool):
            print(f"| {path.stem} | one engine does not run it |")
            continue
        times = (packed.ready, ours.ready, peer.ready, ours.first_result, peer.first_result)
        cells = [f"{seconds * 1e3:.2f}" for seconds in times] + [
            f"{it.peak / 1e6:.2f}" for it in (ours, peer)
        ]
        print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)
        if path.stat().st_size > LARGE_BYTES:
            packed_gains.append(peer.ready / packed.ready)
        gains.append(peer.first_result / ours.first_result)
        shares.append(ours.peak / peer.peak)
        totals.append((ours.peak, peer.peak))
    mean = statistics.geometric_mean
    print("\nIn geometric mean, against LiteRT on the original:")
    if packed_gains:
        gain, count = mean(packed_gains), len(packed_gains)
        print(f"- A package is ready {gain:.2f}x as fast, over the {count} models above 1 MB.")
    if gains:
        gain, count = mean(gains), len(gains)
        total = sum(ours for ours, _ in totals) / sum(peer for _, peer in totals)
        print(f"- A plain model gives its first result {gain:.2f}x as fast, over {count} models.")
        print(f"- It adds {mean(shares):.0%} as much memory at its peak ({total:.0%} in total).")


def residual_network(dtype: str, batch: int = 4, rows: int = 128, blocks: int = 20) -> bytes:
    """Each block is a depthwise and a pointwise convolution, a sum and an activation."""
    rng = np.random.default_rng(0)
    real = dtype == "float32"
    shape = [batch, rows, 32, 32]
    quant = None if real else (0.05, 0)
    window = {"padding": "SAME", "stride_w": 1, "stride_h": 1, "shape": shape}
    g = Graph()
    x = g.input(dtype, shape, quant)
    for _ in range(blocks):
        y = x
        for op, size in (("DEPTHWISE_CONV_2D", (1, 3, 3, 32)), ("CONV_2D", (32, 1, 1, 32))):
            codes = rng.integers(-100, 100, size)
            weights = g.constant(
                (codes / 500 if real else codes).astype(dtype), None if real else (0.002, 0)
            )
            bias = g.constant(np.zeros(32, dtype if real else "int32"), None if real else (1e-4, 0))
            y = g.op(op, y, weights, bias, **window)
        x = g.op("ABS", g.op("ADD", x, y, shape=shape), shape=shape)
    return bytes(g.output(x).build())


def show_growth(repeats: int, folder: Path) -> None:
    print("\n| Ten times the | Type | Time to ready | To first result | Peak memory |")
    print("|---|---|--:|--:|--:|")
    small = {"batch": 1, "rows": 8}
    pairs = {
        "batch": ({}, {"batch": 40}),
        "pixels": ({}, {"rows": 1280}),
        "operators": (small | {"blocks": 250}, small | {"blocks": 2500}),
    }
    for name, sizes in pairs.items():
        for dtype in ("float32", "int8"):
            paths = [folder / f"{name}_{dtype}_{i}.tflite" for i in range(2)]
            for path, size in zip(paths, sizes, strict=True):
                path.write_bytes(apart(partial(residual_network, dtype, **size)))
            [one], [ten] = (measure([(twite.Interpreter, path)], repeats) for path in paths)
            ratios = (f"{b / a:.1f}x" for a, b in zip(astuple(one), astuple(ten), strict=True))
            print(f"| {name} | {dtype} | {' | '.join(ratios)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tflite files")
    parser.add_argument("--twite", default=ROOT / "build/dev/bin/twite", help="the command")
    parser.add_argument("--filter", type=re.compile, default="", help="a regex for model names")
    parser.add_argument("--repeats", type=int, default=7, help="starts of each (default: 7)")
    parser.add_argument("--only", choices=["models", "growth"], help="one of the two tables")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "growth":
            compare_models(arguments, Path(folder))
        if arguments.only != "models":
            show_growth(arguments.repeats, Path(folder))


if __name__ == "__main__":
    main()
