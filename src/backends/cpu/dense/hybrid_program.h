// A tuned hybrid layer. A task quantises the input of one band of output rows into its scratch,
// with the padding, and sweeps blocks of weights over it; so the codes never leave the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "base/thread_pool.h"
#include "kernels/simd/dot/hybrid.h"

namespace twite::cpu {

struct HybridProgram {
  enum Operand { kInput, kPacked, kScratch, kOutput };

  const simd::HybridKernels* kernels = nullptr;
  // With `per_pixel` it is one image of one column, and each pixel has its own grid.
  portable::ConvShape shape = {};
  bool per_pixel = false;
  portable::FloatRange range = {};
  int32_t code_offset = 0;  // 128 if the tiles take unsigned codes.

  int32_t row_pitch = 0;  // Of the codes.
  int32_t band_height = 0;
  int32_t slices = 1;  // Shares of the blocks, when there are too few bands for the threads.
  std::vector<simd::Position> positions;  // Of a whole band.
  std::vector<simd::Tap> taps;

  // Blockwise weights have a segment of the depth for each of their scales, and others have one.
  // Each is packed as a matrix of its own, and adds to the output of those before.
  std::vector<Block> blocks;
  int32_t segments = 1;
  size_t segment_bytes = 0;

  // Each thread's scratch holds the codes, then the grids.
  size_t code_bytes = 0;
  size_t scratch_bytes = 0;

  void operator()(void* const* operands, ThreadPool* pool) const;

 private:
  void StagePadded(const float* image, const simd::Grid& grid, int32_t first_row, int32_t rows,
                   uint8_t* codes) const;
  void Sweep(simd::HybridJob job, int32_t slice) const;
};

}  // namespace twite::cpu
