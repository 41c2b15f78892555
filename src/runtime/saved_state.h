// State as one blob: a tag, then each tensor's name, type and bytes, then a checksum.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "twite/tensor.h"

namespace twite::runtime {

std::vector<std::byte> SaveState(std::span<const TensorView> state);

// Fails, changing nothing, unless `saved` is whole and has exactly these names and types.
void RestoreState(std::span<const TensorView> state, std::span<const std::byte> saved);

}  // namespace twite::runtime
