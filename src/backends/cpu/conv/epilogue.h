// Elementwise steps that a convolution applies to each band of its output while that is in cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/math/map_step.h"

namespace twite::cpu {

class Epilogue {
 public:
  // What a step's second operand is. Every step works in place.
  enum class Other { kNone, kResidual, kConstant };

  Epilogue() = default;
  Epilogue(int32_t element_size, int32_t channels);

  bool empty() const { return steps_.empty(); }

  // `other_first` swaps the operands. `constant` is one element, or one for each channel.
  void Add(MapStep map, Other other, bool other_first, std::span<const std::byte> constant = {});

  // On whole pixels.
  void Run(uint8_t* pixels, const uint8_t* residual, size_t bytes) const;

 private:
  struct Step {
    MapStep map;
    Other other;
    bool other_first;
    SharedBytes repeated;  // The constant, over a chunk.
  };

  int32_t element_size_ = 0;
  size_t chunk_bytes_ = 0;
  std::vector<Step> steps_;
};

}  // namespace twite::cpu
