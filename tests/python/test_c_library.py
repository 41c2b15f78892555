"""What the two shared libraries export, and the C example."""

import re

import numpy as np
from PIL import Image
from support.paths import BUILD_DIR, ROOT
from support.programs import run
from support.small_models import DEMO_PATH


def symbols(library, kind):
    listing = run("nm", "--dynamic", kind, "--format=just-symbols", BUILD_DIR / "lib" / library)
    return set(listing.stdout.split()) - {"VERS_1.0"}


def test_the_c_library_exports_every_declared_function_and_nothing_foreign():
    declared = {
        f"{name}@@VERS_1.0"
        for header in (ROOT / "include" / "tensorflow").rglob("*.h")
        for name in re.findall(r"TFL_CAPI_EXPORT\s[^;(#]*?\b(TfLite\w+)\(", header.read_text())
    }
    exported = symbols("libtensorflowlite_c.so", "--defined-only")
    assert len(declared) > 200
    assert declared - exported == set()
    assert [name for name in exported if not re.match(r"k?TfLite\w+@@VERS_1\.0", name)] == []


def test_the_plugin_exports_two_functions_and_imports_none_of_litert():
    assert symbols("libtwite_delegate.so", "--defined-only") == {
        "tflite_plugin_create_delegate",
        "tflite_plugin_destroy_delegate",
    }
    imported = symbols("libtwite_delegate.so", "--undefined-only")
    assert [name for name in imported if re.search("(?i)tflite|twite", name)] == []


def test_the_c_example_reads_a_seven(tmp_path):
    seven = Image.open(DEMO_PATH.with_name("seven.png"))
    pixels = np.asarray(seven.convert("L").resize((8, 8), Image.Resampling.BOX))
    (pixels ^ 0x80).tofile(tmp_path / "seven.bin")
    example = [BUILD_DIR / "bin" / "classify", DEMO_PATH]
    assert re.fullmatch(r"class 7, .*twite.*\n", run(*example, tmp_path / "seven.bin").stdout)
    wrong = run(*example, DEMO_PATH.with_name("labels.txt"), succeeds=False)
    assert (wrong.returncode, f"must have {pixels.size} bytes" in wrong.stderr) == (1, True)
