"""What `cmake --install` gives, used as another project would use it."""

import os
import platform

import numpy as np
import pytest
from PIL import Image
from support.paths import BUILD_DIR, ROOT
from support.programs import run
from support.small_models import DEMO_PATH

import twite

PROJECT = ROOT / "examples" / "cmake_project"
SEVEN = (np.asarray(Image.open(DEMO_PATH.with_name("seven.png")).resize((8, 8))) ^ 128).tobytes()
RUNTIMES = ("libc.so", "libm.so", "libstdc++.so", "libgcc_s.so", "ld-linux")
C_PROGRAM = """
#include "tflite/c/c_api.h"
int main(void) { return TfLiteSchemaVersion() != 3; }
"""


def output(*command, **options):
    return run(*command, text=False, **options).stdout.decode()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD_DIR, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def pkg_config(prefix, name):
    [folder] = prefix.glob("lib*/**/pkgconfig")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(folder)}
    return output("pkg-config", "--cflags", "--libs", name, env=environment).split()


def test_find_package(prefix, tmp_path):
    run("cmake", "-GNinja", "-S", PROJECT, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert output(tmp_path / "best_class", DEMO_PATH, input=SEVEN) == "7\n"


def test_pkg_config(prefix, tmp_path):
    program = tmp_path / "program"
    run("c++", "-std=c++20", PROJECT / "best_class.cc", "-o", program, *pkg_config(prefix, "twite"))
    assert output(program, DEMO_PATH, input=SEVEN) == "7\n"

    flags = pkg_config(prefix, "tensorflowlite_c")
    [folder] = [flag[2:] for flag in flags if flag.startswith("-L")]
    run("cc", "-xc", "-", "-o", program, *flags, input=C_PROGRAM)
    run(program, env={"LD_LIBRARY_PATH": folder})


@pytest.mark.parametrize(
    ("library", "api"),
    [
        (twite.c_library_path(), ("TfLite", "kTfLite", "VERS_1.0")),
        (twite.delegate_path(), ("tflite_plugin_", "TFL_TheStableDelegate")),
        (twite._twite.__file__, ("PyInit__twite", "TfLite")),
    ],
    ids=["C library", "plugin", "extension"],
)
def test_shared_libraries_export_only_their_api_and_need_only_the_runtimes(library, api):
    names = output("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert names
    assert [name for name in names if not name.startswith(api)] == []
    headers = map(str.split, output("objdump", "--private-headers", library).splitlines())
    needed = [words[1] for words in headers if words[:1] == ["NEEDED"]]
    assert needed
    assert [name for name in needed if not name.startswith(RUNTIMES)] == []


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the build is for another CPU")
def test_the_first_x86_64_processors_give_the_same_answer(prefix):
    command = [prefix / "bin" / "twite", "run", DEMO_PATH, DEMO_PATH.with_name("seven.png")]
    assert output("qemu-x86_64", "-cpu", "Opteron_G1", *command) == output(*command)
