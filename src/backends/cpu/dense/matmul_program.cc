#include "backends/cpu/dense/matmul_program.h"

#include <algorithm>
#include <cstring>

#include "base/math.h"

namespace twite::cpu {
namespace {

using simd::kWordBytes;

// Makes 16 words, each with one byte of each of four rows that are `pitch` apart.
void InterleaveBytes(const uint8_t* rows, size_t pitch, uint8_t* words) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  const auto zip = [](Bytes& a, Bytes& b) {
    const Bytes low =
        __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    b = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    a = low;
  };
  Bytes parts[4];
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) std::memcpy(&parts[i], rows + i * pitch, sizeof(Bytes));
  zip(parts[0], parts[2]);
  zip(parts[1], parts[3]);
  zip(parts[0], parts[1]);
  zip(parts[2], parts[3]);
  std::memcpy(words, parts, sizeof(parts));
}

struct ScalarRescaling {
  const portable::Multiplier* multipliers;
  int32_t channels;
  int32_t row_length;
};

void RescaleInScalars(const void* context, int32_t* sums, int rows) {
  const auto& [multipliers, channels, row_length] = *static_cast<const ScalarRescaling*>(context);
  for (int row = 0; row < rows; ++row, sums += row_length) {
    for (int32_t i = 0; i < channels; ++i) {
      sums[i] = portable::Clamp(portable::Rescale(sums[i], multipliers[i]), -256, 256);
    }
  }
}

}  // namespace

MatMulProgram::Share MatMulProgram::ShareAt(void* const* operands, int32_t index) const {
  const int32_t first = std::min(index % shares * share_rows(), shape.rows);
  const size_t first_row = static_cast<size_t>(index / shares) * shape.rows + first;
  auto* const scratch = static_cast<uint8_t*>(operands[kScratch]);
  return {
      first_row, std::min(share_rows(), shape.rows - first), scratch + index * staged_bytes,
      element_size == 1 ? reinterpret_cast<int32_t*>(scratch + terms_offset) + first_row : nullptr};
}

void MatMulProgram::Stage(const uint8_t* left, const Share& share) const {
  const uint8_t flip = int8_kernels->unsigned_activations ? 0x80 : 0;
  stager->copy_rows(
      {.image = {left + share.first_row * shape.depth, share.rows, shape.depth, flip, 0},
       .rows = share.rows,
       .width = shape.depth,
       .after = row_bytes() - shape.depth},
      share.staged);
  const auto step = static_cast<int32_t>(positions.size());
  for (int32_t row = 0; row < share.rows && right_zero != 0; row += step) {
    int8_kernels->sum_inputs({.input = share.staged + static_cast<size_t>(row) * row_bytes(),
                              .positions = positions.data(),
                              .taps = &tap,
                              .position_count = std::min(step, share.rows - row),
                              .tap_count = 1},
                             -right_zero, share.terms + row);
  }
}

void MatMulProgram::PackWeights(const uint8_t* right, const Block& block, uint8_t* rows) const {
  const int32_t lanes = block.vectors * tiles->lanes;
  const size_t pitch = static_cast<size_t>(lanes) * kWordBytes;
  const size_t line = static_cast<size_t>(shape.columns) * element_size;
  const size_t depth = shape.depth;
  const bool whole_words = row_bytes() == shape.depth * element_size;
  if (block.channels < lanes || !whole_words) std::memset(rows, 0, tap.count * pitch);

  if (shape.right_transposed && whole_words) {
    const auto words = tap.count;
    PackBlock({reinterpret_cast<const std::byte*>(right), shape.columns, words}, block, lanes,
              reinterpret_cast<uint32_t*>(rows));
    return;
  }
  right += static_cast<size_t>(block.first_channel) * shape.column_stride() * element_size;
  if (element_size == kWordBytes) {
    for (size_t i = 0; i < depth; ++i) {
      std::memcpy(rows + i * pitch, right + i * line, block.channels * sizeof(float));
    }
    return;
  }
  // Whole vectors of whole words, then the bytes around them.
  const size_t fast_depth = shape.right_transposed ? 0 : depth / 4 * 4;
  const size_t fast_columns = block.channels / 16 * 16;
  for (size_t i = 0; i < fast_depth; i += 4) {
    for (size_t j = 0; j < fast_columns; j += 16) {
      InterleaveBytes(right + i * line + j, line, rows + i / 4 * pitch + j * kWordBytes);
    }
  }
  const size_t depth_stride = shape.depth_stride();
  for (size_t j = 0; j < static_cast<size_t>(block.channels); ++j) {
    const uint8_t* const column = right + j * shape.column_stride();
    for (size_t i = j < fast_columns ? fast_depth : 0; i < depth; ++i) {
      rows[i / 4 * pitch + j * kWordBytes + i % 4] = column[i * depth_stride];
    }
  }
}

// The tiles multiply raw codes, so the zero points go into the bias and the rows' terms.
void MatMulProgram::PackHeader(const uint8_t* bias, const Block& block, uint8_t* header) const {
  const size_t lanes = static_cast<size_t>(block.vectors) * tiles->lanes;
  auto* const words = reinterpret_cast<uint32_t*>(header);
  if (element_size == 1) {
    std::copy_n(&headers[static_cast<size_t>(block.first_channel) * header_rows()],
                header_rows() * lanes, words);
  } else {
    std::fill_n(words, lanes, 0);
  }
  if (bias != nullptr) {
    std::memcpy(words, bias + block.first_channel * sizeof(*words),
                block.channels * sizeof(*words));
  }
  if (element_size != 1) return;
  int32_t sums[simd::kMaxTileVectors * kAlignment / kWordBytes];
  int8_kernels->sum_weights(header + header_rows() * lanes * kWordBytes, tap.count, block.vectors,
                            sums);
  for (int32_t lane = 0; lane < block.channels; ++lane) {
    words[lane] -=
        static_cast<uint32_t>(left_zero * (sums[lane] - int64_t{shape.depth} * right_zero));
  }
}

void MatMulProgram::RunBlock(void* const* operands, int32_t share_index, int32_t first_column,
                             int thread) const {
  const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
  const int32_t channels = std::min(block_columns(), shape.columns - first_column);
  const Block block = {first_column, channels, DivideRoundingUp(channels, tiles->lanes)};
  const int32_t lanes = block.vectors * tiles->lanes;
  const size_t matrix_bytes = static_cast<size_t>(shape.depth) * shape.columns * element_size;
  uint8_t* const packed = operand(kScratch) + blocks_offset + thread * block_bytes;
  PackWeights(operand(kRight) + share_index / shares * matrix_bytes, block,
              packed + header_rows() * lanes * kWordBytes);
  PackHeader(operand(kBias), block, packed);

  const Share share = ShareAt(operands, share_index);
  const uint8_t* const left =
      element_size == 1 ? share.staged : operand(kLeft) + share.first_row * row_bytes();
  const ScalarRescaling rescaling = {rescales_in_scalars ? &multipliers[first_column] : nullptr,
                                     channels, lanes};
  simd::TileJob job = {.block = packed,
                       .positions = positions.data(),
                       .taps = &tap,
                       .tap_count = 1,
                       .channels = channels,
                       .int8 = int8,
                       .adjust = rescales_in_scalars ? RescaleInScalars : nullptr,
                       .adjust_context = &rescaling,
                       .real = real};
  for (size_t row = 0; row < static_cast<size_t>(share.rows); row += positions.size()) {
    job.input = left + row * row_bytes();
    job.output =
        operand(kOutput) + ((share.first_row + row) * shape.columns + first_column) * element_size;
    job.position_count = static_cast<int32_t>(std::min(positions.size(), share.rows - row));
    job.position_terms = right_zero != 0 ? share.terms + row : nullptr;
    tiles->dense[block.vectors - 1](job);
  }
}

void MatMulProgram::operator()(void* const* operands, ThreadPool* pool) const {
  if (element_size == 1) {
    ParallelFor(pool, shape.batch * shares, [&](int32_t index, int /*thread*/) {
      Stage(static_cast<const uint8_t*>(operands[kLeft]), ShareAt(operands, index));
    });
  }
  const int32_t blocks = DivideRoundingUp(shape.columns, block_columns());
  ParallelFor(pool, shape.batch * shares * blocks, [&](int32_t task, int thread) {
    RunBlock(operands, task / blocks, task % blocks * block_columns(), thread);
  });
}

}  // namespace twite::cpu
