#include "sim/simulator.h"

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace twite::sim {
namespace {

// As in codegen/assets/sim/harness.cpp.in.
struct Report {
  uint32_t ticks;
  uint32_t empty_ticks;
  uint32_t hook_ticks;
  uint32_t stack_bytes;
  uint32_t static_bytes;
  uint32_t flash_bytes;
  uint32_t guards_intact;
  uint32_t inputs_kept;
  uint32_t self_test_failed;
  uint32_t padding;
};
struct LayerTicks {
  uint64_t ticks;
  uint64_t calls;
};
constexpr double kCalibrationCalls = 16;
constexpr double kCounterPeriod = 4294967296.0;

std::string Harness(const codegen::Firmware& firmware, const Board& board, size_t runs,
                    bool self_test) {
  const auto sizes = [](const std::vector<codegen::Port>& ports) {
    std::string list;
    for (const codegen::Port& port : ports) list += Format("{}, ", port.value.bytes());
    return list;
  };
  std::string areas;
  for (const codegen::Area& area : firmware.areas) areas += Format("X({}) ", area.name);
  return codegen::FillTemplate("sim/harness.cpp.in",
                               {{"BOARD", BoardSource(board)},
                                {"RUNS", Format("{}", runs)},
                                {"AREAS", areas},
                                {"INPUT_BYTES", sizes(firmware.inputs)},
                                {"OUTPUT_BYTES", sizes(firmware.outputs)},
                                {"SHARES_SCRATCH", firmware.has_regions ? "false" : "true"},
                                {"SELF_TEST", self_test ? "1" : "0"}});
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  std::vector<T> Take(size_t count) {
    const size_t bytes = count * sizeof(T);
    if (rest_.size() < bytes)
      Fail(StatusCode::kRunFailed, "the simulation's results are cut short");
    std::vector<T> values(count);
    if (bytes > 0) std::memcpy(values.data(), rest_.data(), bytes);
    rest_.remove_prefix(bytes);
    return values;
  }

  DeviceRun TakeRun(const codegen::Firmware& firmware) {
    DeviceRun run = {Take<int32_t>(1)[0]};
    for (const codegen::Port& output : firmware.outputs) {
      run.outputs.push_back(Take<std::byte>(output.value.bytes()));
    }
    return run;
  }

 private:
  std::string_view rest_;
};

Counts Count(const Board& board, const Report& report, const std::vector<LayerTicks>& layers) {
  const auto instructions = [&](double ticks) {
    return std::max<int64_t>(std::llround(ticks / board.ticks_per_instruction), 0);
  };
  Counts counts = {.layer_instructions = std::vector<int64_t>(layers.size() + 1),
                   .stack_bytes = report.stack_bytes,
                   .static_bytes = report.static_bytes,
                   .flash_bytes = report.flash_bytes};
  double sum = 0;
  for (size_t i = 1; i < layers.size(); ++i) {
    const double ticks =
        static_cast<double>(layers[i].ticks) -
        static_cast<double>(layers[i].calls) * report.hook_ticks / kCalibrationCalls;
    counts.layer_instructions[i] = instructions(ticks);
    sum += ticks;
  }
  // The layers' sum tells how often the counter wrapped.
  const double wraps = std::round((sum - report.ticks) / kCounterPeriod);
  counts.instructions =
      instructions(report.ticks + wraps * kCounterPeriod - report.empty_ticks / kCalibrationCalls);
  return counts;
}

}  // namespace

Simulation Simulate(const codegen::Firmware& firmware, const std::vector<codegen::Tensors>& inputs,
                    const std::optional<codegen::Tensors>& self_test, const BuildOptions& options) {
  if (!firmware.residents.empty() && options.sources.empty()) {
    Fail(StatusCode::kInvalidArgument,
         "{} uses a kernel from a library; `twite sim` needs its source too, as --kernel-source",
         firmware.origins[firmware.residents[0].layer]);
  }
  const Board& board = BoardFor(firmware.target.name);
  codegen::Folder folder = codegen::PrintFolder(
      firmware,
      {.name = "model", .source = "A model", .timing_hook = true, .self_test = self_test});
  codegen::CopyHeader("twite/kernel.h", folder.files);
  folder.files["harness.cpp"] = Harness(firmware, board, inputs.size(), self_test.has_value());
  std::string& input_file = folder.files["inputs.bin"];
  for (const codegen::Tensors& tensors : inputs) {
    for (const std::vector<std::byte>& bytes : tensors) input_file += AsText(bytes);
  }
  const Execution execution = BuildAndRun(board, folder.files, options);

  Simulation simulation = {.constant_bytes = std::move(folder.constant_bytes),
                           .warnings = execution.warnings};
  Reader reader(execution.results);
  for (size_t i = 0; i < inputs.size(); ++i) simulation.runs.push_back(reader.TakeRun(firmware));
  simulation.after_reset = reader.TakeRun(firmware);
  const Report report = reader.Take<Report>(1)[0];
  simulation.guards_intact = report.guards_intact != 0;
  simulation.inputs_kept = report.inputs_kept != 0;
  simulation.self_test_failed = report.self_test_failed != 0;
  if (board.emulated()) {
    simulation.counts = Count(board, report, reader.Take<LayerTicks>(firmware.layer_count() + 1));
  }
  return simulation;
}

}  // namespace twite::sim
