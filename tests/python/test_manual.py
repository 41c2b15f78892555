"""The manual: its shell and Python examples run, its C and C++ ones compile, and its links lead on.

An example may use the files that `folder` makes, the names in `python_names` and those in the two
preludes. A block whose first line is a comment such as `// cube.cc` is that file.
"""

import os
import re
import shlex
import shutil
import sys
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image
from support import Graph, pack, unpack
from support.paths import BUILD_DIR, ROOT, delegate_path
from support.programs import run
from support.small_models import DEMO_PATH

import twite

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# These install, build Twite, or run its benchmarks and tests. Only the files and the `make` targets
# that they name are checked.
NOT_RUN = re.compile(r"^(make|cmake|sudo|pip|go) |\b(bench|tests)/\S+\.py\b")

CPP_PRELUDE = """
#include <gtest/gtest.h>
#include "backends/backend.h"
#include "graph/conv.h"
#include "twite/async.h"
#include "twite/device_runner.h"
#include "twite/twite.h"
namespace graph = twite::graph;
namespace portable = twite::portable;
extern const twite::kit::Kernel kCube;
extern std::string path;
extern std::span<const std::byte> pixels;
extern twite::Result<twite::Model> model, day, night;
extern twite::Result<twite::Instance> instance;
extern twite::Result<twite::AsyncRunner> first, second;
extern twite::Task producer, consumer;
extern twite::KernelCase test;
extern std::vector<twite::KernelOperand> inputs;
extern std::vector<twite::TensorType> outputs;
const TfLiteRegistration* Register_CUBE();
"""

C_PRELUDE = """
#include <string.h>
#include "person.h"
#include "tensorflow/lite/async/c/async_signature_runner.h"
#include "tensorflow/lite/async/c/task.h"
#include "tensorflow/lite/async/interop/c/attribute_map.h"
extern TfLiteInterpreter* interpreter;
extern TfLiteAttributeMap* map;
extern TfLiteBackendBuffer* buffer;
extern TfLiteBufferHandle handle;
extern int fd;
extern int8_t features[];
"""


class Example(NamedTuple):
    line: int
    code: str


def examples(page, language):
    text = page.read_text()
    return [
        Example(text.count("\n", 0, block.start(2)) + 1, block[2])
        for block in FENCED.finditer(text)
        if block[1] == language
    ]


def pages_with(language):
    pages = [page for page in PAGES if examples(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def dense(inputs, outputs):
    g = Graph()
    x = g.input("int8", [1, inputs], (0.1, 0))
    weights = g.constant(np.ones((outputs, inputs), "int8"), (0.1, 0))
    g.output(g.op("FULLY_CONNECTED", x, weights, None, quant=(0.5, 0)))
    g.signature("serve", {"features": x}, {"scores": g.outputs[0]})
    return g.build()


def classifier():
    """The demo model, with a name for an inner tensor."""
    model = unpack(DEMO_PATH.read_bytes())
    [graph] = model.subgraphs
    graph.tensors[graph.operators[0].outputs[0]].name = "global_pool/Mean"
    return pack(model)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Makes the current folder one that stands for a reader's checkout, with models and inputs."""
    monkeypatch.chdir(tmp_path)
    links = {"build/dev": BUILD_DIR, "build/release": BUILD_DIR}
    links |= {name: ROOT / name for name in ("examples", "include")}
    links |= {"labels.txt": DEMO_PATH.with_name("labels.txt")}
    links |= {"libedgetpu.so.1": delegate_path("coral")}
    for name in ("build", "photos"):
        os.mkdir(name)
    for name, target in links.items():
        os.symlink(target, name)
    for name in ("model", "float", "int8", "model_edgetpu"):
        shutil.copy(DEMO_PATH, f"{name}.tflite")
    for name in ("photo.jpg", "photos/a.jpg", "photos/b.jpg"):
        Image.open(DEMO_PATH.with_name("seven.png")).save(name)
    np.save("input.npy", np.zeros((1, 8, 8, 1), "int8"))
    files = {
        "classifier.tflite": classifier(),
        "keywords.tflite": dense(16, 4),
        "first.tflite": dense(16, 4),
        "second.tflite": dense(4, 2),
        "features.bin": bytes(3 * 16),
        "frames": bytes(3 * 16),
        "input.bin": bytes(64),
        "main.cc": b'#include "tensorflow/lite/micro/micro_interpreter.h"\n',
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for page in PAGES:
        for _, code in examples(page, "cpp"):
            if name := re.match(r"// (\w+\.cc)\n", code):
                (tmp_path / name[1]).write_text(code)
    monkeypatch.setenv("PATH", f"{BUILD_DIR / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TWITE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path


def check_without_running(command):
    words = shlex.split(command, comments=True)
    for word in words:
        if re.match(r"(\./)?(bench|tests|python|tools)/", word):
            assert (ROOT / word).exists(), command
    if words[0] == "make":
        run("make", "--dry-run", *words[1:], cwd=ROOT)


@pages_with("sh")
def test_shell_examples_run(page, folder):
    # `python` is this one, with the package and the shim as if they were installed.
    (folder / "sitecustomize.py").write_text("import twite_shim\n")
    paths = [folder, BUILD_DIR / "python", ROOT / "python" / "shim"]
    variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHON": sys.executable}
    for _, code in examples(page, "sh"):
        script = ['python() { "$PYTHON" "$@"; }']
        for command in code.replace("\\\n", " ").replace(" && ", "\n").splitlines():
            if NOT_RUN.search(command):
                check_without_running(command)
            else:
                script.append(command)
        run("bash", "-euxo", "pipefail", "-c", "\n".join(script), env=os.environ | variables)


@pytest.fixture
def python_names(folder, twite_command):
    twite_command("pack", "model.tflite", "-o", "packed.tflite")
    image = np.zeros((1, 8, 8, 1), "int8")
    descriptors = {
        "memfd": os.memfd_create("frames"),
        "frame_ready": os.eventfd(1),
        "scores_ready": os.eventfd(0),
    }
    os.ftruncate(descriptors["memfd"], 4096)
    yield {
        "np": np,
        "twite": twite,
        "image": image,
        "pixels": image,
        "images": [image[0]] * 3,
        "paths": ["input.npy"] * 3,
        "decode": np.load,
        **descriptors,
    }
    for descriptor in descriptors.values():
        os.close(descriptor)


@pages_with("python")
def test_python_examples_run(page, python_names, rng):
    for line, code in examples(page, "python"):
        before = set(python_names)
        exec(compile("\n" * (line - 1) + code, page, "exec"), python_names)
        for name in set(python_names) - before:
            if name.startswith("test_"):
                python_names[name](rng)


def translation_unit(language, prelude):
    """Each example in a function of its own, with its includes at the top."""
    includes, functions = [], []
    for page in PAGES:
        for line, code in examples(page, language):
            if re.match(r"// \w+\.cc\n", code):
                continue  # A shell example builds it.
            includes += re.findall(r"^#include .*\n", code, re.MULTILINE)
            body = f'\n#line {line} "{page}"\n' + re.sub(r"(?m)^#include .*", "", code)
            if " override {" in code:
                body = f"struct Example : twite::backends::Backend {{{body}}};"
            result = "twite::Status" if re.search(r"return .*status", code) else "void"
            functions.append(f"{result} Example{len(functions)}(void) {{{body}}}\n")
    assert functions
    return "".join([prelude, *includes, *functions])


def test_c_and_cpp_examples_compile(folder, twite_command):
    for name, flags in [("keywords", ["--tflm-api"]), ("person", [])]:
        target = ["--target", "portable", "--name", name, *flags]
        twite_command("compile", "keywords.tflite", *target, "-o", name)
    folders = [ROOT / "src", ROOT / "include", BUILD_DIR / "include", "keywords", "person"]
    flags = ["-fsyntax-only", *(f"-I{path}" for path in folders), "-"]
    run("cc", "-xc", "-std=c99", "-Werror", *flags, input=translation_unit("c", C_PRELUDE))
    run("c++", "-xc++", "-std=c++20", "-w", *flags, input=translation_unit("cpp", CPP_PRELUDE))


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_files_and_headings():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES[2:]) - {target for target, _ in links(PAGES[0])} == set()


def test_the_source_files_that_the_manual_names_exist():
    folders = "src|include|tests|bench|tools|examples|cmake|python|backends|kernels|passes|base"
    named = [
        (page.name, path)
        for page in PAGES
        for path in re.findall(rf"`((?:{folders})/[\w./-]*)`", prose(page))
    ]
    assert named
    roots = [ROOT, ROOT / "src", ROOT / "include/tensorflow/lite"]
    assert [entry for entry in named if not any((root / entry[1]).exists() for root in roots)] == []
