"""Runs the fuzzers in turn, and reports the lines of the reader and the operators that they reach.

It stops at the first finding, which is saved in the build folder as crash-<hash>. The corpus is
kept there too, so each run carries on from the last.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[1] / "src"


def fuzz(build, corpus, target, seconds):
    findings = HERE / "findings" / target
    command = [
        build / "bin" / "twite_fuzz",
        f"--target={target}",
        f"-max_total_time={seconds}",
        f"-artifact_prefix={build}/",
        "-max_len=32768",
        "-mutate_depth=3",
        "-malloc_limit_mb=256",
        "-entropic=0",  # With this many features, its bookkeeping takes most of the time.
        "-print_funcs=0",
        "-verbosity=0",
        "-print_final_stats=1",
        corpus / target,
        *([findings] if findings.is_dir() else []),
    ]
    settings = {
        "LLVM_PROFILE_FILE": str(build / f"{target}.profraw"),
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "ASAN_OPTIONS": "handle_abort=1:malloc_context_size=0:quarantine_size_mb=32",
    }
    print(f"Fuzzing {target} for {seconds} seconds", flush=True)
    if subprocess.run(command, env=settings | os.environ, check=False).returncode != 0:
        sys.exit(f"To see it again: {command[0]} {command[1]} FILE")


def report_coverage(build, targets):
    profile = build / "fuzz.profdata"
    raw = [build / f"{target}.profraw" for target in targets]
    subprocess.run(["llvm-profdata-14", "merge", "-o", profile, *raw], check=True)
    inputs = [build / "bin" / "twite_fuzz", f"-instr-profile={profile}"]
    for folder in ("tflite", "ops"):
        export = ["llvm-cov-14", "export", "-summary-only", *inputs, SOURCES / folder]
        summary = json.loads(subprocess.run(export, check=True, capture_output=True).stdout)
        lines = summary["data"][0]["totals"]["lines"]
        print(
            f"src/{folder}: {lines['covered']} of {lines['count']} lines, {lines['percent']:.1f}%"
        )
    pages = build / "coverage"
    show = ["llvm-cov-14", "show", "-format=html", f"-output-dir={pages}", *inputs]
    subprocess.run([*show, SOURCES / "tflite", SOURCES / "ops"], check=True)
    print(f"Line by line: {pages / 'index.html'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder of the fuzz preset")
    parser.add_argument("targets", nargs="*", help="the default is all of them")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    corpus = build / "corpus"
    if not corpus.is_dir():
        subprocess.run([sys.executable, HERE / "seeds.py", corpus], check=True)
    targets = arguments.targets or sorted(folder.name for folder in corpus.iterdir())
    for target in targets:
        fuzz(build, corpus, target, arguments.seconds)
    report_coverage(build, targets)


if __name__ == "__main__":
    main()
