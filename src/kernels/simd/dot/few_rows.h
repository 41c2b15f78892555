// Dense layers on one vector, or a few. They wait on their weights and not on the multipliers, so
// the weights stay as small as they can be without loss, and are read once, in order.
//
// The output channels are cut into panels of a few vectors. A panel has a header, and then a row of
// weights for each word of the input: one float, or four codes, or eight for 4-bit weights.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/portable/hybrid.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::simd {

enum class WeightFormat : int32_t {
  // For float inputs. The sums are those of the tiles, bit for bit.
  kFloat32,
  kFloat16,
  kScaledInt8,  // A weight is its code times its channel's scale.
  // For 8-bit inputs.
  kInt8,
  kInt4,      // The first four of a word's weights are its bytes' low halves.
  kInt8Rows,  // For one row and a few channels. Each has its weights together, in whole vectors.
};

inline constexpr int kMaxFewRows = 4;

// A panel's width in vectors. With one row, the last panel may be narrower, and any up to this do.
constexpr int PanelVectors(int rows, int registers) {
  return rows == 1 ? 8 : rows == 2 ? 4 : registers / 8;
}

// A header has these rows, with a word for each lane.
enum FewRowsHeaderRow {
  kFewRowsBias,
  kFewRowsScales,                       // Floats, or the mantissas of multipliers.
  kFewRowsShifts,                       // One less than a multiplier's shift to the right,
  kFewRowsWeightSums = kFewRowsShifts,  // or for a hybrid layer these.
  kFewRowsHeaderRows
};

struct FewRowsLayer {
  WeightFormat format;
  int32_t rows;
  int32_t channels;
  int32_t words;
  int32_t input_pitch;  // In bytes.
  int32_t vectors;      // Of all panels.
  int32_t panel_vectors;
  size_t vector_bytes;  // Of a panel, for each of its vectors.
  Int8Finish int8;
  FloatFinish real;
};

struct FewRowsJob {
  const uint8_t* input;  // Whole words are read.
  const uint8_t* panels;
  uint8_t* output;
  const uint8_t* residual;  // If not null, floats laid out as the output.
  // If not null, the only inputs of a float layer's one row that are not zero.
  const int32_t* active;
  int32_t active_count;
  const portable::DynamicQuantize::Grid* grids;  // Of a hybrid layer's rows.
  int32_t first_vector;                          // Where a panel starts.
  int32_t end_vector;
};

using FewRowsFunction = void (*)(const FewRowsLayer& layer, const FewRowsJob& job);

struct FewRowsKernels {
  static constexpr bool kUsesDotProduct = true;

  // With several rows, none takes kFloat32 or kInt8, for which the tiles are as good.
  FewRowsFunction real;
  FewRowsFunction int8;
  FewRowsFunction hybrid;

  // Each may write up to a vector past its end. The first gives how many indices it wrote.
  int32_t (*find_active)(const float* input, int32_t count, int32_t* active);
  void (*stage)(const uint8_t* codes, int32_t count, uint8_t flip, uint8_t* staged);
};

}  // namespace twite::simd
