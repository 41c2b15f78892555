// Running several layers together, a strip of rows at a time.
//
// Early layers' images outgrow the second-level cache. In strips, each layer reads its input while
// that is still there, and an image between two layers is only a window of a few rows. The rows
// that two strips both need move to the top of the window, so a thread computes nothing twice.
// Threads take a share of the strips each, and never wait for one another between the layers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/conv/program.h"
#include "kernels/portable/conv.h"

namespace twite::cpu {

// What one layer does in one strip.
struct StripRows {
  int32_t window = 0;  // The first row that its window holds. Those before `fresh` are kept.
  RowRange fresh;
};

struct StripPlan {
  std::vector<std::vector<StripRows>> layers;  // For each layer, for each strip.
  std::vector<int32_t> share_starts;           // The first strip of each share, then the end.

  std::vector<RowRange> FreshRows(size_t layer) const;
};

// Whether `next`, which alone reads the output of the last of `layers`, should join them.
bool ShouldJoin(std::span<const portable::ConvShape> layers, const portable::ConvShape& next,
                int element_size);

StripPlan PlanStrips(std::span<const portable::ConvShape> layers, int element_size, int threads);

// Its operands are a ConvProgram's, with the packed weights of all of its layers in order.
class StripProgram {
 public:
  // Each program was scheduled for its FreshRows. Only the last may have a residual.
  StripProgram(std::vector<ConvProgram> programs, StripPlan plan);

  size_t scratch_bytes() const { return scratch_bytes_; }  // For each thread.

  void operator()(void* const* operands, ThreadPool* pool) const;

 private:
  void RunShare(void* const* operands, int32_t image, int32_t share, int thread) const;

  std::vector<ConvProgram> programs_;
  StripPlan plan_;
  std::vector<size_t> windows_;  // Where each layer's output lies in the scratch.
  size_t scratch_bytes_ = 0;
};

}  // namespace twite::cpu
