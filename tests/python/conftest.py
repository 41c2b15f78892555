import itertools
import json
import os
import subprocess
import sys
import zlib
from functools import partial

import numpy as np
import pytest
from support import Graph, Twite
from support.emulators import EMULATORS, Emulated
from support.paths import BUILD_DIR, require_shared

sys.path.insert(0, str(BUILD_DIR / "python"))

# PoCL would build each kernel a second time, for its size of work-group.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

INSTRUCTION_SETS = ["scalar", "avx2", "avxvnni", "avx512", "zen5", "neon", "neondot"]


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name and parameters."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(scope="session")
def shared():
    """The folder that holds models/ and inputs/."""
    return require_shared()


@pytest.fixture(scope="session")
def twite_command():
    """Runs the `twite` executable, checks its exit code and gives the finished process."""

    def run(*arguments, exit_code=0, **options):
        command = [BUILD_DIR / "bin" / "twite", *map(str, arguments)]
        process = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert process.returncode == exit_code, process.stdout + process.stderr
        return process

    return run


@pytest.fixture
def save(tmp_path):
    """Writes a Graph, bytes, an array or a Pillow image to a new file, and gives its path."""
    numbers = itertools.count()

    def write(contents, name=None, **image_options):
        kinds = {Graph: ".tflite", bytes: ".bin", np.ndarray: ".npy"}
        path = tmp_path / (name or f"{next(numbers)}{kinds.get(type(contents), '.png')}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            if isinstance(contents, np.ndarray):
                np.save(file, contents)
            elif isinstance(contents, Graph | bytes):
                file.write(contents.build() if isinstance(contents, Graph) else contents)
            else:
                contents.save(file, **image_options)
        return path

    return write


@pytest.fixture
def report(twite_command):
    """A command's JSON."""

    def run(*arguments, **options):
        return json.loads(twite_command(*arguments, "--json", **options).stdout)

    return run


def _cpu_has(name):
    import twite

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TWITE_ISA", name)
        try:
            return twite.instruction_set() == name
        except ValueError:
            return False


def pytest_generate_tests(metafunc):
    if "isa" in metafunc.fixturenames:
        metafunc.parametrize("isa", list(filter(_cpu_has, INSTRUCTION_SETS)), indirect=True)
    if "target" in metafunc.fixturenames:
        emulated = [pytest.param(name, marks=pytest.mark.slow) for name in EMULATORS]
        metafunc.parametrize(
            "target", [*filter(_cpu_has, INSTRUCTION_SETS), *emulated], indirect=True
        )


@pytest.fixture
def isa(request, monkeypatch):
    """Repeats the test with TWITE_ISA set to each instruction set that this CPU has."""
    monkeypatch.setenv("TWITE_ISA", request.param)
    return request.param


@pytest.fixture
def target(request, monkeypatch):
    """Like `isa`, with emulated CPUs as slow tests. `target(num_threads)` gives the engine."""
    if request.param in EMULATORS:
        return partial(Emulated, request.param)
    monkeypatch.setenv("TWITE_ISA", request.param)
    return Twite
