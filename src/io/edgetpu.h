// The package of machine code and weights that edgetpu_compiler puts in a model. Twite describes
// it; only the vendor's delegate can run it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twite/tensor.h"

namespace twite::io {

struct EdgeTpuLayer {
  std::string name;
  TensorType type;  // Height, width and depth, for one item of the batch.
  int32_t padded_bytes = 0;
  int32_t repeats = 1;  // In each run.
  // For an output that is recurrent state, the position of the input that it is written back to.
  int updates_input = -1;
};

struct EdgeTpuExecutable {
  enum class Role { kStandAlone, kParameterCaching, kExecutionOnly };

  Role role = Role::kStandAlone;
  std::string name;
  std::string chip;
  int32_t batch_size = 0;
  // Models with one token, other than 0, keep their weights on the chip side by side.
  uint64_t caching_token = 0;
  size_t parameter_bytes = 0;
  size_t instruction_bytes = 0;
  int32_t scratch_bytes = 0;
  int64_t estimated_cycles = 0;
  std::vector<EdgeTpuLayer> inputs;
  std::vector<EdgeTpuLayer> outputs;
};

struct EdgeTpuPackage {
  int32_t min_runtime_version = 0;
  std::string compiler_version;
  std::vector<EdgeTpuExecutable> executables;
  size_t main = 0;  // The executable that computes the outputs.
  // Why libedgetpu would refuse it, though it is well formed.
  std::vector<std::string> problems;
};

std::string_view Name(EdgeTpuExecutable::Role role);

// Decodes the custom options of an `edgetpu-custom-op`, which need not be trusted or aligned.
// Throws Error if they are damaged.
EdgeTpuPackage ReadEdgeTpuPackage(std::span<const std::byte> custom_options);

}  // namespace twite::io
