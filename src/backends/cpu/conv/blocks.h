// Weights packed for the tiles, in blocks of a few vectors of output channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "kernels/simd/dot/tiles.h"

namespace twite::cpu {

// A row of words for each output channel.
struct WeightMatrix {
  const std::byte* data = nullptr;
  int32_t channels = 0;
  int32_t words = 0;
  std::vector<std::byte> storage;  // Empty if `data` is the model's own.

  // One to be filled in, holding `fill` in every byte.
  static WeightMatrix Filled(int32_t channels, int32_t words, std::byte fill);

  size_t row_bytes() const { return static_cast<size_t>(words) * simd::kWordBytes; }
  const std::byte* row(int32_t channel) const { return data + channel * row_bytes(); }
  std::byte* mutable_row(int32_t channel) { return storage.data() + channel * row_bytes(); }
};

struct Block {
  int32_t first_channel = 0;
  int32_t channels = 0;
  int32_t vectors = 0;
  int32_t input_offset = 0;  // Of its group, or for a depthwise block of its channels; in bytes.
  size_t offset = 0;         // In the packed bytes.
  simd::TileFunction tile = nullptr;
  int32_t tile_rows = 0;
  bool relu = false;  // Whether its header is for Int8Kernels::relu_tiles.
};

// Writes the block's channels as rows, `pitch` words apart, that hold one word of each.
void PackBlock(const WeightMatrix& matrix, const Block& block, int32_t pitch, uint32_t* packed);

struct BlockLayout {
  const simd::TileFunctions& tiles;
  int header_rows;
  bool lanewise;
  int32_t groups = 1;  // No block spans two.
  // If set, blocks are as wide as possible and not of even widths, so that none spans two slabs.
  bool aligned = false;
};

class PackedWeights {
 public:
  // Leaves the headers zero, and the blocks' input offsets to the caller.
  PackedWeights(const WeightMatrix& matrix, const BlockLayout& layout);

  std::vector<Block>& blocks() { return blocks_; }

  // One of a block's rows, header rows first.
  template <typename Word>
  Word* row(const Block& block, int index) const {
    const ptrdiff_t row_bytes = ptrdiff_t{block.vectors} * lanes_ * simd::kWordBytes;
    return reinterpret_cast<Word*>(bytes_.data() + block.offset + index * row_bytes);
  }

  size_t size() const { return bytes_.size(); }
  SharedBytes Freeze() && { return std::move(bytes_).Freeze(); }

 private:
  int lanes_;
  std::vector<Block> blocks_;
  AlignedBytes bytes_;
};

}  // namespace twite::cpu
