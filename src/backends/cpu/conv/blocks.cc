#include "backends/cpu/conv/blocks.h"

#include <algorithm>
#include <cstring>

#include "base/math.h"

namespace twite::cpu {

// Four channels by four words at a time, as 16-byte vectors.
void PackBlock(const WeightMatrix& matrix, const Block& block, int32_t pitch, uint32_t* packed) {
  using Words = uint32_t __attribute__((vector_size(16)));
  const auto source = [&](int32_t lane, int32_t word) {
    return matrix.row(block.first_channel + lane) + ptrdiff_t{word} * simd::kWordBytes;
  };
  const int32_t whole_lanes = block.channels / 4 * 4;
  const int32_t whole_words = matrix.words / 4 * 4;
  for (int32_t word = 0; word < whole_words; word += 4) {
    for (int32_t lane = 0; lane < whole_lanes; lane += 4) {
      Words in[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) std::memcpy(&in[i], source(lane + i, word), sizeof(Words));
      const Words pairs[4] = {__builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
                              __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5),
                              __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
                              __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
      const Words out[4] = {__builtin_shufflevector(pairs[0], pairs[1], 0, 1, 4, 5),
                            __builtin_shufflevector(pairs[0], pairs[1], 2, 3, 6, 7),
                            __builtin_shufflevector(pairs[2], pairs[3], 0, 1, 4, 5),
                            __builtin_shufflevector(pairs[2], pairs[3], 2, 3, 6, 7)};
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        std::memcpy(packed + ptrdiff_t{word + i} * pitch + lane, &out[i], sizeof(Words));
      }
    }
  }
  for (int32_t lane = 0; lane < block.channels; ++lane) {
    for (int32_t word = lane < whole_lanes ? whole_words : 0; word < matrix.words; ++word) {
      std::memcpy(packed + ptrdiff_t{word} * pitch + lane, source(lane, word), simd::kWordBytes);
    }
  }
}

WeightMatrix WeightMatrix::Filled(int32_t channels, int32_t words, std::byte fill) {
  WeightMatrix matrix = {.channels = channels, .words = words};
  matrix.storage.assign(channels * matrix.row_bytes(), fill);
  matrix.data = matrix.storage.data();
  return matrix;
}

PackedWeights::PackedWeights(int32_t channels, int32_t words, const BlockLayout& layout)
    : lanes_(layout.tiles.lanes), header_rows_(layout.header_rows), words_(words) {
  const int32_t group_channels = channels / layout.groups;
  const size_t vector_bytes =
      (static_cast<size_t>(words) + header_rows_) * lanes_ * simd::kWordBytes;
  for (int32_t channel = 0; channel < channels; channel += blocks_.back().channels) {
    const int32_t left = group_channels - channel % group_channels;
    const int32_t vectors_left = DivideRoundingUp(left, lanes_);
    int32_t vectors = std::min(vectors_left, layout.tiles.max_vectors);
    // A lone last vector would be bound by its loads.
    if (!layout.aligned && vectors_left == vectors + 1 && vectors > 2) --vectors;
    const auto& functions = layout.lanewise ? layout.tiles.lanewise : layout.tiles.dense;
    blocks_.push_back({.first_channel = channel,
                       .channels = std::min(left, vectors * lanes_),
                       .vectors = vectors,
                       .offset = size_,
                       .tile = functions[vectors - 1],
                       .tile_rows = layout.tiles.rows[vectors - 1]});
    size_ += vectors * vector_bytes;
  }
}

graph::Recipe PackedWeights::Recipe(std::string_view name) const {
  graph::Recipe recipe(name, lanes_, header_rows_, words_);
  for (const Block& block : blocks_) recipe.Add(block.channels);
  return recipe;
}

void PackedWeights::Fill(const WeightMatrix& matrix, std::byte* out) {
  bytes_ = out;
  for (const Block& block : blocks_) {
    PackBlock(matrix, block, block.vectors * lanes_, row<uint32_t>(block, header_rows_));
  }
}

}  // namespace twite::cpu
