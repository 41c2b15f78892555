// Running several layers together, a strip of rows at a time.
//
// Early layers' images outgrow the second-level cache. In strips, each layer reads its input while
// that is still there, and an image between layers is only a window of a few rows. The rows that
// two strips both need move to the top of the window, so a thread computes nothing twice. Threads
// take a share of the strips each, and never wait for one another between the layers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/conv/program.h"
#include "kernels/portable/conv.h"

namespace twite::cpu {

// One layer. Only the last one's output leaves the strips.
struct Stage {
  static constexpr int kOutside = -1;

  portable::ConvShape shape;
  int input = kOutside;  // Or the earlier stage that makes it.
  int residual = kOutside;
};

// What one layer does in one strip.
struct StripRows {
  int32_t window = 0;  // The first row that its window holds. Those before `fresh` are kept.
  RowRange fresh;
};

struct StripPlan {
  std::vector<Stage> stages;
  std::vector<std::vector<StripRows>> layers;  // For each stage, for each strip.
  std::vector<int32_t> share_starts;           // The first strip of each share, then the end.

  std::vector<RowRange> FreshRows(size_t layer) const;
  // The most rows of the layer that any share makes.
  int32_t MostRows(size_t layer) const;
};

// Whether an image of this size is better not written out whole.
bool OutgrowsCache(size_t image_bytes);

// Whether the stages' windows and weights fit in the cache together.
bool FitInStrips(std::span<const Stage> stages, int element_size);

// Whether threads could take one strip each of the stages.
bool FitInShares(std::span<const Stage> stages, int element_size, int threads);

StripPlan PlanStrips(std::vector<Stage> stages, int element_size, int threads);

// Its operands are a ConvProgram's, with the packed weights of all of its layers in order. Each
// layer's input and residual come after those, and are absent if another layer makes them.
class StripProgram {
 public:
  // Each program was scheduled for its FreshRows.
  StripProgram(std::vector<ConvProgram> programs, StripPlan plan);

  size_t scratch_bytes() const { return scratch_bytes_; }  // For each thread.
  void set_scratch_bytes(size_t more) { scratch_bytes_ = more; }

  void operator()(void* const* operands, ThreadPool* pool) const;

 private:
  void RunShare(void* const* operands, int32_t image, int32_t share, int thread) const;

  std::vector<ConvProgram> programs_;
  StripPlan plan_;
  std::vector<size_t> windows_;  // Where each layer's output lies in the scratch.
  size_t scratch_bytes_ = 0;
};

}  // namespace twite::cpu
