"""Times what a call from Python costs, on a model that does almost nothing."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert
from engines import Inference, load_interpreter, make_inputs
from measure import take_turns

import twite

ROWS = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a tiny .tflite file, with a batch size of 1")
    parser.add_argument("--seconds", type=float, default=2, help="in all (default: 2)")
    arguments = parser.parse_args()

    inputs = make_inputs(twite.Interpreter(arguments.model))
    model = twite.load(arguments.model, shapes={i: x.shape for i, x in enumerate(inputs)})
    named = {spec.name: x for spec, x in zip(model.inputs, inputs, strict=True)}
    batch = [np.repeat(x, ROWS, axis=0) for x in inputs]
    peer, per_row = "LiteRT: set, invoke, get", f"model(batch), for each of {ROWS} rows"
    calls: dict[str, Inference] = {
        peer: load_interpreter(litert.Interpreter, arguments.model, 1, inputs),
        "twite.Interpreter: the same": load_interpreter(
            twite.Interpreter, arguments.model, 1, inputs
        ),
        "model(x)": lambda: model(*inputs),
        "model(name=x)": lambda: model(**named),
        per_row: partial(model, *batch),
        "model.submit(x).result()": lambda: model.submit(*inputs).result(),
    }
    seconds = take_turns(calls, arguments.seconds)
    seconds[per_row] /= ROWS
    print("| Call | µs | Of LiteRT's time |\n|---|---:|---:|")
    for name, time in seconds.items():
        print(f"| {name} | {time * 1e6:.2f} | {time / seconds[peer]:.2f} |")


if __name__ == "__main__":
    main()
