#include "backends/cpu/copies.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "graph/movement.h"
#include "kernels/portable/gather.h"
#include "kernels/simd/move.h"

namespace twite::cpu {
namespace {

using Loop = simd::MovePlane::Loop;

// An innermost loop shorter than this spends more on starting than on moving.
constexpr ptrdiff_t kShortLoop = 8;
// Below this many bytes in a row, padding by rows is slower than writing the middle twice.
constexpr size_t kShortRowBytes = 1024;

class StridedCopy {
 public:
  StridedCopy(const portable::Copy& copy, const simd::MoveKernels& kernels) {
    const ptrdiff_t size = copy.element_size;
    for (const portable::Copy::Loop& loop : std::span(copy.loops, copy.rank)) {
      outer_.push_back({loop.extent, loop.input_stride * size, loop.output_stride * size});
    }
    plane_.bytes = copy.run_bytes();
    if (copy.run == 1 && ChooseChannels(kernels)) return;
    if (ChooseTranspose()) {
      kernel_ = kernels.transpose(plane_.bytes);
      return;
    }
    while (outer_.size() < 2) outer_.insert(outer_.begin(), {1, 0, 0});
    plane_.columns = Take(outer_.end() - 1);
    plane_.rows = Take(outer_.end() - 1);
    if (plane_.columns.extent < std::min(kShortLoop, plane_.rows.extent)) {
      std::swap(plane_.rows, plane_.columns);
    }
    kernel_ = kernels.runs(plane_.bytes);
    const auto [extent, from, to] = plane_.columns;
    if (plane_.bytes != 4 || extent < 4 * kShortLoop) return;
    if (from == 8 && to == 4) kernel_ = kernels.from_alternate_words;
    if (from == 4 && to == 8) kernel_ = kernels.to_alternate_words;
  }

  void Run(const void* input, void* output) const {
    Visit(0, static_cast<const uint8_t*>(input), static_cast<uint8_t*>(output));
  }

 private:
  Loop Take(std::vector<Loop>::iterator loop) {
    const Loop taken = *loop;
    outer_.erase(loop);
    return taken;
  }

  bool ChooseChannels(const simd::MoveKernels& kernels) {
    const auto bytes = static_cast<ptrdiff_t>(plane_.bytes);
    if (bytes != 1 && bytes != 4) return false;
    for (auto channel = outer_.begin(); channel != outer_.end(); ++channel) {
      const ptrdiff_t count = channel->extent;
      const bool to_pixels = channel->output_stride == bytes;
      if (count < 2 || count > 4 || (!to_pixels && channel->input_stride != bytes)) continue;
      const auto is_pixels = [&](const Loop& loop) {
        return loop.extent >= simd::kMinPixels &&
               loop.input_stride == (to_pixels ? bytes : count * bytes) &&
               loop.output_stride == (to_pixels ? count * bytes : bytes);
      };
      if (std::ranges::none_of(outer_, is_pixels)) continue;
      plane_.rows = Take(channel);
      plane_.columns = Take(std::ranges::find_if(outer_, is_pixels));
      kernel_ = (to_pixels ? kernels.to_pixels : kernels.to_planes)(bytes, count);
      return true;
    }
    return false;
  }

  bool ChooseTranspose() {
    const auto bytes = static_cast<ptrdiff_t>(plane_.bytes);
    const auto contiguous = [&](ptrdiff_t Loop::*stride) {
      return std::ranges::find_if(outer_, [&](const Loop& loop) {
        return loop.*stride == bytes && loop.extent * bytes >= simd::kTileBytes;
      });
    };
    const auto reads = contiguous(&Loop::input_stride);
    const auto writes = contiguous(&Loop::output_stride);
    if (bytes > 8 || !std::has_single_bit(plane_.bytes) || reads == outer_.end() ||
        writes == outer_.end() || reads == writes) {
      return false;
    }
    plane_.rows = Take(reads);
    plane_.columns = Take(contiguous(&Loop::output_stride));
    return true;
  }

  void Visit(size_t level, const uint8_t* input, uint8_t* output) const {
    if (level == outer_.size()) return kernel_(plane_, input, output);
    const Loop loop = outer_[level];
    for (ptrdiff_t i = 0; i < loop.extent; ++i) {
      Visit(level + 1, input + i * loop.input_stride, output + i * loop.output_stride);
    }
  }

  std::vector<Loop> outer_;
  simd::MovePlane plane_ = {};
  simd::MoveKernel kernel_ = nullptr;
};

void Fill(const void* element, size_t size, size_t bytes, void* output) {
  const auto* fill = static_cast<const uint8_t*>(element);
  auto* place = static_cast<uint8_t*>(output);
  if (std::equal(fill + 1, fill + size, fill)) {
    std::memset(place, fill[0], bytes);
  } else {
    portable::Pad{static_cast<int32_t>(size)}.Fill(fill, bytes, place);
  }
}

// Each thread takes a stretch of the outermost loop that is long enough to share.
void TuneInShares(graph::Node& node, const portable::Copy& copy, int32_t tasks,
                  const simd::MoveKernels& kernels) {
  struct Share {
    StridedCopy copy;
    ptrdiff_t from;
    ptrdiff_t to;
  };
  const auto level =
      std::ranges::find_if(
          copy.loops, copy.loops + copy.rank,
          [&](const auto& loop) { return loop.extent % tasks == 0 || loop.extent >= 8 * tasks; }) -
      copy.loops;
  const auto [extent, from, to] =
      level < copy.rank ? copy.loops[level] : portable::Copy::Loop{copy.run, 1, 1};
  std::vector<Share> shares;
  for (int32_t task = 0; task < tasks; ++task) {
    const ptrdiff_t first = ShareStart(extent, task, tasks);
    const auto count = static_cast<int32_t>(ShareStart(extent, task + 1, tasks) - first);
    portable::Copy part = copy;
    (level < copy.rank ? part.loops[level].extent : part.run) = count;
    if (count == 0) continue;
    shares.push_back(
        {{part, kernels}, first * from * copy.element_size, first * to * copy.element_size});
  }
  Replace(node, {.name = "copy", .parallel = true},
          [shares = std::move(shares)](void* const* operands, ThreadPool* pool) {
            ParallelFor(pool, static_cast<int32_t>(shares.size()),
                        [&](int32_t task, int /*thread*/) {
                          const Share& share = shares[task];
                          share.copy.Run(static_cast<uint8_t*>(operands[0]) + share.from,
                                         static_cast<uint8_t*>(operands[1]) + share.to);
                        });
          });
}

void TuneCopy(graph::Node& node, const portable::Copy copy, const simd::MoveKernels& kernels,
              Target target) {
  const int32_t tasks =
      StreamingThreads(2 * static_cast<int64_t>(node.operands[1].bytes()), target);
  if (tasks > 1) return TuneInShares(node, copy, tasks, kernels);
  if (copy.rank == 0) {
    Replace(node, {"copy"}, [bytes = copy.run_bytes()](void* const* operands, ThreadPool*) {
      std::memcpy(operands[1], operands[0], bytes);
    });
    return;
  }
  const portable::Copy::Loop loop = copy.loops[0];
  if (copy.rank == 1 && loop.input_stride == 0 && loop.output_stride == copy.run &&
      copy.run_bytes() < kShortRowBytes) {
    Replace(node, {"fill"}, [size = copy.run_bytes(), loop](void* const* operands, ThreadPool*) {
      Fill(operands[0], size, size * loop.extent, operands[1]);
    });
    return;
  }
  Replace(node, {"copy"},
          [strided = StridedCopy(copy, kernels)](void* const* operands, ThreadPool*) {
            strided.Run(operands[0], operands[1]);
          });
}

void TunePad(graph::Node& node, const portable::Pad pad, const simd::MoveKernels& kernels) {
  const graph::Value& input = node.operands[0];
  const graph::Value& output = node.operands[2];
  if (input.count() == 0) return;
  Shape inside;
  Shape outside;
  for (const portable::Pad::Axis& axis : std::span(pad.axes, pad.rank)) {
    inside.push_back(axis.extent);
    outside.push_back(axis.before + axis.extent + axis.after);
  }
  graph::Walk to = graph::RowMajor(outside);
  for (int axis = 0; axis < pad.rank; ++axis) to.start += pad.axes[axis].before * to.strides[axis];
  const portable::Copy copy = graph::PlanCopy(input.element, inside, graph::RowMajor(inside), to);
  if (copy.run_bytes() >= kShortRowBytes) {
    Replace(node, {"pad"}, [pad](void* const* operands, ThreadPool*) {
      pad.Run(static_cast<uint8_t*>(operands[0]), static_cast<uint8_t*>(operands[1]),
              static_cast<uint8_t*>(operands[2]));
    });
    return;
  }
  Replace(node, {"pad"},
          [middle = StridedCopy(copy, kernels), size = pad.element_size, start = to.start,
           bytes = output.bytes()](void* const* operands, ThreadPool*) {
            Fill(operands[1], size, bytes, operands[2]);
            middle.Run(operands[0], static_cast<uint8_t*>(operands[2]) + start * size);
          });
}

// Unlike other tuned steps it can fail.
class TunedGather final : public TunedOpBase {
 public:
  TunedGather(const portable::Gather& gather, const simd::MoveKernels& kernels)
      : TunedOpBase({"gather"}),
        gather_(gather),
        bytes_(static_cast<size_t>(gather.inner) * gather.element_size),
        all_below_(kernels.all_below),
        pick_(kernels.picks(bytes_)) {}

  portable::Fault Run(void* const* operands, graph::RunContext& /*context*/) const override {
    const auto* input = static_cast<const uint8_t*>(operands[0]);
    const auto* indices = static_cast<const int32_t*>(operands[1]);
    auto* output = static_cast<uint8_t*>(operands[2]);
    const int32_t total = gather_.batches * gather_.count;
    const bool valid = total == 1 ? *indices >= 0 && *indices < gather_.extent
                                  : all_below_(indices, total, gather_.extent);
    if (!valid) return gather_.Run(input, indices, output);  // It names the index.
    for (int32_t batch = 0; batch < gather_.batches; ++batch, indices += gather_.count) {
      for (int32_t row = 0; row < gather_.outer; ++row) {
        pick_(input, indices, gather_.count, bytes_, output);
        input += gather_.extent * bytes_;
        output += gather_.count * bytes_;
      }
    }
    return {};
  }

 private:
  portable::Gather gather_;
  size_t bytes_;
  decltype(simd::MoveKernels::all_below) all_below_;
  simd::PickKernel pick_;
};

}  // namespace

void TuneCopies(graph::Graph& graph, Target target) {
  const auto& kernels = simd::KernelsFor<simd::MoveKernels>(target.isa);
  for (graph::Node& node : graph.nodes) {
    if (const auto* copy = node.As<portable::Copy>()) {
      TuneCopy(node, *copy, kernels, target);
    } else if (const auto* pad = node.As<portable::Pad>()) {
      TunePad(node, *pad, kernels);
    } else if (const auto* gather = node.As<portable::Gather>()) {
      if (node.operands[0].count() > 0) node.op = std::make_shared<TunedGather>(*gather, kernels);
    }
  }
}

}  // namespace twite::cpu
