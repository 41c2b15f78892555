// Weights packed for the tiles, in blocks of a few vectors of output channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/derived.h"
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
  // Only lays out the blocks, and leaves their input offsets to the caller.
  PackedWeights(int32_t channels, int32_t words, const BlockLayout& layout);

  // Packs into size() zeroed bytes, inside a maker (graph/derived.h), and leaves the headers zero.
  void Fill(const WeightMatrix& matrix, std::byte* out);

  // A recipe that starts with the layout.
  graph::Recipe Recipe(std::string_view name) const;

  std::vector<Block>& blocks() { return blocks_; }

  // One of a block's rows, header rows first, after Fill.
  template <typename Word>
  Word* row(const Block& block, int index) const {
    const ptrdiff_t row_bytes = ptrdiff_t{block.vectors} * lanes_ * simd::kWordBytes;
    return reinterpret_cast<Word*>(bytes_ + block.offset + index * row_bytes);
  }

  size_t size() const { return size_; }

 private:
  int lanes_;
  int header_rows_;
  int32_t words_;
  size_t size_ = 0;
  std::vector<Block> blocks_;
  std::byte* bytes_ = nullptr;
};

}  // namespace twite::cpu
