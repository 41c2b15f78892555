// Packing a dense layer's weights for kernels/simd/dot/few_rows.h.
#pragma once

#include <cstdint>
#include <span>

#include "graph/lazy_bytes.h"
#include "kernels/simd/dot/few_rows.h"
#include "kernels/simd/isa.h"

namespace twite::cpu {

struct DenseWeights {
  enum class Kind { kReal, kInt8, kHybrid };

  Kind kind = Kind::kReal;
  int32_t channels = 0;
  int32_t depth = 0;
  int32_t input_zero = 0;  // For kInt8, in the codes that the dot instruction takes.
  graph::LazyBytes weights;
  graph::LazyBytes bias;    // May be empty.
  graph::LazyBytes scales;  // Multipliers that shift right, floats, or for kReal nothing.
};

// Whether each multiplier is zero, or shifts at least this many bits to the right.
bool ShiftRight(std::span<const portable::Multiplier> multipliers, int32_t bits);

// All of the layer but its finish.
simd::FewRowsLayer LayOutPanels(const DenseWeights& dense, simd::WeightFormat format, int32_t rows,
                                simd::Isa isa);

struct Panels {
  SharedBytes bytes;
  bool finite = true;  // If not, a weight times zero may not be zero.
};

Panels PackPanels(const DenseWeights& dense, const simd::FewRowsLayer& layer, simd::Isa isa);

}  // namespace twite::cpu
