// A simulation's figures, as text and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/json.h"
#include "sim/simulator.h"

namespace twite::cli {

struct LayerFigures {
  size_t number = 0;
  std::string origin;
  std::string kernel;
  bool streamed = false;
  std::optional<int64_t> instructions;
  size_t ram_bytes = 0;    // In use while it runs, apart from the stack.
  size_t flash_bytes = 0;  // Of the constants that it is first to use. Its code is shared.
};

// `counts` may be null.
std::vector<LayerFigures> ListLayers(const codegen::Firmware& firmware,
                                     const std::vector<size_t>& constant_bytes,
                                     const sim::Counts* counts);

Json ToJson(const LayerFigures& layer);

void PrintLayers(const std::vector<LayerFigures>& layers);

// The stated RAM, with the statics and the stack.
size_t TotalRam(const codegen::Firmware& firmware, const sim::Counts& counts);

}  // namespace twite::cli
