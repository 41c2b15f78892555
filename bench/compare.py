"""Times Twite beside LiteRT (with XNNPACK) and OpenVINO, on every model in a folder."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import report
from engines import twin_loaders, versions
from measure import Measurement, measure
from roofline import multiply_peaks

PEERS = ["LiteRT", "OpenVINO"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of .tflite files")
    parser.add_argument("--filter", type=re.compile, default="", help="a regex for model names")
    parser.add_argument("--threads", type=int, default=1, help="for every engine (default: 1)")
    parser.add_argument("--seconds", type=float, default=2, help="time for a model (default: 2)")
    parser.add_argument("--without", action="append", default=[], choices=PEERS, help="skip a peer")
    parser.add_argument("--output", type=Path, help="a folder for results.md and results.svg")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    arguments.models = sorted(
        path
        for path in arguments.folder.glob("*")
        if path.suffix.lower() == ".tflite" and arguments.filter.search(path.stem)
    )
    if not arguments.models:
        parser.error(f"{arguments.folder} has no matching .tflite file")
    return arguments


def silence_logs() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def measure_apart(path: Path, arguments: argparse.Namespace) -> Measurement:
    """Each model has a process of its own, so that a crash loses only its row."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence_logs) as process:
        try:
            settings = arguments.threads, arguments.seconds, arguments.without
            return process.submit(measure, path, *settings).result()
        except BrokenProcessPool:
            return Measurement(path.stem, failures={"one engine": "the process crashed"})


def main() -> None:
    arguments = parse_arguments()
    lines = []

    def show(text: str) -> None:
        lines.append(text)
        print(text, flush=True)

    engines = ", ".join(f"{name} {version}" for name, version in versions().items())
    title = f"{engines}; threads: {arguments.threads}"
    twins = sorted({name for path in arguments.models for name in twin_loaders(path)})
    columns = ["Twite", *(peer for peer in PEERS if peer not in arguments.without), *twins]
    table = report.Table(columns, [path.stem for path in arguments.models], arguments.threads)
    show(f"{title}\n\n{table.header()}")
    multiply_peaks()  # Once, for all of the models' processes.
    results = []
    for path in arguments.models:
        results.append(measure_apart(path, arguments))
        show(table.row(results[-1]))
    show(f"\n{report.summary(results)}")

    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
        (arguments.output / "results.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
        report.draw_chart(results, title, arguments.output / "results.svg")
        print(f"\nWrote results.md and results.svg in {arguments.output}")


if __name__ == "__main__":
    main()
