// twite sim: firmware under QEMU, measured and compared with the host.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/failure.h"
#include "cli/firmware/options.h"
#include "cli/firmware/report.h"
#include "cli/input/feed.h"
#include "io/file.h"
#include "io/npy.h"
#include "kernels/firmware/self_test.h"
#include "sim/faults.h"

namespace twite::cli {
namespace {

using codegen::Tensors;

constexpr int kMaxRuns = 10000;

struct SimOptions {
  std::string model;
  SessionOptions session;
  InputOptions inputs;
  FirmwareFlags firmware;
  sim::BuildOptions build;
  int runs = 1;
  bool self_test = false;
  std::string save;
  bool json = false;
};

// Empty if the user gave none. This leaves the session with their shapes.
std::vector<Tensors> ReadInputs(Session& session, const SimOptions& options) {
  std::vector<Tensors> runs;
  const InputOptions& inputs = options.inputs;
  if (inputs.files.empty() && inputs.texts.empty() && !inputs.zeros) return runs;
  std::vector<Shape> shapes;
  for (const Sample& sample : ListSamples(session, inputs).list) {
    for (const std::string& note : Feed(session, sample, inputs).notes) Tell("note", note);
    Tensors tensors;
    for (int i = 0; i < session.instance.input_count(); ++i) {
      const TensorView input = session.instance.input(i);
      if (runs.empty()) shapes.push_back(input.info->shape);
      if (input.info->shape != shapes[i]) {
        BadArgument("'{}' is {}, but the first input is {}; firmware has one shape", sample.name,
                    input.info->shape, shapes[i]);
      }
      tensors.emplace_back(input.bytes.begin(), input.bytes.end());
    }
    runs.insert(runs.end(), options.runs, tensors);
  }
  return runs;
}

// Several runs are stacked along a new first axis.
void SaveOutputs(const codegen::Firmware& firmware, const std::vector<sim::DeviceRun>& runs,
                 const std::string& folder) {
  io::FileNamer namer;
  for (size_t i = 0; i < firmware.outputs.size(); ++i) {
    io::Array array = {firmware.outputs[i].value};
    Shape& shape = array.type.shape;
    if (runs.size() > 1) shape.insert(shape.begin(), static_cast<int32_t>(runs.size()));
    for (const sim::DeviceRun& run : runs) {
      array.bytes.insert(array.bytes.end(), run.outputs[i].begin(), run.outputs[i].end());
    }
    io::WriteFile(Format("{}/{}.npy", folder, namer.Name(firmware.outputs[i].name)),
                  io::EncodeNpy(array));
  }
}

std::string OutputChecksum(const Tensors& outputs) {
  uint32_t hash = firmware::Checksum(nullptr, 0);
  for (const auto& bytes : outputs) hash = firmware::Checksum(bytes.data(), bytes.size(), hash);
  return Format("{:08x}", hash);
}

void Report(const codegen::Firmware& firmware, const sim::Simulation& simulation,
            const std::vector<std::string>& faults, bool json) {
  const sim::Counts* counts = simulation.counts ? &*simulation.counts : nullptr;
  const std::vector<LayerFigures> layers = ListLayers(firmware, simulation.constant_bytes, counts);
  if (json) {
    Print(Json::Object({{"target", firmware.target.name},
                        {"instructions", counts ? Json(counts->instructions) : Json()},
                        {"ram_bytes", counts ? Json(TotalRam(firmware, *counts)) : Json()},
                        {"flash_bytes", counts ? Json(counts->flash_bytes) : Json()},
                        {"matches_host", faults.empty()},
                        {"faults", faults},
                        {"guards_intact", simulation.guards_intact},
                        {"model_ram_bytes", firmware.ram_bytes()},
                        {"static_bytes", counts ? Json(counts->static_bytes) : Json()},
                        {"stack_bytes", counts ? Json(counts->stack_bytes) : Json()},
                        {"runs", simulation.runs.size()},
                        {"output_fnv1a", OutputChecksum(simulation.runs[0].outputs)},
                        {"layers", Json::Array(layers, [](const LayerFigures& layer) {
                           return ToJson(layer);
                         })}}));
    return;
  }
  PrintLayers(layers);
  Print("");
  Table totals("ll");
  if (counts != nullptr) {
    totals.Add({"Instructions", Format("{}", counts->instructions)});
    totals.Add(
        {"RAM", Format("{} bytes (model {}, statics {}, stack {})", TotalRam(firmware, *counts),
                       firmware.ram_bytes(), counts->static_bytes, counts->stack_bytes)});
    totals.Add({"Flash", Format("{} bytes", counts->flash_bytes)});
  } else {
    totals.Add({"RAM", Format("{} bytes, and the stack", firmware.ram_bytes())});
  }
  totals.Add({"Matches host", faults.empty() ? "yes" : "no: " + Join(faults, "; ")});
  totals.Print();
}

ExitCode Sim(const SimOptions& options) {
  Session session(LoadModel(options.model, options.session), options.session);
  std::vector<Tensors> inputs = ReadInputs(session, options);
  const codegen::Firmware firmware = CompileFirmware(session, options.session, options.firmware);
  if (inputs.empty()) inputs = codegen::NoiseInputs(firmware, options.runs);
  std::vector<Tensors> expected;
  expected.reserve(inputs.size());
  for (const Tensors& tensors : inputs) expected.push_back(RunOnHost(session, firmware, tensors));
  std::optional<Tensors> self_test;
  if (options.self_test) self_test = SelfTestOutputs(session, options.session, firmware);

  const sim::Simulation simulation = sim::Simulate(firmware, inputs, self_test, options.build);
  if (!simulation.warnings.empty()) Tell("warning", "the compiler says:\n" + simulation.warnings);
  if (!options.save.empty()) SaveOutputs(firmware, simulation.runs, options.save);
  const std::vector<std::string> faults = sim::FindFaults(firmware, expected, simulation);
  Report(firmware, simulation, faults, options.json);
  return faults.empty() ? ExitCode::kSuccess : ExitCode::kFinding;
}

}  // namespace

void AddSimCommand(CommandLine& line) {
  auto [options, flags] = line.Add(
      Sim, {.name = "sim",
            .summary = "Run a model as firmware under QEMU, and count instructions, RAM and flash",
            .examples = {"twite sim keywords.tflite --target cortex-m4",
                         "twite sim person.tflite photo.jpg --target cortex-m55 --json"}});
  flags.Required("MODEL", options.model, "The .tflite file");
  flags.Number("--runs N", options.runs, {1, kMaxRuns},
               "Run this often on each input, or on new noise, keeping state between runs");
  flags.Text("--save DIR", options.save, "Save each of the device's outputs as a .npy file");
  flags.JsonSwitch(options.json);
  AddFirmwareFlags(flags, options.firmware);
  flags.Switch("--self-test", options.self_test, "Include the self-test, and run it");
  flags.Group("Build");
  flags.Choice("--compiler NAME", options.build.compiler, {"gcc", "clang"},
               "The model's compiler; by default Clang for cortex-m55 and GCC for the rest");
  flags.Text("--cflags FLAGS", options.build.flags,
             "More flags for the compiler, as in --cflags=-Os");
  flags.Repeated("--kernel-source FILE", options.build.sources,
                 "The source of a library given with --kernels, to build for the device");
  flags.Text("--keep DIR", options.build.keep, "Build in this folder, and leave it there");
  flags.Number("--timeout SECONDS", options.build.timeout_seconds, {0.001, 86400},
               "The longest that the compiler or QEMU may take");
  AddSessionFlags(flags, options.session);
  AddInputFlags(flags, options.inputs);
}

}  // namespace twite::cli
