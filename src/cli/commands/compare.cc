// twite compare: where two models, or one model on two instruction sets or devices, part ways.
#include <algorithm>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/compare/report.h"
#include "cli/failure.h"
#include "twite/system.h"

namespace twite::cli {
namespace {

struct CompareOptions {
  std::string reference;
  std::string candidate;
  SessionOptions session;
  InputOptions inputs;
  std::string instruction_sets;
  std::string backends;
  double tolerance = -1;
  bool json = false;
};

// A model keeps the instruction set that the environment named when it was loaded.
Side Open(const std::string& path, const std::string& instruction_set, const std::string& backend,
          SessionOptions options) {
  if (!instruction_set.empty()) setenv("TWITE_ISA", instruction_set.c_str(), 1);
  options.instance.backend = backend;
  const bool on_cpu = backend.empty() || backend == "cpu";
  const std::string title =
      Format("{} on {}", path, on_cpu ? ValueOrThrow(InstructionSet()) : backend);
  return At(path, [&] { return Side(title, LoadModel(path, options), options); });
}

ExitCode Compare(const CompareOptions& options) {
  const std::string& sets = options.instruction_sets;
  const size_t comma = sets.find(',');
  if (!sets.empty() && (comma == std::string::npos || comma == 0 || sets.ends_with(','))) {
    BadArgument("--isa: expected two names, such as scalar,avx2; got '{}'", sets);
  }
  const std::string& devices = options.backends;
  const size_t split = devices.find(',');
  if (split == 0 || devices.ends_with(',')) {
    BadArgument("--backend: expected one name or two, such as cpu,opencl; got '{}'", devices);
  }
  const bool only_candidate = !devices.empty() && split == std::string::npos;
  Side reference = Open(options.reference, sets.substr(0, comma),
                        only_candidate ? "cpu" : devices.substr(0, split), options.session);
  Side candidate =
      Open(options.candidate, sets.substr(comma + 1), devices.substr(split + 1), options.session);
  const Comparison comparison =
      CompareModels(reference, candidate, options.inputs,
                    options.tolerance < 0 ? std::nullopt : std::optional(options.tolerance));
  if (options.json) {
    Print(ToJson(comparison));
  } else {
    PrintText(comparison);
  }
  const bool diverges = comparison.findings.first_divergence ||
                        std::ranges::any_of(comparison.outputs, &Comparison::Output::diverges);
  return diverges ? ExitCode::kFinding : ExitCode::kSuccess;
}

}  // namespace

void AddCompareCommand(CommandLine& line) {
  auto [options, flags] = line.Add(
      Compare,
      {.name = "compare",
       .summary = "Compare two versions of a model, layer by layer",
       .examples = {"twite compare float.tflite int8.tflite photos/",
                    "twite compare model.tflite model.tflite photo.jpg --isa scalar,avx2",
                    "twite compare model.tflite model.tflite photo.jpg --backend opencl"}});
  flags.Required("A", options.reference, "The reference, such as the float model");
  flags.Required("B", options.candidate, "The model to judge, such as the quantised one");
  flags.Number("--tolerance ERROR", options.tolerance, {0, 1000},
               "The greatest relative error that is not divergence (default 0.1; for one model "
               "with itself, 0 for integers and 0.0001 for floats)");
  flags.Text("--isa A,B", options.instruction_sets, "The instruction set for each side");
  flags.Text("--backend [A,]B", options.backends,
             "The device for each side; A's is the CPU by default");
  flags.JsonSwitch(options.json);
  AddInputFlags(flags, options.inputs);
  AddSessionFlags(flags, options.session);
  AddThreadsFlag(flags, options.session);
  AddKeepStateFlag(flags, options.inputs);
}

}  // namespace twite::cli
