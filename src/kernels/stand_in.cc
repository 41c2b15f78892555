// What packing calls of an instruction set that this CPU lacks. See StandInFor.
#include <algorithm>

#include "kernels/scales.h"
#include "kernels/simd/isa.h"
#include "kernels/simd/paired.h"

namespace twite::simd {
namespace {

void FindLeastMargins(Margins& margins) {
  for (int lane = 0; lane < kMaxBlockLanes; ++lane) {
    uint32_t margin = margins.margin[lane];
    uint32_t least = INT32_MAX;
    for (int threshold = 0; threshold < Margins::kThresholds && least > 0; ++threshold) {
      const uint32_t lower = margin - margins.step[lane];
      margin = std::min(lower, lower + margins.modulus[lane]);
      least = std::min(least, margin);
    }
    margins.margin[lane] = least;
  }
}

bool WriteReluScales(const portable::Multiplier* multipliers, int lanes, int32_t* header) {
  return WriteFloatReluScales(multipliers, lanes, header, FindLeastMargins);
}

template <int kLanes>
void SumWeights(const uint8_t* weights, int32_t rows, int vectors, int32_t* sums) {
  const int lanes = vectors * kLanes;
  std::fill_n(sums, lanes, 0);
  for (int32_t row = 0; row < rows; ++row) {
    for (int i = 0; i < lanes * kWordBytes; ++i) {
      sums[i / kWordBytes] =
          static_cast<int32_t>(int64_t{sums[i / kWordBytes]} + static_cast<int8_t>(*weights++));
    }
  }
}

}  // namespace

void StandIn(TileFunctions& tiles, Isa isa) {
  tiles.lanes = TraitsOf(isa).lanes;
  tiles.max_vectors = TraitsOf(isa).registers / 8;
  // Heights decide no layout.
  std::ranges::replace(tiles.rows, 0, 1);
}

void StandIn(FloatKernels& kernels, Isa isa) {
  for (SplitTiles& split : kernels.split) {
    const bool whole_vector = &split + 1 == std::end(kernels.split);
    StandIn(split.tiles, isa);
    split.tiles.max_vectors = std::min(split.tiles.max_vectors, whole_vector ? 2 : 3);
    if (whole_vector || split.tiles.lanes == 4) split.ways = split.tiles.lanes;
  }
}

void StandIn(PairedKernels& kernels, Isa /*isa*/) { kernels.tiles.max_vectors = kPairedVectors; }

void StandIn(Int8Kernels& kernels, Isa isa) {
  const IsaTraits traits = TraitsOf(isa);
  StandIn(kernels.layer_tiles, isa);
  StandIn(kernels.relu_tiles, isa);
  kernels.widens = isa == Isa::kAvx2;
  kernels.rescales_in_float = traits.x86;
  kernels.write_scales = traits.x86 ? WriteFloatScales : WriteIntegerScales;
  kernels.write_relu_scales = traits.x86 ? WriteReluScales : WriteIntegerReluScales;
  kernels.sum_weights = traits.lanes == 16  ? SumWeights<16>
                        : traits.lanes == 8 ? SumWeights<8>
                                            : SumWeights<4>;
}

}  // namespace twite::simd
