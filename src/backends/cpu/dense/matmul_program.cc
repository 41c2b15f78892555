#include "backends/cpu/dense/matmul_program.h"

#include <algorithm>
#include <cstring>

#include "base/math.h"

namespace twite::cpu {
namespace {

using simd::kWordBytes;

// A multiple of every tile's height.
constexpr int32_t kRowsPerCall = 120;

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

size_t MatMulProgram::Schedule(int threads, int scratch_threads) {
  tap.count = DivideRoundingUp(shape.depth * element_size, kWordBytes);
  const int32_t left_pitch = element_size == 1 ? row_bytes() : left.stride * element_size;
  positions.clear();
  for (int32_t row = 0; row < std::min(shape.rows, kRowsPerCall); ++row) {
    positions.push_back({row * left_pitch, row * output.stride * element_size});
  }
  // Sharing rows packs each block again, so it is only for when blocks do not go round.
  const int32_t tasks = shape.batch * blocks();
  shares = tasks % threads != 0 && tasks < 4 * threads && shape.rows >= 8 * threads ? threads : 1;

  if (element_size == 1) {
    staged_bytes =
        RoundUp(static_cast<size_t>(share_rows()) * row_bytes() + simd::kStagingSlack, kAlignment);
    terms_offset = staged_bytes * shape.batch * shares;
    blocks_offset = RoundUp(terms_offset + sizeof(int32_t) * shape.batch * shape.rows, kAlignment);
  }
  block_bytes = static_cast<size_t>(header_rows() + tap.count) * block_columns() * kWordBytes;
  return blocks_offset + (packed_ahead ? 0 : block_bytes * scratch_threads);
}

MatMulProgram::Share MatMulProgram::ShareAt(void* const* operands, int32_t index) const {
  const int32_t matrix = index / shares;
  const int32_t first = std::min(index % shares * share_rows(), shape.rows);
  auto* const scratch = static_cast<uint8_t*>(operands[kScratch]);
  Share share = {matrix, first, std::min(share_rows(), shape.rows - first)};
  if (element_size == 1) {
    share.staged = scratch + index * staged_bytes;
    share.terms = reinterpret_cast<int32_t*>(scratch + terms_offset) + matrix * shape.rows + first;
  }
  return share;
}

Block MatMulProgram::BlockAt(int32_t index) const {
  const int32_t channels = std::min(block_columns(), shape.columns - index * block_columns());
  return {index * block_columns(), channels, DivideRoundingUp(channels, tiles->lanes)};
}

void MatMulProgram::Stage(const uint8_t* rows, const Share& share) const {
  const uint8_t flip = int8_kernels->unsigned_activations ? 0x80 : 0;
  stager->copy_rows({.image = {rows + left.At(share.matrix, share.first_row, shape.rows),
                               share.rows, left.stride, flip, 0},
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

void MatMulProgram::PackWeights(const uint8_t* matrix, const Block& block, uint8_t* rows) const {
  const int32_t lanes = block.vectors * tiles->lanes;
  const ptrdiff_t pitch = ptrdiff_t{lanes} * kWordBytes;
  const ptrdiff_t line = ptrdiff_t{right.stride} * element_size;
  const ptrdiff_t column_stride = shape.right_transposed ? line : element_size;
  const ptrdiff_t depth = shape.depth;
  const bool whole_words = row_bytes() == shape.depth * element_size;
  if (block.channels < lanes || !whole_words) std::memset(rows, 0, tap.count * pitch);

  matrix += block.first_channel * column_stride;
  if (shape.right_transposed && whole_words) {
    const bool tiled = std::min(tap.count, block.channels) * kWordBytes >= simd::kTileBytes;
    (tiled ? mover->transpose : mover->runs)(kWordBytes)(
        {{tap.count, kWordBytes, pitch}, {block.channels, line, kWordBytes}, kWordBytes}, matrix,
        rows);
    return;
  }
  if (element_size == kWordBytes) {
    const size_t bytes = block.channels * sizeof(float);
    mover->runs(bytes)({{1, 0, 0}, {depth, line, pitch}, bytes}, matrix, rows);
    return;
  }
  // Whole vectors of whole words, then the bytes around them.
  const ptrdiff_t fast_depth = shape.right_transposed ? 0 : depth / 4 * 4;
  const ptrdiff_t fast_columns = block.channels / 16 * 16;
  for (ptrdiff_t i = 0; i < fast_depth; i += 4) {
    for (ptrdiff_t j = 0; j < fast_columns; j += 16) {
      InterleaveBytes(matrix + i * line + j, line, rows + i / 4 * pitch + j * kWordBytes);
    }
  }
  const ptrdiff_t depth_stride = shape.right_transposed ? 1 : line;
  for (ptrdiff_t j = 0; j < block.channels; ++j) {
    const uint8_t* const column = matrix + j * column_stride;
    for (ptrdiff_t i = j < fast_columns ? fast_depth : 0; i < depth; ++i) {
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

void MatMulProgram::Pack(void* const* operands, int32_t matrix, int32_t block,
                         uint8_t* packed) const {
  const Block columns = BlockAt(block);
  const int64_t start = right.At(matrix, 0, shape.right_transposed ? shape.columns : shape.depth);
  PackWeights(static_cast<const uint8_t*>(operands[kRight]) + start * element_size, columns,
              packed + header_rows() * columns.vectors * tiles->lanes * kWordBytes);
  PackHeader(static_cast<const uint8_t*>(operands[kBias]), columns, packed);
}

void MatMulProgram::RunBlock(void* const* operands, int32_t share_index, int32_t block_index,
                             int thread) const {
  const auto operand = [&](Operand which) { return static_cast<uint8_t*>(operands[which]); };
  const Share share = ShareAt(operands, share_index);
  const Block block = BlockAt(block_index);
  const int32_t first_column = block.first_channel;
  const int32_t channels = block.channels;
  const int32_t lanes = block.vectors * tiles->lanes;
  uint8_t* const packed = packed_ahead ? operand(kRight) + block_index * block_bytes
                                       : operand(kScratch) + blocks_offset + thread * block_bytes;
  if (!packed_ahead) Pack(operands, share.matrix, block_index, packed);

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
  for (int32_t row = 0; row < share.rows; row += kRowsPerCall) {
    const auto start = [&](const MatrixRows& rows) {
      return rows.At(share.matrix, share.first_row + row, shape.rows) * element_size;
    };
    job.input = element_size == 1 ? share.staged + ptrdiff_t{row} * row_bytes()
                                  : operand(kLeft) + start(left);
    job.output = operand(kOutput) + start(output) + first_column * element_size;
    job.position_count = std::min(kRowsPerCall, share.rows - row);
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
  const int32_t blocks = this->blocks();
  ParallelFor(pool, shape.batch * shares * blocks, [&](int32_t task, int thread) {
    RunBlock(operands, task / blocks, task % blocks, thread);
  });
}

}  // namespace twite::cpu
