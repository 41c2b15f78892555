// A tuned product of two matrices that vary. A task packs one block of the right side's columns
// into its scratch, as a convolution's weights are packed, and sweeps it over rows of the left.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "base/thread_pool.h"
#include "kernels/portable/matmul.h"
#include "kernels/simd/staging.h"

namespace twite::cpu {

struct MatMulProgram {
  enum Operand { kLeft, kRight, kBias, kScratch, kOutput };

  portable::MatMulShape shape = {};
  int32_t element_size = 0;
  const simd::TileFunctions* tiles = nullptr;
  int32_t shares = 1;                     // Of each matrix's rows.
  std::vector<simd::Position> positions;  // Of as many rows as one call of a tile does.
  simd::Tap tap = {};                     // The whole depth.

  simd::FloatFinish real = {};

  // For int8. The left side is first staged in the tiles' signedness, in rows of whole words.
  const simd::Int8Kernels* int8_kernels = nullptr;
  const simd::StagingKernels* stager = nullptr;
  simd::Int8Finish int8 = {};
  int32_t left_zero = 0;  // In that signedness.
  int32_t right_zero = 0;
  // If the vector code cannot rescale exactly, scalar code does, and the lanes' scales are 1.
  bool rescales_in_scalars = false;
  std::vector<portable::Multiplier> multipliers;  // For each column.
  std::vector<int32_t> headers;                   // Each block's, with a bias of zero.

  // The scratch holds the staged rows, a term for each of them, and a block for each thread.
  size_t staged_bytes = 0;  // For each share of each matrix.
  size_t terms_offset = 0;
  size_t blocks_offset = 0;
  size_t block_bytes = 0;

  int32_t row_bytes() const { return tap.count * simd::kWordBytes; }
  int32_t block_columns() const { return tiles->max_vectors * tiles->lanes; }
  int32_t share_rows() const { return (shape.rows - 1) / shares + 1; }
  int header_rows() const {
    return element_size == 1 ? simd::kInt8HeaderRows : simd::kFloatHeaderRows;
  }

  void operator()(void* const* operands, ThreadPool* pool) const;

 private:
  struct Share {
    size_t first_row;  // Counted over all matrices.
    int32_t rows;
    uint8_t* staged;
    int32_t* terms;
  };

  Share ShareAt(void* const* operands, int32_t index) const;
  void Stage(const uint8_t* left, const Share& share) const;
  void PackWeights(const uint8_t* right, const Block& block, uint8_t* rows) const;
  void PackHeader(const uint8_t* bias, const Block& block, uint8_t* header) const;
  void RunBlock(void* const* operands, int32_t share_index, int32_t first_column, int thread) const;
};

}  // namespace twite::cpu
