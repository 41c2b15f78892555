"""Times Twite's plugin inside LiteRT, beside Twite itself and LiteRT alone, on a folder of models.

Each engine is timed on `invoke()`, since the host's copies in and out are not the plugin's.
"""

from __future__ import annotations

import argparse
import contextlib
import re
from pathlib import Path
from typing import Any

from ai_edge_litert import interpreter as litert
from engines import Arrays, Inference, make_inputs, mend_for_peers
from measure import take_turns

import twite

ENGINES = ["Twite", "plugin", "LiteRT"]
# The plugin should cost no more than this over Twite's own time.
ALLOWED_RATIO = 1.1
ALLOWED_SECONDS = 2e-6


def ready(interpreter: Any, inputs: Arrays) -> Inference:
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    invoke: Inference = interpreter.invoke
    return invoke


def is_whole(interpreter: Any) -> bool:
    """Whether one delegate node gives all the outputs, from inputs and constants alone."""
    operators = interpreter._get_ops_details()
    delegated = [op for op in operators if op["op_name"] == "DELEGATE"]
    computed = {tensor for op in operators for tensor in op["outputs"]}
    outputs = {details["index"] for details in interpreter.get_output_details()}
    return (
        len(delegated) == 1
        and computed.isdisjoint(delegated[0]["inputs"])
        and outputs <= set(delegated[0]["outputs"])
    )


def row(path: Path, threads: int, seconds: float) -> str:
    own = twite.Interpreter(path, num_threads=threads)
    inputs = make_inputs(own)
    engines = {"Twite": ready(own, inputs)}
    settings = {"model_content": mend_for_peers(path.read_bytes()), "num_threads": threads}
    plugin = litert.load_delegate(twite.delegate_path())
    guest = litert.Interpreter(**settings, experimental_delegates=[plugin])
    whole = is_whole(guest)
    engines["plugin"] = ready(guest, inputs)
    with contextlib.suppress(RuntimeError):  # The plugin has operators that LiteRT lacks.
        engines["LiteRT"] = ready(litert.Interpreter(**settings), inputs)
    times = take_turns(engines, seconds)
    within = times["plugin"] <= times["Twite"] * ALLOWED_RATIO + ALLOWED_SECONDS
    verdict = ("yes" if within else "NO") if whole else "in parts"
    cells = [f"{times[name] * 1e6:.1f}" if name in times else "" for name in ENGINES]
    return " | ".join([*cells, verdict])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tflite files")
    parser.add_argument("--filter", type=re.compile, default="", help="a regex for model names")
    parser.add_argument("--threads", type=int, default=1, help="for every engine (default: 1)")
    parser.add_argument("--seconds", type=float, default=1, help="time for a model (default: 1)")
    arguments = parser.parse_args()
    print("| Model | Twite µs | Plugin µs | LiteRT µs | Within 10% + 2 µs |")
    print("|---|--:|--:|--:|---|")
    for path in sorted(arguments.folder.glob("*.tflite")):
        if not arguments.filter.search(path.stem):
            continue
        try:
            cells = row(path, arguments.threads, arguments.seconds)
        except (ValueError, RuntimeError):
            cells = " | | | does not run"
        print(f"| {path.stem} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
