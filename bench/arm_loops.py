"""Models the Arm kernels' inner loops with llvm-mca, as a share of the multiply issue rate.

It is a model of a Neoverse N1, the nearest to a Raspberry Pi 5, and not a measurement.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

OBJECTS = [
    "twite_neondot.dir/simd/dot/int8_tiles.cc.o",
    "twite_neon.dir/simd/float_tiles.cc.o",
    "twite_neondot.dir/simd/dot/sliding.cc.o",
    "twite_neon.dir/simd/depthwise.cc.o",
]
MULTIPLY = re.compile(r"sdot|fmla")
# Whatever else takes a turn of one of the two vector pipes.
VECTOR = re.compile(r"(?!ld|st)\w+\s+v\d")
BRANCH = re.compile(r"((?:b|b\.\w+|cbn?z|tbn?z)\s.*)0x(\w+)")
MULTIPLIES_PER_CYCLE = 2
ITERATIONS = 200


def run(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def functions(path: Path) -> Iterator[tuple[str, dict[int, str]]]:
    """Each one's name, and its instructions by address."""
    listing = run("llvm-objdump-19", "-dC", "--no-show-raw-insn", "--mattr=+dotprod", path)
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)+)", listing, re.MULTILINE):
        lines = re.findall(r"^ *(\w+):\s+([^<\n]*)", body, re.MULTILINE)
        short = re.sub(r"void |twite::simd::|\(anonymous namespace\)::|\(\w+Job.*", "", name)
        yield short.split("(")[0], {int(address, 16): code.strip() for address, code in lines}


def usual_path(code: dict[int, str], start: int) -> dict[int, str]:
    """Once round the loop that starts here, or nothing if none does.

    The kernels mark their rare branches, so no conditional one is taken but the last.
    """
    path: dict[int, str] = {}
    address = start
    while address in code and address not in path and not code[address].startswith("ret"):
        branch = BRANCH.match(code[address])
        path[address] = f"{branch[1]}." if branch else code[address]
        target = int(branch[2], 16) if branch else None
        if target in path:
            return path if target == start else {}
        address = target if target and code[address].split()[0] == "b" else address + 4
    return path if address == start else {}


def count(pattern: re.Pattern[str], body: Iterable[str]) -> int:
    return sum(pattern.match(line) is not None for line in body)


def main_loop(code: dict[int, str]) -> list[str]:
    """The innermost with the most multiplies. Of several, the longer ones are for edges."""
    starts = {int(found[2], 16) for text in code.values() if (found := BRANCH.match(text))}
    loops = [usual_path(code, start) for start in sorted(starts)]
    sized = [(count(MULTIPLY, loop.values()), loop) for loop in loops]
    innermost = [
        list(loop.values())
        for size, loop in sized
        if not any(0 < fewer < size and other.keys() & loop.keys() for fewer, other in sized)
    ]
    return max(innermost, key=lambda body: (count(MULTIPLY, body), -len(body)), default=[])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with the aarch64 preset")
    folder = parser.parse_args().build / "src" / "kernels" / "CMakeFiles"
    print("| Loop | Multiplies | Cycles | Of the issue rate | Vector pipes busy |")
    print("|---|--:|--:|--:|--:|")
    for path in OBJECTS:
        for name, code in functions(folder / path):
            body = main_loop(code)
            multiplies = count(MULTIPLY, body)
            if multiplies < 4:
                continue
            options = "-mtriple=aarch64", "-mcpu=neoverse-n1", f"-iterations={ITERATIONS}"
            report = run("llvm-mca-19", *options, text="\n".join(body))
            cycles = int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS
            turns = MULTIPLIES_PER_CYCLE * cycles
            shares = f"{multiplies / turns:.0%} | {count(VECTOR, body) / turns:.0%}"
            print(f"| `{name}` | {multiplies} | {cycles:.1f} | {shares} |")


if __name__ == "__main__":
    main()
