// Runs compiled firmware under QEMU, and measures it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codegen/folder.h"
#include "sim/build.h"

namespace twite::sim {

struct DeviceRun {
  int32_t failed_layer = 0;
  codegen::Tensors outputs;
};

// The target `portable` runs on the host, where nothing is counted.
struct Counts {
  int64_t instructions = 0;                 // Of the first run.
  std::vector<int64_t> layer_instructions;  // For each node; with a few more for the hook's call.
  size_t stack_bytes = 0;
  size_t static_bytes = 0;  // The C library's and the kernels', beyond the model's stated RAM.
  size_t flash_bytes = 0;   // Code and constants, with what they take from libraries.
};

struct Simulation {
  std::vector<DeviceRun> runs;  // On one instance, which keeps its state between them.
  DeviceRun after_reset;        // On the first inputs again.
  bool guards_intact = false;   // The bytes on both sides of the instance and of each area.
  bool inputs_kept = false;
  bool self_test_failed = false;
  std::optional<Counts> counts;
  std::vector<size_t> constant_bytes;  // For each node: of the constants that it is first to use.
  std::string warnings;
};

// There is one run for each entry of `inputs`, and at least one.
Simulation Simulate(const codegen::Firmware& firmware, const std::vector<codegen::Tensors>& inputs,
                    const std::optional<codegen::Tensors>& self_test, const BuildOptions& options);

}  // namespace twite::sim
