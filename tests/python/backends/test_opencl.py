"""What is OpenCL's own: what it takes, its cache of programs, and how it fails."""

import json
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from support import Graph, programs

FOLDER = Path(__file__).parent


@pytest.fixture
def disguise(tmp_path):
    """Builds disguise.cc with a macro, and gives the variable that makes Twite use it."""

    def build(macro):
        library = tmp_path / f"{macro}.so"
        options = ["-shared", "-fPIC", f"-D{macro}", "-Wl,--no-as-needed", "-l:libOpenCL.so.1"]
        programs.run("c++", FOLDER / "disguise.cc", *options, "-o", library)
        return {"TWITE_OPENCL_LIBRARY": str(library)}

    return build


@pytest.fixture
def square(save):
    """A model of one kernel, and an input for it."""
    g = Graph()
    x = g.input("float32", [8])
    return save(g.output(g.op("MUL", x, x, shape=[8]))), save(np.arange(8, dtype="float32"))


@pytest.fixture
def run(twite_command, square, tmp_path):
    """Runs it with these environment variables. It must be right, unless it is to fail."""

    def command(backend="opencl", exit_code=0, **variables):
        environment = os.environ | {"TWITE_CACHE_DIR": str(tmp_path / "cache")} | variables
        arguments = [*square, "--backend", backend, "--save", tmp_path / "out"]
        process = twite_command("run", *arguments, env=environment, exit_code=exit_code)
        if exit_code == 0:
            [result] = (tmp_path / "out").iterdir()
            assert np.load(result).tolist() == [i * i for i in range(8)]
            result.unlink()
        return " ".join(process.stderr.split())

    return command


def test_devices_lists_the_cpu_and_opencl(report):
    devices = report("devices")["devices"]
    assert [device["backend"] for device in devices[:2]] == ["cpu", "opencl:0"]
    assert all(device["usable"] and device["name"] for device in devices[:2])


def test_check_says_what_went_where_and_why(twite_command, save):
    g = Graph()
    x = g.input("float32", [8])
    total = g.op("CUMSUM", g.op("MUL", x, x, shape=[8]), np.int32(0), shape=[8])
    model = save(g.output(g.op("MUL", total, total, shape=[8])))
    text = twite_command("check", model, "--backend", "opencl").stdout
    assert "takes 2 of 3 kernels, in 2 pieces" in text
    assert "On the CPU, as there is no OpenCL kernel for CumulativeSum<float>" in text
    assert "at node 1 (CUMSUM" in text


def test_compare_takes_a_device_for_each_side(twite_command, square):
    model, array = square
    for devices, count in (("opencl", 1), ("opencl,cpu", 1), ("opencl,opencl", 2)):
        text = twite_command("compare", model, model, array, "--backend", devices).stdout
        assert " ".join(text.split()).count(".tflite on opencl") == count


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("TWITE_OPENCL_LIBRARY", "cannot be loaded"), ("OCL_ICD_VENDORS", "finds no driver")],
)
def test_without_opencl_only_asking_for_it_fails(run, twite_command, tmp_path, variable, cause):
    (tmp_path / "empty").mkdir()
    missing = {variable: str(tmp_path / "empty")}
    assert cause in run(exit_code=5, **missing)
    run("cpu", **missing)
    listing = twite_command("devices", "--json", env=os.environ | missing).stdout
    cpu, opencl = json.loads(listing)["devices"]
    assert cpu["usable"]
    assert not opencl["usable"]
    assert cause in opencl["problem"]


def test_a_wrong_name_lists_the_right_ones(run):
    assert "choose from cpu, opencl" in run("cuda", exit_code=2)
    for name in ("opencl:99", "opencl:", "opencl:-1", "opencl:0x"):
        assert "no such device; the last is opencl:" in run(name, exit_code=2)


def test_a_failed_build_gives_the_compilers_words(run, disguise, tmp_path):
    message = run(exit_code=5, **disguise("BROKEN_COMPILER"))
    assert "opencl:0: the driver's compiler failed on a kernel" in message
    assert "out of order" in message
    assert list((tmp_path / "cache" / "opencl").iterdir()) == []


def test_a_device_with_memory_of_its_own_conforms_at_the_edges(disguise, report):
    variables = disguise("OWN_MEMORY")
    assert not report("devices", env=os.environ | variables)["devices"][1]["shares_memory"]
    cases = "pieces or state or shapes or instances"
    suite = FOLDER / "test_conformance.py"
    programs.run_python("-m", "pytest", suite, "-k", cases, variables=variables)


def test_programs_are_cached_privately_and_checked(run, disguise, tmp_path):
    run()
    folder = tmp_path / "cache" / "opencl"
    [entry] = folder.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, entry)] == [0o700, 0o600]

    # With a compiler that cannot work, a run succeeds only if it uses the entry.
    broken = disguise("BROKEN_COMPILER")
    run(**broken)
    folder.chmod(0o777)
    run(exit_code=5, **broken)
    folder.chmod(0o700)

    whole = entry.read_bytes()
    for damaged in (whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1])):
        entry.write_bytes(damaged)
        run(exit_code=5, **broken)
    run()
    run(**broken)


def test_a_cache_that_is_off_or_cannot_be_made_is_no_error(run, square):
    run(TWITE_CACHE_DIR="")
    run(TWITE_CACHE_DIR=str(square[0]))
