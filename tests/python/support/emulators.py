"""Runs Twite on CPUs that this machine lacks, under QEMU. `make verify` builds what it needs."""

import io
import os
import subprocess
import tempfile

import numpy as np

from support.engines import Engine
from support.paths import BUILD_DIR
from support.tensors import TYPE_NAMES

RUNNER = "bin/twite_raw_runner"
ARM_RUNNER = ["-L", "/usr/aarch64-linux-gnu", BUILD_DIR.parent / "aarch64" / RUNNER]

# Each CPU is the oldest with that instruction set, so that a newer instruction would trap.
EMULATORS = {
    "haswell": ("avx2", ["qemu-x86_64", "-cpu", "Haswell", BUILD_DIR / RUNNER]),
    "cortex_a53": ("neon", ["qemu-aarch64", "-cpu", "cortex-a53", *ARM_RUNNER]),
    "cortex_a76": ("neondot", ["qemu-aarch64", "-cpu", "cortex-a76", *ARM_RUNNER]),
}


class Emulated(Engine):
    def __init__(self, cpu, num_threads=1):
        self.name = f"Twite({cpu}, num_threads={num_threads})"
        self.isa, self.command = EMULATORS[cpu]
        self.num_threads = num_threads

    def run_calls(self, model, calls):
        with tempfile.NamedTemporaryFile() as file:
            file.write(self.content(model))
            file.flush()
            process = subprocess.run(
                [*self.command, file.name, str(self.num_threads), str(len(calls))],
                input=b"".join(value.tobytes() for inputs in calls for value in inputs),
                env=os.environ | {"TWITE_ISA": self.isa},
                capture_output=True,
                check=False,
            )
        assert process.returncode == 0, process.stderr.decode(errors="replace")
        outputs = list(_read_tensors(io.BytesIO(process.stdout)))
        count = len(outputs) // len(calls)
        return [outputs[start : start + count] for start in range(0, len(outputs), count)]


def _read_tensors(stream):
    while header := stream.read(8):
        code, rank = np.frombuffer(header, np.int32)
        shape = np.frombuffer(stream.read(4 * rank), np.int32)
        dtype = np.dtype(TYPE_NAMES[code])
        yield np.frombuffer(stream.read(shape.prod() * dtype.itemsize), dtype).reshape(shape)
