"""Times one model on every engine."""

from __future__ import annotations

import gc
import math
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from engines import Arrays, Inference, Loader, load_twite, loaders, make_inputs, mend_for_peers
from roofline import roofline_seconds

import twite

# Engines take turns this long, so that a change in the machine's speed falls on all alike.
TURN_SECONDS = 0.002
LEAST_TURNS = 7
# A load is repeated this often, unless it is slow.
LOADS = 3
SLOW_LOAD_SECONDS = 0.2
# Other processes only ever add time, so a low percentile is steadier than the median.
PERCENTILE = 10


@dataclass
class Measurement:
    model: str
    group: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    load_seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    # The least time that the threads given could take: see roofline.py.
    roofline_seconds: float = 0
    # Twite's time on one thread, if it was given more.
    alone_seconds: float | None = None

    @property
    def speedup(self) -> float | None:
        """Over the fastest peer."""
        peers = [seconds for engine, seconds in self.seconds.items() if engine != "Twite"]
        return min(peers) / self.seconds["Twite"] if peers and "Twite" in self.seconds else None

    @property
    def of_roofline(self) -> float:
        return self.roofline_seconds / self.seconds.get("Twite", math.inf)

    @property
    def thread_gain(self) -> float | None:
        return self.alone_seconds and self.alone_seconds / self.seconds["Twite"]


def measure(path: Path, threads: int, budget_seconds: float, skipped: list[str]) -> Measurement:
    result = Measurement(path.stem)
    try:
        interpreter = twite.Interpreter(path)
        inputs = make_inputs(interpreter)
        result.group = classify(interpreter)
        result.roofline_seconds = roofline_seconds(interpreter, path) / threads
    except (ValueError, RuntimeError) as error:
        result.failures["Twite"] = str(error)
        return result
    del interpreter
    with tempfile.TemporaryDirectory() as folder:
        for_peers = Path(folder) / "model.tflite"
        for_peers.write_bytes(mend_for_peers(path.read_bytes()))
        chosen = {name: load for name, load in loaders(path).items() if name not in skipped}
        engines = load_engines(chosen, path, for_peers, threads, inputs, result)
        if threads > 1 and "Twite" in engines:
            engines["alone"] = load_twite(path, 1, inputs)
        result.seconds = take_turns(engines, budget_seconds)
        result.alone_seconds = result.seconds.pop("alone", None)
    return result


def classify(interpreter: twite.Interpreter) -> str:
    """A model is "integer" if more of its operators give 8- or 16-bit codes than give floats."""
    operators = interpreter._get_ops_details()
    results = [np.dtype(kind) for op in operators for kind in op["result_types"][:1]]
    codes = sum(kind.kind in "iu" and kind.itemsize <= 2 for kind in results)
    return "integer" if codes > sum(kind.kind == "f" for kind in results) else "float"


def load_engines(
    chosen: dict[str, Loader],
    path: Path,
    for_peers: Path,
    threads: int,
    inputs: Arrays,
    result: Measurement,
) -> dict[str, Inference]:
    engines = {}
    expected_sizes = None
    for name, load in chosen.items():
        try:
            times: list[float] = []
            while len(times) < LOADS and sum(times) < SLOW_LOAD_SECONDS:
                start = time.perf_counter()
                infer = load(path if name == "Twite" else for_peers, threads, inputs)
                times.append(time.perf_counter() - start)
            outputs = infer()
            sizes = sorted(map(np.size, outputs.values() if isinstance(outputs, dict) else outputs))
        except Exception as error:  # Each engine has exception types of its own.
            result.failures[name] = str(error)
            continue
        expected_sizes = expected_sizes or sizes
        if sizes != expected_sizes or not any(sizes):
            result.failures[name] = f"its outputs have {sizes} elements; expected {expected_sizes}"
            continue
        engines[name] = infer
        result.load_seconds[name] = min(times)
    return engines


def time_calls(infer: Inference, calls: int) -> float:
    infer()  # Brings the weights back into the cache after the other engines' turns.
    start = time.perf_counter()
    for _ in range(calls):
        infer()
    return (time.perf_counter() - start) / calls


def take_turns(engines: dict[str, Inference], budget_seconds: float) -> dict[str, float]:
    gc.disable()
    deadline = time.perf_counter() + budget_seconds
    samples = {name: [time_calls(infer, 1)] for name, infer in engines.items()}
    turns = 0
    while engines and (turns < LEAST_TURNS or time.perf_counter() < deadline):
        for name, infer in engines.items():
            calls = max(1, int(TURN_SECONDS / min(samples[name])))
            samples[name].append(time_calls(infer, calls))
        turns += 1
    gc.enable()
    return {name: float(np.percentile(times[1:], PERCENTILE)) for name, times in samples.items()}
