// Prints the computation: each layer's parameters, and the statements that call the kernels.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/constants.h"
#include "codegen/firmware.h"

namespace twite::codegen {

struct LayerSource {
  std::set<std::string> headers;  // Asset paths.
  std::string parameters;         // Definitions, for namespace twite.
  // They use `instance` and `hook`, and return the number of a layer that fails.
  std::string invoke;
  std::string reset;
  std::string start;  // For kernels written with the kit. It uses `context` too.
  std::string free;
  Constants constants;
  std::vector<size_t> constant_bytes;  // For each node: of the constants that it is first to use.
};

LayerSource PrintLayers(const Firmware& firmware, bool with_hook);

// Where a buffer that is not a constant lies, as an expression in `instance`.
std::string AddressIn(const Firmware& firmware, const graph::Value& value);

}  // namespace twite::codegen
