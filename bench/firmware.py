"""Compares `twite sim` with a table of TFLite Micro's figures, and prints Markdown.

The table is tab-separated, with the columns model, core, invoke_instr, ram_total_bytes, flash_bytes
and output_fnv1a. The exit status is 1 if an output differs from the table's or from the host's.
"""

from __future__ import annotations

import argparse
import csv
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

# Twite's key, and the table's.
FIGURES = {
    "instructions": "invoke_instr",
    "ram_bytes": "ram_total_bytes",
    "flash_bytes": "flash_bytes",
}


@dataclass
class Comparison:
    model: str
    ours: list[int]
    ratios: list[float]  # Ours over the peer's.
    exact: bool


def compare(twite: str, models: Path, peer: dict[str, str]) -> Comparison:
    model = models / f"{peer['model']}.tflite"
    command = [twite, "sim", str(model), "--target", peer["core"], "--json"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    if "error" in result:
        sys.exit(f"{peer['model']!r} could not be simulated")
    return Comparison(
        peer["model"],
        [result[key] for key in FIGURES],
        [result[key] / int(peer[column]) for key, column in FIGURES.items()],
        result["matches_host"] and result["output_fnv1a"] == peer["output_fnv1a"],
    )


def print_row(name: str, figures: list[str], ratios: list[float], verdict: str) -> None:
    relative = [f"{1 / ratios[0]:.2f}x", f"{ratios[1]:.0%}", f"{ratios[2]:.0%}"]
    cells = [f"{figure:>12} | {ratio:>7}" for figure, ratio in zip(figures, relative, strict=True)]
    print(f"| {repr(name)[1:-1]:<24} | {' | '.join(cells)} | {verdict:<5} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="the table")
    parser.add_argument("models", type=Path, help="the folder that holds its models")
    parser.add_argument("--twite", default="build/dev/bin/twite", help="the executable")
    parser.add_argument("--filter", default="", help="a regex for 'model core'")
    options = parser.parse_args()
    with options.baseline.open(newline="") as file:
        peers = list(csv.DictReader(file, delimiter="\t"))
    peers = [peer for peer in peers if re.search(options.filter, f"{peer['model']} {peer['core']}")]

    exact = True
    for core in sorted({peer["core"] for peer in peers}):
        headings = "Instructions |   Fewer |    RAM bytes | Of peer |  Flash bytes | Of peer"
        print(f"| {repr(core)[1:-1]:<24} | {headings} | Exact |")
        print(f"|{'-' * 26}|{('-' * 13 + ':|' + '-' * 8 + ':|') * 3}-------|")
        rows = []
        for peer in (peer for peer in peers if peer["core"] == core):
            rows.append(row := compare(options.twite, options.models, peer))
            figures = [f"{figure:,}" for figure in row.ours]
            print_row(row.model, figures, row.ratios, "yes" if row.exact else "NO")
            exact &= row.exact
        means = [geometric_mean(row.ratios[i] for row in rows) for i in range(len(FIGURES))]
        print_row("Geometric mean", [""] * len(FIGURES), means, "")
        print()
    return 0 if exact else 1


if __name__ == "__main__":
    sys.exit(main())
