// The folder of source that a user adds to their firmware.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/assets.h"
#include "codegen/firmware.h"

namespace twite::codegen {

// The bytes of each input, or of each output.
using Tensors = std::vector<std::vector<std::byte>>;

struct FolderOptions {
  std::string name;    // From ModelName.
  std::string source;  // The model's file name, for a comment.
  bool timing_hook = false;
  std::optional<Tensors> self_test;  // The host's outputs for the first of NoiseInputs.
  bool arduino = false;
  std::span<const std::byte> tflm_model;  // The model's file, to add TFLite Micro's interface.
};

struct Folder {
  Files files;
  std::vector<size_t> constant_bytes;  // For each node: of the constants that it is first to use.
};

// The same arguments always give the same bytes.
Folder PrintFolder(const Firmware& firmware, const FolderOptions& options);

// `text` as a prefix for C symbols, and the name of a header that hides none of C's own.
std::string ModelName(std::string_view text);

// The inputs for `calls` calls, as the self-test and the simulator make them.
std::vector<Tensors> NoiseInputs(const Firmware& firmware, int calls);

// How far a device's float output may be from the host's, whose kernels sum in another order.
float Tolerance(std::span<const float> expected);

}  // namespace twite::codegen
