"""Rules of the source tree that the compiler cannot check."""

import re
import subprocess

from support.paths import BUILD_DIR, ROOT

# A folder of src/ may include only from those on earlier lines. "twite" is the public headers.
LAYERS = [
    ["twite"],
    ["base"],
    ["kernels", "tflite"],
    ["abi", "graph", "memory", "io"],
    ["ops", "passes", "package"],
    ["backends"],
    ["runtime", "codegen"],
    ["sim", "async"],
    ["kit"],
    ["c_api", "cli", "plugin"],
]


def includes(path):
    return re.findall(r'^#include ([<"])(.+)[>"]', path.read_text(), re.MULTILINE)


def sources(folder):
    paths = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cc")]
    assert paths
    return paths


def test_dependencies_point_downward():
    height = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
    upward = []
    for path in sources("src"):
        own = path.relative_to(ROOT / "src").parts[0]
        for bracket, name in includes(path):
            other = name.split("/")[0]
            if bracket == '"' and other != own and height.get(other, -1) >= height[own]:
                upward.append(f"{path.relative_to(ROOT)} includes {name}")
    assert upward == []


def test_no_two_classes_share_a_name():
    """The linker would silently give both one destructor, wherever that is not inlined."""
    homes = {}
    for path in [*sources("src"), *sources("include/twite")]:
        namespaces = []
        for line in path.read_text().splitlines():
            opened = re.fullmatch(r"namespace ?([\w:]*) ?\{", line)
            defined = re.match(r"(?:struct|class) (\w+)( final)?( :[^;]*)? \{", line)
            if opened:
                namespaces.append(opened[1])
            elif line.startswith("}  // namespace"):
                namespaces.pop()
            elif defined and "" not in namespaces:
                homes.setdefault("::".join([*namespaces, defined[1]]), set()).add(path)
    assert homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_what_only_linux_has_is_in_its_own_files():
    headers = r"<(linux/|asm/|(sched|malloc|link|elf)\.h|sys/(auxv|epoll|eventfd|prctl|syscall))"
    calls = r"\b(\w+_np|__libc_\w+|secure_getenv|madvise|memfd_create|renameat2|mremap|gettid)\("
    others = r'"/(proc|sys)/|\b(O_TMPFILE|O_PATH|MAP_POPULATE|RTLD_DEEPBIND|ru_maxrss)\b'
    linux = re.compile("|".join([headers, calls, others]))
    paths = [*sources("src"), *sources("include"), *sources("python/src")]
    users = [path for path in paths if linux.search(path.read_text())]
    assert users == [path for path in paths if path.name.endswith("_linux.cc")]


def test_portable_kernels_include_only_c_headers_and_each_other():
    others = [
        f"{path.name} includes {name}"
        for path in sources("src/kernels/portable")
        for bracket, name in includes(path)
        if not (
            name.endswith(".h")
            if bracket == "<"
            else name.startswith(("kernels/portable/", "twite/kernel"))
        )
    ]
    assert others == []


def test_code_for_one_instruction_set_cannot_be_linked_in_place_of_other_code():
    objects = list((BUILD_DIR / "src" / "kernels").glob("CMakeFiles/twite_*.dir/simd/**/*.o"))
    assert objects
    listing = subprocess.run(
        ["nm", "--demangle", "--defined-only", "--print-file-name", *objects],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    exported = re.findall(r"^(.*?):\w+ [TWi] (.*)", listing, re.MULTILINE)
    assert exported
    assert [entry for entry in exported if "CompiledFor<" not in entry[1]] == []
