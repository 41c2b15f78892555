// A chain of elementwise steps, run one small tile at a time so that what passes between them stays
// in the first-level cache. A broadcast input is laid out as a tile too, usually once, so every
// step sees only long contiguous runs however few the channels are.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/cpu/math/map_step.h"

namespace twite::cpu {

inline constexpr int kMaxChainSteps = 12;
inline constexpr int kMaxChainInputs = 8;

// For each loop of a chain, innermost first.
using PerLoop = std::array<int32_t, portable::kMaxBroadcastRank>;

struct MapChain {
  struct Input {
    int32_t element_size;
    PerLoop strides;  // In elements.
  };
  struct Link {
    MapStep step;
    // An index into `inputs`, or kMaxChainInputs plus that of an earlier link.
    std::array<int, 2> sources;
    int32_t element_size;  // Of its result.
  };

  int rank = 0;
  PerLoop extents = {};
  std::vector<Input> inputs;
  std::vector<Link> links;  // The last writes the output.
};

class MapProgram {
 public:
  MapProgram(const MapChain& chain, const simd::MapKernels& kernels);

  int32_t tiles() const { return tiles_; }

  // The operands are the chain's inputs and then its output. Tiles are independent.
  void Run(void* const* operands, int32_t first_tile, int32_t end_tile) const;
  // The same if there is one tile, when finding tiles would be much of the time.
  void RunOnlyTile(void* const* operands) const;

 private:
  struct Slot;
  struct Input {
    int32_t element_size;
    PerLoop strides;
    simd::RepeatFunction repeat;  // Null if it is read where it lies.
    int32_t repeat_width;
    bool single;  // One element serves a whole tile.
    int slot;
  };
  struct Step {
    MapStep map;
    std::array<int, 2> sources;
    int slot;
  };

  void ChooseTiles(const MapChain& chain);
  void PlaceInputs(const MapChain& chain, const simd::MapKernels& kernels);
  void PlaceSteps(const MapChain& chain);
  // `places` starts with where the inputs are.
  void RunSteps(const void** places, Slot* slots, void* output, int32_t count) const;

  int rank_;
  PerLoop extents_;
  int axis_ = 0;       // The loop that is cut into tiles.
  int32_t width_ = 1;  // The elements for each index of that loop.
  int32_t rows_ = 0;   // The indices in a tile.
  int32_t tiles_per_line_ = 0;
  int32_t tiles_ = 0;
  int32_t output_size_;
  int slots_ = 0;
  std::vector<Input> inputs_;
  std::vector<Step> steps_;
};

}  // namespace twite::cpu
