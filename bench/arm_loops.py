"""Models the Arm kernels' inner loops with llvm-mca, as a share of the multiply issue rate.

It is a model of a Neoverse N1, the nearest to a Raspberry Pi 5, and not a measurement.
"""

from __future__ import annotations

import argparse
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

OBJECTS = {
    "sdot": "twite_neondot.dir/simd/dot/int8_tiles.cc.o",
    "fmla": "twite_neon.dir/simd/float_tiles.cc.o",
}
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


def innermost_loops(code: dict[int, str]) -> Iterator[list[str]]:
    """Those that branch only at their end, without that branch."""
    targets = {
        address: int(found[1], 16)
        for address, text in code.items()
        if (found := re.match(r"(?:b|b\.\w+|cbn?z|tbn?z)\s.*0x(\w+)", text))
    }
    for end, start in targets.items():
        body = range(start, end, 4)
        if body and start in code and not any(address in targets for address in body):
            yield [code[address] for address in body]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with the aarch64 preset")
    folder = parser.parse_args().build / "src" / "kernels" / "CMakeFiles"
    print("| Loop | Multiplies | Cycles | Of the issue rate |\n|---|--:|--:|--:|")
    for multiply, path in OBJECTS.items():
        for name, code in functions(folder / path):
            loops = [(sum(i.startswith(multiply) for i in b), b) for b in innermost_loops(code)]
            count, body = max(loops, default=(0, []))
            if count < 4:
                continue
            options = "-mtriple=aarch64", "-mcpu=neoverse-n1", f"-iterations={ITERATIONS}"
            report = run("llvm-mca-19", *options, text="\n".join(body))
            cycles = int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS
            share = count / MULTIPLIES_PER_CYCLE / cycles
            print(f"| `{name}` | {count} | {cycles:.1f} | {share:.0%} |")


if __name__ == "__main__":
    main()
