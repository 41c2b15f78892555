#include "backends/cpu/math/map_program.h"

#include <algorithm>
#include <numeric>

#include "base/math.h"

namespace twite::cpu {
namespace {

// Long enough to hide the cost of a call, and short enough for a dozen to share the cache.
constexpr int32_t kTileBytes = 2048;
// A lone step that reads its inputs where they lie needs tiles only to share them among threads.
constexpr int32_t kLoneTileBytes = 64 << 10;
constexpr int kPlaces = kMaxChainInputs + kMaxChainSteps;

}  // namespace

struct MapProgram::Slot {
  alignas(simd::kMaxVectorBytes) std::byte bytes[kTileBytes + simd::kMaxVectorBytes];
};

MapProgram::MapProgram(const MapChain& chain, const simd::MapKernels& kernels)
    : rank_(chain.rank), extents_(chain.extents), output_size_(chain.links.back().element_size) {
  ChooseTiles(chain);
  PlaceInputs(chain, kernels);
  PlaceSteps(chain);
}

// A tile is part of the innermost loop, or if that is short, several of them.
void MapProgram::ChooseTiles(const MapChain& chain) {
  int32_t largest = 1;
  for (const MapChain::Input& input : chain.inputs) largest = std::max(largest, input.element_size);
  for (const MapChain::Link& link : chain.links) largest = std::max(largest, link.element_size);
  const int32_t elements = kTileBytes / largest;
  if (rank_ > 1 && extents_[0] <= elements / 2) {
    axis_ = 1;
    width_ = extents_[0];
    rows_ = elements / width_;
    const int32_t lanes = simd::kMaxVectorBytes / largest;
    const int32_t whole_vectors = lanes / std::gcd(lanes, width_);
    if (rows_ > whole_vectors) rows_ -= rows_ % whole_vectors;
  } else {
    rows_ = chain.links.size() == 1 ? kLoneTileBytes / largest : elements;
  }
  rows_ = std::min(rows_, extents_[axis_]);
  tiles_ = tiles_per_line_ = DivideRoundingUp(extents_[axis_], rows_);
  for (int loop = axis_ + 1; loop < rank_; ++loop) tiles_ *= extents_[loop];
}

void MapProgram::PlaceInputs(const MapChain& chain, const simd::MapKernels& kernels) {
  for (const auto& [size, strides] : chain.inputs) {
    Input& input = inputs_.emplace_back(Input{size, strides});
    const bool varies_in_row = strides[0] != 0;
    const bool varies_by_row = strides[axis_] != 0;
    if (varies_in_row && varies_by_row) continue;
    input.slot = slots_++;
    input.single = !varies_in_row && !varies_by_row;
    input.repeat = varies_in_row ? kernels.repeat_row : kernels.repeat_elements[size / 2];
    input.repeat_width = varies_in_row ? width_ * size : width_;
  }
}

// A step's slot is free again after its last reader.
void MapProgram::PlaceSteps(const MapChain& chain) {
  std::array<size_t, kPlaces> last_reader = {};
  for (size_t i = 0; i < chain.links.size(); ++i) {
    for (const int source : chain.links[i].sources) last_reader[source] = i;
  }
  for (const MapChain::Link& link : chain.links) {
    Step step = {link.step, link.sources, slots_};
    const auto stride = [&](int source) {
      return source < kMaxChainInputs && inputs_[source].single ? 0 : 1;
    };
    step.map.settings.a_stride = stride(link.sources[0]);
    step.map.settings.b_stride = stride(link.sources[1]);
    const auto is_live = [&] {
      for (size_t earlier = 0; earlier < steps_.size(); ++earlier) {
        if (steps_[earlier].slot == step.slot &&
            last_reader[kMaxChainInputs + earlier] >= steps_.size()) {
          return true;
        }
      }
      return false;
    };
    while (is_live()) ++step.slot;
    steps_.push_back(step);
  }
}

inline void MapProgram::RunSteps(const void** places, Slot* slots, void* output,
                                 int32_t count) const {
  const void** result = places + kMaxChainInputs;
  for (const Step& step : steps_) {
    void* to = &step == &steps_.back() ? output : slots[step.slot].bytes;
    step.map.function(step.map.settings, places[step.sources[0]], places[step.sources[1]], to,
                      count);
    *result++ = to;
  }
}

void MapProgram::RunOnlyTile(void* const* operands) const {
  Slot slots[kPlaces];
  const void* places[kPlaces];
  const void** place = places;
  for (const Input& input : inputs_) {
    *place = *operands++;
    if (input.repeat != nullptr) {
      input.repeat(*place, input.single ? 1 : input.repeat_width, input.single ? 1 : rows_,
                   slots[input.slot].bytes);
      *place = slots[input.slot].bytes;
    }
    ++place;
  }
  RunSteps(places, slots, *operands, rows_ * width_);
}

void MapProgram::Run(void* const* operands, int32_t first_tile, int32_t end_tile) const {
  Slot slots[kPlaces];
  const void* places[kPlaces];
  const void* repeated[kMaxChainInputs] = {};  // What each input's slot was last filled from.
  const size_t input_count = inputs_.size();
  const int32_t extent = extents_[axis_];

  for (int32_t tile = first_tile; tile < end_tile;) {
    // A line is one index of the loops outside the tiled one.
    const int32_t line = rank_ == axis_ + 1 ? 0 : tile / tiles_per_line_;
    ptrdiff_t offsets[kMaxChainInputs] = {};
    for (int32_t loop = axis_ + 1, rest = line; loop < rank_; rest /= extents_[loop++]) {
      for (size_t i = 0; i < input_count; ++i) {
        offsets[i] += ptrdiff_t{rest % extents_[loop]} * inputs_[i].strides[loop];
      }
    }
    const int32_t line_end = std::min(end_tile, (line + 1) * tiles_per_line_);
    for (; tile < line_end; ++tile) {
      const ptrdiff_t row = ptrdiff_t{tile - line * tiles_per_line_} * rows_;
      const int32_t rows = std::min(rows_, static_cast<int32_t>(extent - row));
      for (size_t i = 0; i < input_count; ++i) {
        const Input& input = inputs_[i];
        const void* source = static_cast<const std::byte*>(operands[i]) +
                             (offsets[i] + row * input.strides[axis_]) * input.element_size;
        places[i] = input.repeat == nullptr ? source : slots[input.slot].bytes;
        if (input.repeat == nullptr || repeated[i] == source) continue;
        const int32_t needed = input.single ? 1 : input.strides[axis_] == 0 ? rows_ : rows;
        input.repeat(source, input.single ? 1 : input.repeat_width, needed,
                     slots[input.slot].bytes);
        repeated[i] = source;
      }
      std::byte* output = static_cast<std::byte*>(operands[input_count]) +
                          (ptrdiff_t{line} * extent + row) * width_ * output_size_;
      RunSteps(places, slots, output, rows * width_);
    }
  }
}

}  // namespace twite::cpu
