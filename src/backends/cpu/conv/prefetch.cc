#include "backends/cpu/conv/prefetch.h"

#include <algorithm>

#include "base/math.h"

namespace twite::cpu {
namespace {

constexpr size_t kCacheLine = 64;
// Half of the smaller second-level caches. Weights of up to this size stay there anyway.
constexpr size_t kLookaheadBytes = 384 << 10;

// How many times a job prefetches.
size_t Opportunities(const Block& block, const TileSweep& sweep) {
  if (block.vectors == 1) return 0;
  size_t words = 0;
  for (const simd::Tap& tap : sweep.taps) words += tap.count;
  return words * DivideRoundingUp(sweep.positions.size(), block.tile_rows);
}

size_t EndOfBlock(const WeightedLayer& layer, size_t index) {
  const std::vector<Block>& blocks = layer.program->blocks;
  return index + 1 < blocks.size() ? blocks[index + 1].offset : layer.packed_bytes;
}

// Offsets count through all layers' weights as if they lay end to end.
class Cursor {
 public:
  explicit Cursor(std::span<const WeightedLayer> layers) : starts_(1) {
    for (const WeightedLayer& layer : layers)
      starts_.push_back(starts_.back() + layer.packed_bytes);
  }

  size_t total() const { return starts_.back(); }

  // For a job of `layer` that reads its weights up to `used`.
  Fetch Advance(size_t layer, size_t used, size_t opportunities) {
    at_ = std::max(at_, starts_[layer] + used);
    while (layer_ + 1 < starts_.size() && at_ >= starts_[layer_ + 1]) ++layer_;
    if (at_ >= total() || layer_ > layer + ConvProgram::kLayersAhead || opportunities == 0 ||
        at_ >= starts_[layer] + used + kLookaheadBytes) {
      return {};
    }
    const size_t step =
        std::min(DivideRoundingUp(starts_[layer_ + 1] - at_, opportunities), kCacheLine);
    const Fetch fetch = {static_cast<int32_t>(at_ - starts_[layer_]),
                         static_cast<uint8_t>(layer_ - layer), static_cast<uint8_t>(step)};
    at_ = std::min(at_ + step * opportunities, starts_[layer_ + 1]);
    return fetch;
  }

 private:
  std::vector<size_t> starts_;
  size_t at_ = 0;
  size_t layer_ = 0;
};

void PlanBand(const WeightedLayer& weighted, size_t layer, Band& band, Cursor& cursor) {
  ConvProgram& program = *weighted.program;
  std::vector<Fetch>& fetches = program.fetches;
  band.first_job = fetches.size();
  if (program.slider != nullptr) {
    for (const Slice& slice : program.slices) {
      const size_t columns =
          DivideRoundingUp<size_t>(slice.input_bytes, kCacheLine) * program.sliding.runs;
      fetches.push_back(cursor.Advance(layer, EndOfBlock(weighted, slice.end_block - 1),
                                       columns * (band.rows - 1)));
    }
    return;
  }
  for (size_t index = 0; index < program.blocks.size(); ++index) {
    const size_t start = program.blocks[index].offset;
    const size_t chunk_bytes = (EndOfBlock(weighted, index) - start) / program.chunks;
    for (const TileSweep& sweep : program.patterns[band.pattern].sweeps) {
      const size_t used = start + (sweep.chunk + 1) * chunk_bytes;
      fetches.push_back(cursor.Advance(layer, used, Opportunities(program.blocks[index], sweep)));
    }
  }
}

}  // namespace

void PlanPrefetches(std::span<const WeightedLayer> layers, int threads) {
  std::vector<Cursor> cursors(threads, Cursor(layers));
  if (cursors[0].total() <= kLookaheadBytes) return;
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    ConvProgram& program = *layers[layer].program;
    const size_t bands = program.bands.size();
    const bool by_bands = layers[layer].parallel && program.images == 1 && bands > 1;
    for (size_t band = 0; band < bands; ++band) {
      PlanBand(layers[layer], layer, program.bands[band],
               cursors[by_bands ? band * threads / bands : 0]);
    }
    std::vector<Fetch>& fetches = program.fetches;
    while (!fetches.empty() && fetches.back().step == 0) fetches.pop_back();
  }
}

}  // namespace twite::cpu
