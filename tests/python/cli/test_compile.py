"""The folder that `twite compile` writes, as an application uses it."""

import re

import numpy as np
import pytest
from support import TWITE, Graph, Quant, random_array
from support.networks import RandomNetwork
from support.paths import BUILD_DIR, ROOT
from support.programs import run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
FREESTANDING = ["-std=c++14", "-fno-exceptions", "-fno-rtti"]
CHECK = "#include <stdlib.h>\n#define CHECK(x) if (!(x)) exit(__LINE__ % 250 + 1)\n"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def small_network(rng, rows=40):
    net = RandomNetwork(rng, "int8")
    x = net.graph.input("int8", [1, rows, 6, 3], net.quant(), name="image")
    return net.graph.output(net.dense(net.pointwise(net.pointwise(x, 16), 16)))


def scaler(factor):
    """y = x * factor + x * factor, through a temporary."""
    g = Graph()
    product = g.op("MUL", g.input("float32", [4], name="x"), np.full(4, factor, "float32"))
    g.output(g.op("ADD", product, product))
    g.signature("main", {"x": g.inputs[0]}, {"y": g.outputs[0]})
    return g


@pytest.fixture
def compile_model(twite_command, save, tmp_path):
    def compile_to(name, graph, *flags, target="portable"):
        model = save(graph, f"{name}.tflite")
        twite_command("compile", model, "--target", target, "-o", tmp_path / name, *flags)
        return tmp_path / name

    return compile_to


@pytest.fixture
def application(tmp_path):
    """Builds a main file with model folders, and runs it."""

    def build(source, *folders, suffix=".c", builds=True):
        main = tmp_path / f"main{suffix}"
        main.write_text(CHECK + source)
        includes = [f"-I{folder}" for folder in folders]
        standard = ["-std=c99"] if suffix == ".c" else FREESTANDING
        command = ["gcc", *standard, *STRICT, *includes, "-c", main, "-o", tmp_path / "main.o"]
        if not builds:
            return run(*command, succeeds=False)
        run(*command)
        sources = [path for folder in folders for path in folder.glob("*.cpp")]
        # Linked as C, which shows that the C++ runtime is not needed.
        flags = [*FREESTANDING, *STRICT, *includes]
        run("gcc", *flags, tmp_path / "main.o", *sources, "-lm", "-o", tmp_path / "main")
        return run(tmp_path / "main")

    return build


def test_the_same_bytes_each_time_and_only_the_kernels_in_use(compile_model, rng):
    graph = small_network(rng)
    first = contents(compile_model("net", graph))
    assert contents(compile_model("net", graph)) == first
    names = {path.name for path in first}
    assert "conv.h" in names
    assert not names & {"softmax.h", "reduce.h", "copy.h"}


def test_no_heap_constructors_or_statics(compile_model, rng, tmp_path):
    folder = compile_model("net", small_network(rng), target="cortex-m4")
    flags = ["-mcpu=cortex-m4", "-Os", "-std=c++14", *STRICT, "-fno-exceptions"]
    run("arm-none-eabi-g++", *flags, "-c", folder / "net.cpp", "-o", tmp_path / "net.o")
    needed = run("arm-none-eabi-nm", "-u", tmp_path / "net.o").stdout.split()[1::2]
    assert all(re.fullmatch("mem(cpy|set)|__aeabi_.*", name) for name in needed), needed
    assert "init_array" not in run("arm-none-eabi-objdump", "-h", tmp_path / "net.o").stdout


def test_models_and_instances_share_scratch_from_c(compile_model, application):
    folders = compile_model("twice", scaler(1)), compile_model("tenfold", scaler(5))
    source = """
    #include "tenfold.h"
    #include "twice.h"
    static union { twice_scratch twice; tenfold_scratch tenfold; } scratch;
    static twice_instance a, b;
    static tenfold_instance c;
    int main(void) {
      CHECK(sizeof(a) + sizeof(twice_scratch) == TWICE_RAM_BYTES);
      CHECK(twice_init(&a, &scratch.twice) == 0 && twice_init(&b, &scratch.twice) == 0);
      CHECK(tenfold_init(&c, (tenfold_scratch*)(scratch.tenfold.bytes + 1)) == -1);
      CHECK(tenfold_init(&c, TENFOLD_SCRATCH_FROM(scratch.tenfold.bytes)) == 0);
      twice_input_x(&a)[3] = 1;
      twice_input_x(&b)[3] = 2;
      tenfold_input_x(&c)[3] = 3;
      for (int i = 0; i < 10; ++i) {
        CHECK(twice_invoke(&a) == 0 && tenfold_invoke(&c) == 0 && twice_invoke(&b) == 0);
        CHECK(twice_output_y(&a)[3] == 2 && twice_output_y(&b)[3] == 4);
        CHECK(tenfold_output_y(&c)[3] == 30);
      }
      CHECK(twice_static_instance() == twice_static_instance());
      CHECK(twice_input(&a, 1) == NULL && twice_outputs[0].shape[0] == 4);
      return 0;
    }"""
    application(source, *folders)


def test_too_small_an_arena_is_a_build_error(compile_model, application):
    source = """
    #include "net.h"
    static uint8_t arena[NET_SCRATCH_BYTES - 1];
    int main(void) { net_instance net; return net_init(&net, NET_SCRATCH_FROM(arena)); }"""
    assert "negative" in application(source, compile_model("net", scaler(1)), builds=False).stderr


def test_each_signature_name_gives_its_own_head(compile_model, application, rng):
    net = RandomNetwork(rng, "int8")
    x = net.graph.input("int8", [1, 3, 3, 32], Quant(0.5, -3))
    heads = {f"head {n}": net.pointwise(x, n) for n in (32, 2, 16)}
    net.graph.output(*heads.values())
    net.graph.signature("main", {"x": x}, dict(sorted(heads.items())))
    data = random_array(rng, "int8", x.shape)
    sums = [int(y.sum(dtype="int64")) for y in TWITE.run(net.graph, [data])]
    checks = "".join(
        f"""CHECK(Sum(net_output_head_{n}(net), NET_OUTPUT_HEAD_{n}_COUNT) == {total});
            CHECK(net_output(net, {i}) == net_output_head_{n}(net));"""
        for i, (n, total) in enumerate(zip((32, 2, 16), sums, strict=True))
    )
    source = f"""
    #include "net.h"
    static const int8_t kData[] = {{{",".join(map(str, data.flat))}}};
    static int Sum(const int8_t* at, int n) {{ return n ? *at + Sum(at + 1, n - 1) : 0; }}
    int main(void) {{
      net_instance* net = net_static_instance();
      const int shape[] = NET_INPUT_X_SHAPE;
      CHECK(shape[3] == 32 && NET_INPUT_X_SCALE == 0.5f && NET_INPUT_X_ZERO_POINT == -3);
      for (int i = 0; i < NET_INPUT_X_COUNT; ++i) net_input_x(net)[i] = kData[i];
      CHECK(net_invoke(net) == 0);
      {checks}
      return 0;
    }}"""
    application(source, compile_model("net", net.graph))


def test_a_fault_gives_its_layer_and_the_instance_lives_on(compile_model, application):
    g = Graph()
    index = g.input("int32", [1], name="i")
    g.output(g.op("GATHER", np.array([5, 6, 7], "float32"), index, dtype="float32"))
    source = """
    #include <string.h>
    #include "net.h"
    static void Count(void* user, int32_t layer) { *(int*)user += 1 + layer; }
    int main(void) {
      net_instance* net = net_static_instance();
      int calls = 0;
      net_input_i(net)[0] = 3;
      CHECK(strstr(net_layer_names[net_invoke(net)], "GATHER"));
      net_input_i(net)[0] = 2;
      CHECK(net_invoke_timed(net, Count, &calls) == 0 && calls == 3);
      CHECK(*(float*)net_output(net, 0) == 7);
      return 0;
    }"""
    application(source, compile_model("net", g, "--timing-hook"))


def test_the_self_test_notices_damaged_weights(compile_model, application, rng):
    folder = compile_model("net", small_network(rng), "--self-test")
    source = """
    #include "net.h"
    int main(void) { return net_self_test(net_static_instance()) != %d; }"""
    application(source % 0, folder)
    constants = folder / "net_constants.h"
    constants.write_text(re.sub(r"\\2([0-7]{2})", r"\\1\1", constants.read_text()))
    application(source % 1, folder)


def test_names_stay_text(compile_model, application, twite_command, save, tmp_path):
    names = ['*/ "\n#error x\\', "??/", "@name@ {}", "</svg><script>", "é", "É", "a-b", "a_b", ""]
    g = Graph()
    for name in names:
        x = g.input("float32", [2], name=name)
        g.output(g.op("ADD", x, x))
    literals = ",".join('"' + "".join(f"\\{b:03o}" for b in n.encode()) + '"' for n in names[:-1])
    source = f"""
    #include <string.h>
    #include "model_3_d.h"
    static const char* const kNames[] = {{{literals}}};
    int main(void) {{
      for (int i = 0; i < {len(names) - 1}; ++i) {{
        CHECK(!strcmp(model_3_d_inputs[i].name, kNames[i]));
      }}
      return 0;
    }}"""
    application(source, compile_model("3-D", g, "--timing-hook"))
    page = tmp_path / "page.html"
    twite_command("inspect", save(g, "<b>.tflite"), "--html", page, "--target", "portable")
    assert not re.search("<script|<b>", page.read_text())
    assert page.read_text().count("</svg>") == 1


def test_the_page_has_the_simulators_figures(twite_command, simulate, save, rng, tmp_path):
    model = save(small_network(rng))
    twite_command("inspect", model, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    result = simulate(model, "cortex-m4")
    for figure in (result["ram_bytes"], result["flash_bytes"], result["layers"][0]["ram_bytes"]):
        assert f">{figure:,}" in page
    assert "<rect" in page
    assert not re.search("(src|href)=", page)


def test_an_arduino_library(compile_model, rng, tmp_path):
    folder = compile_model("net", small_network(rng), "--arduino")
    assert "includes=net.h" in (folder / "library.properties").read_text()
    (tmp_path / "Arduino.h").write_text("""
    #include <string.h>
    extern struct Port { void begin(int); void print(const char*); void println(long); } Serial;
    unsigned long micros();
    void delay(int);""")
    sketch = ["-include", tmp_path / "Arduino.h", "-x", "c++", *folder.glob("examples/*/*.ino")]
    run("g++", "-fsyntax-only", *STRICT, f"-I{folder}/src", folder / "src" / "net.cpp", *sketch)


def test_cmake_takes_a_folder_or_a_model(compile_model, save, tmp_path):
    compile_model("twice", scaler(1))
    save(scaler(5), "my model.tflite")
    (tmp_path / "CMakeLists.txt").write_text(f"""
    cmake_minimum_required(VERSION 3.18)
    project(firmware CXX)
    include("{ROOT}/cmake/TwiteAddModel.cmake")
    add_subdirectory(twice)
    twite_add_model(tenfold MODEL "my model.tflite" TARGET portable OPTIONS --reuse-input)
    add_executable(main main.cpp)
    target_link_libraries(main twice tenfold)""")
    (tmp_path / "main.cpp").write_text("""
    #include "tenfold.h"
    #include "twice.h"
    int main() {
      tenfold_instance* model = tenfold_static_instance();
      tenfold_input_x(model)[0] = 1;
      return twice_invoke(twice_static_instance()) || tenfold_invoke(model) ||
             tenfold_output_y(model)[0] != 10 || TENFOLD_KEEPS_INPUTS;
    }""")
    build = tmp_path / "build"
    run("cmake", "-GNinja", tmp_path, "-B", build, f"-DTWITE_EXECUTABLE={BUILD_DIR}/bin/twite")
    run("cmake", "--build", build)
    run(build / "main")


def test_an_application_for_tflite_micro(compile_model, application):
    folders = [compile_model(n, scaler(f), "--tflm-api") for n, f in (("two", 1), ("ten", 5))]
    file, other = (",".join(map(str, scaler(factor).build())) for factor in (1, 3))
    source = f"""
    #include "ten.h"
    #include "tensorflow/lite/micro/micro_interpreter.h"
    #include "tensorflow/lite/micro/micro_mutable_op_resolver.h"
    #include "tensorflow/lite/schema/schema_generated.h"
    const unsigned char kFile[] = {{{file}}}, kOther[] = {{{other}}}, kToken[] = TEN_TFLM_TOKEN;
    alignas(8) uint8_t memory[1000];
    int main() {{
      using namespace tflite;
      MicroMutableOpResolver<2> resolver;
      CHECK(resolver.AddMul() == kTfLiteOk && resolver.AddMul() == kTfLiteError);
      CHECK(resolver.AddAdd() == kTfLiteOk && resolver.AddSub() == kTfLiteError);
      CHECK(GetModel(kFile)->version() == TFLITE_SCHEMA_VERSION);

      MicroAllocator* allocator = MicroAllocator::Create(memory + 1, sizeof(memory) - 1);
      MicroInterpreter two(GetModel(kFile), resolver, allocator);
      MicroInterpreter ten(GetModel(kToken), resolver, allocator);
      CHECK(two.AllocateTensors() == kTfLiteOk && ten.AllocateTensors() == kTfLiteOk);
      const TfLiteTensor* x = two.input(0);
      CHECK(x->type == kTfLiteFloat32 && x->dims->size == 1 && x->dims->data[0] == 4);
      CHECK(x->bytes == 16 && !two.input(1) && !two.typed_input_tensor<int8_t>(0));
      x->data.f[2] = ten.typed_input_tensor<float>(0)[2] = 3;
      CHECK(two.Invoke() == kTfLiteOk && ten.Invoke() == kTfLiteOk);
      CHECK(two.output(0)->data.f[2] == 6 && GetTensorData<float>(ten.output(0))[2] == 30);

      MicroInterpreter roomy(GetModel(kFile), resolver, memory, sizeof(memory), nullptr);
      CHECK(roomy.AllocateTensors() == kTfLiteOk);
      const size_t used = roomy.arena_used_bytes();
      MicroErrorReporter reporter;
      CHECK(MicroInterpreter(GetModel(kFile), resolver, memory, used, &reporter).Invoke() == 0);
      CHECK(MicroInterpreter(GetModel(kFile), resolver, memory, used - 1).Invoke() == kTfLiteError);
      CHECK(MicroInterpreter(GetModel(kFile), resolver, memory, 3).Invoke() == kTfLiteError);
      CHECK(MicroInterpreter(GetModel(kOther), resolver, memory, 1000).Invoke() == kTfLiteError);
    }}"""
    log = application(source, *folders, suffix=".cpp").stderr
    assert log.count("arena is too small") == 2
    assert "No compiled model was made from these bytes" in log


def test_the_least_ram_is_enough_and_less_is_not(least_ram, report, refused, save, rng, tmp_path):
    model = save(small_network(rng))
    least = least_ram(model, "portable")
    command = ["compile", model, "--target", "portable", "-o", tmp_path / "net"]
    refused(*command, "--max-ram", least - 8, exit_code=7)
    assert not (tmp_path / "net").exists()
    tight, roomy = (report(*command, "--max-ram", limit) for limit in (least, "1M"))
    assert tight["model_ram_bytes"] < least < roomy["model_ram_bytes"]


@pytest.mark.parametrize(
    ("flags", "message", "exit_code"),
    [
        ([], "cortex-m4", 2),
        (["--target", "avr"], "no target 'avr'", 2),
        (["--target", "portable", "--name", "my model"], "'my_model' would do", 2),
        (["--target", "portable", "--max-ram", "-1"], "number of bytes", 2),
        (["--target", "portable", "--region", "fast"], "NAME=BYTES", 2),
        (["--target", "portable", "--region", "a=1K", "--region", "a=1K"], "is taken", 2),
        (["--target", "portable", "--region", "a=1K", "--tflm-api"], "one arena", 2),
        (["--target", "portable", "--region", "a=8", "--region", "b=8"], "no plan fits", 7),
    ],
)
def test_bad_flags(refused, save, tmp_path, flags, message, exit_code):
    command = ["compile", save(scaler(1)), "-o", tmp_path / "net", *flags]
    assert message in refused(*command, exit_code=exit_code)
    assert not (tmp_path / "net").exists()
