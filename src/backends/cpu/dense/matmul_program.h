// A tuned product of two matrices that vary. A task packs one block of the right side's columns
// into its scratch, as a convolution's weights are packed, and sweeps it over rows of the left.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/conv/blocks.h"
#include "base/thread_pool.h"
#include "kernels/portable/matmul.h"
#include "kernels/simd/move.h"
#include "kernels/simd/staging.h"

namespace twite::cpu {

// Where the rows of some matrices lie, in elements. A row's own elements are neighbours.
struct MatrixRows {
  int32_t stride = 0;
  std::vector<int32_t> starts;  // Of each matrix. If it is empty, they follow one another.

  int64_t At(int32_t matrix, int32_t row, int32_t rows) const {
    return (starts.empty() ? int64_t{matrix} * rows * stride : starts[matrix]) +
           int64_t{row} * stride;
  }
};

struct MatMulProgram {
  enum Operand { kLeft, kRight, kBias, kScratch, kOutput };

  portable::MatMulShape shape = {};
  MatrixRows left;
  MatrixRows right;  // Its columns, if it is transposed.
  MatrixRows output;
  bool packed_ahead = false;  // If so, the right side is what Pack made.
  int32_t element_size = 0;
  const simd::MoveKernels* mover = nullptr;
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

  int32_t blocks() const { return (shape.columns - 1) / block_columns() + 1; }
  size_t packed_bytes() const { return blocks() * block_bytes; }  // Of one matrix.

  // Makes the tables for `threads` threads, and gives the size of their scratch.
  size_t Schedule(int threads, int scratch_threads);

  // Packs one block of one matrix of the right side.
  void Pack(void* const* operands, int32_t matrix, int32_t block, uint8_t* packed) const;

  void operator()(void* const* operands, ThreadPool* pool) const;

 private:
  struct Share {
    int32_t matrix;
    int32_t first_row;
    int32_t rows;
    uint8_t* staged;
    int32_t* terms;
  };

  Share ShareAt(void* const* operands, int32_t index) const;
  Block BlockAt(int32_t index) const;
  void Stage(const uint8_t* rows, const Share& share) const;
  void PackWeights(const uint8_t* matrix, const Block& block, uint8_t* rows) const;
  void PackHeader(const uint8_t* bias, const Block& block, uint8_t* header) const;
  void RunBlock(void* const* operands, int32_t share_index, int32_t block_index, int thread) const;
};

}  // namespace twite::cpu
