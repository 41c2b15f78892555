#include "codegen/folder.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/format.h"
#include "base/math.h"
#include "codegen/interface.h"
#include "codegen/layers.h"
#include "codegen/spelling.h"
#include "codegen/tflm_api.h"
#include "kernels/firmware/self_test.h"

namespace twite::codegen {
namespace {

// Of each float output, so that the self-test stays small.
constexpr size_t kSampledFloats = 64;

bool TakesNoise(DataType type) {
  using enum DataType;
  return type == kInt8 || type == kUInt8 || type == kInt16 || type == kFloat32;
}

std::string SelfTest(const Firmware& firmware, const std::string& name, const Tensors& expected) {
  std::string fill;
  for (size_t i = 0; i < firmware.inputs.size(); ++i) {
    const graph::Value& input = firmware.inputs[i].value;
    const std::string address = Format("{}_input(instance, {})", name, i);
    fill += TakesNoise(input.element) ? Format("  noise.Fill(static_cast<{}*>({}), {});\n",
                                               ElementType(input.element), address, input.count())
                                      : Format("  memset({}, 0, {});\n", address, input.bytes());
  }
  std::string check;
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string address = Format("{}_output(instance, {})", name, i);
    const std::vector<std::byte>& bytes = expected[i];
    if (firmware.outputs[i].value.element != DataType::kFloat32 || bytes.empty()) {
      check += Format("  passed = passed && twite::firmware::Checksum({}, {}) == {}U;\n", address,
                      bytes.size(), firmware::Checksum(bytes.data(), bytes.size()));
      continue;
    }
    const std::span values(reinterpret_cast<const float*>(bytes.data()), bytes.size() / 4);
    const size_t stride = DivideRoundingUp(values.size(), kSampledFloats);
    check += Format("  static const float kExpected{}[] = {{", i);
    for (size_t at = 0; at < values.size(); at += stride) {
      check += (at / stride % 5 == 0 ? "\n      " : " ") + RealLiteral(values[at], true) + ',';
    }
    check += Format(
        "\n  }};\n  passed = passed && twite::firmware::IsNear(\n"
        "      static_cast<const float*>({}), {}, kExpected{}, {}, {});\n",
        address, stride, i, DivideRoundingUp(values.size(), stride),
        RealLiteral(Tolerance(values), true));
  }
  return FillTemplate("model/self_test.cpp.in", {{"name", name}, {"FILL", fill}, {"CHECK", check}});
}

std::string TimingHook(const Firmware& firmware, const std::string& name) {
  std::string names;
  for (size_t layer = 1; layer <= firmware.layer_count(); ++layer) {
    names += Format("    {},\n", StringLiteral(firmware.origins[layer]));
  }
  return FillTemplate("model/timing_hook.cpp.in", {{"name", name}, {"NAMES", names}});
}

std::string MemoryNote(const Firmware& firmware) {
  if (firmware.has_regions) {
    return firmware.reuse_input
               ? "The regions hold everything, and a run overwrites its inputs."
               : "The regions hold everything, and a run leaves its inputs as they were.";
  }
  return firmware.reuse_input
             ? "Inputs and outputs lie in the scratch memory, and a run overwrites its inputs."
             : "The scratch memory holds nothing between runs, so models may share it.";
}

Files AsArduinoLibrary(Files&& files, const std::string& name) {
  Files library;
  for (auto& [path, text] : files) library["src/" + path] = std::move(text);
  library["library.properties"] = FillTemplate("model/library.properties.in", {{"name", name}});
  library["examples/invoke/invoke.ino"] =
      FillTemplate("model/invoke.ino.in", {{"name", name}, {"NAME", UpperCase(name)}});
  return library;
}

}  // namespace

Folder PrintFolder(const Firmware& firmware, const FolderOptions& options) {
  const std::string& name = options.name;
  LayerSource layers = PrintLayers(firmware, options.timing_hook);
  const Interface interface = PrintInterface(firmware, name);
  const auto fill_init = [&](std::string_view path) {
    return FillTemplate(path, {{"name", name},
                               {"NAME", UpperCase(name)},
                               {"AREA_PARAMETERS", interface.parameters},
                               {"AREA_ARGUMENTS", interface.arguments},
                               {"INIT", interface.init},
                               {"START", layers.start},
                               {"FREE", layers.free}});
  };
  const bool uses_kit = !firmware.residents.empty();
  std::string extra_declarations = uses_kit ? fill_init("model/kit.h.in") : "";
  std::string extra_definitions;
  if (options.timing_hook) {
    extra_declarations += FillTemplate("model/timing_hook.h.in", {{"name", name}});
    extra_definitions += TimingHook(firmware, name);
  }
  if (options.self_test) {
    layers.headers.insert("kernels/firmware/self_test.h");
    extra_declarations += FillTemplate("model/self_test.h.in", {{"name", name}});
    extra_definitions += SelfTest(firmware, name, *options.self_test);
  }

  Files files;
  const std::string root = options.arduino ? "src" : ".";
  std::string sources = Format("{}/{}.cpp", root, name);
  if (!options.tflm_model.empty()) {
    AddTflmApi(firmware, name, options.tflm_model, files);
    extra_declarations +=
        FillTemplate("tflm/token.h.in", {{"name", name}, {"NAME", UpperCase(name)}});
    sources += Format(" {}/{}_tflm.cpp", root, name);
  }
  std::string includes;
  for (const std::string& header : layers.headers) {
    includes += Format("#include \"{}\"\n", HeaderPath(header));
    CopyHeader(header, files);
  }
  const auto fill = [&](std::string_view path, const std::string& constants = "") {
    return FillTemplate(
        path,
        {{"name", name},
         {"NAME", UpperCase(name)},
         {"BANNER", Format("{}, compiled by Twite for {}. Do not edit.",
                           CommentText(options.source), firmware.target.name)},
         {"MEMORY_NOTE", MemoryNote(firmware)},
         {"RAM_BYTES", Format("{}", firmware.ram_bytes())},
         {"INSTANCE_BYTES", Format("{}", firmware.instance_bytes())},
         {"INPUTS", Format("{}", firmware.inputs.size())},
         {"OUTPUTS", Format("{}", firmware.outputs.size())},
         {"LAYERS", Format("{}", firmware.layer_count())},
         {"KEEPS_INPUTS", firmware.reuse_input ? "0" : "1"},
         {"AREA_TYPES", interface.area_types},
         {"MEMBERS", interface.members},
         {"AREA_PARAMETERS", interface.parameters},
         {"INIT_FUNCTIONS", fill_init(uses_kit ? "model/kit_init.cpp.in" : "model/init.cpp.in")},
         {"FIRST_AREA", firmware.areas[0].variable()},
         {"STATICS", interface.statics},
         {"STATIC_ARGUMENTS", interface.static_arguments},
         {"PORTS", interface.ports},
         {"PORT_DEFINITIONS", interface.port_definitions},
         {"EXTRA_DECLARATIONS", extra_declarations},
         {"EXTRA_DEFINITIONS", extra_definitions},
         {"INCLUDES", includes},
         {"PARAMETERS", layers.parameters},
         {"INVOKE", layers.invoke},
         {"RESET", layers.reset},
         {"CONSTANTS", constants},
         {"ROOT", root},
         {"SOURCES", sources}});
  };
  files[name + ".h"] = fill("model/model.h.in");
  files[name + ".cpp"] = fill("model/model.cpp.in");
  files[name + "_constants.h"] = fill("model/constants.h.in", layers.constants.Definitions());
  if (options.arduino) files = AsArduinoLibrary(std::move(files), name);
  files["CMakeLists.txt"] = fill("model/CMakeLists.txt.in");
  return {std::move(files), std::move(layers.constant_bytes)};
}

std::string ModelName(std::string_view text) {
  static constexpr std::string_view kTaken[] = {
      "alloca", "arduino", "assert", "complex", "ctype",   "errno",  "features", "float",  "int",
      "limits", "locale",  "main",   "malloc",  "math",    "memory", "newlib",   "signal", "stddef",
      "stdint", "stdio",   "stdlib", "string",  "strings", "time",   "twite"};
  const std::string name = Identifier(text);
  if (name.empty()) return "model";
  if (std::isdigit(name[0]) != 0) return "model_" + name;
  return std::ranges::count(kTaken, name) > 0 ? name + "_model" : name;
}

std::vector<Tensors> NoiseInputs(const Firmware& firmware, int calls) {
  firmware::Noise noise;
  std::vector<Tensors> all(calls);
  for (Tensors& tensors : all) {
    for (const Port& input : firmware.inputs) {
      std::byte* data = tensors.emplace_back(input.value.bytes()).data();
      const auto count = static_cast<size_t>(input.value.count());
      if (input.value.element == DataType::kFloat32) {
        noise.Fill(reinterpret_cast<float*>(data), count);
      } else if (input.value.element == DataType::kInt16) {
        noise.Fill(reinterpret_cast<int16_t*>(data), count);
      } else if (TakesNoise(input.value.element)) {
        noise.Fill(reinterpret_cast<uint8_t*>(data), count);
      }
    }
  }
  return all;
}

float Tolerance(std::span<const float> expected) {
  float low = 0;
  float high = 0;
  for (const float value : expected) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return high * 1e-4F - low * 1e-4F;
}

}  // namespace twite::codegen
