#include "backends/cpu/math/norms.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "base/math.h"
#include "kernels/simd/math/normalize.h"

namespace twite::cpu {
namespace {

enum Operand { kInput, kGain, kShift, kOutput, kScratch };

struct LayerNorm {
  const simd::NormalizeKernels& kernels;
  Norm norm;
  int32_t tasks;

  void operator()(void* const* operands, ThreadPool* pool) const {
    ParallelFor(pool, tasks, [&](int32_t task, int /*thread*/) {
      const int32_t first = ShareStart(norm.shape.outer, task, tasks);
      const ptrdiff_t start = ptrdiff_t{first} * norm.shape.extent;
      kernels.rows({static_cast<const float*>(operands[kInput]) + start,
                    static_cast<const float*>(operands[kGain]),
                    static_cast<const float*>(operands[kShift]),
                    static_cast<float*>(operands[kOutput]) + start,
                    ShareStart(norm.shape.outer, task + 1, tasks) - first, norm.shape.extent,
                    norm.epsilon, norm.centred});
    });
  }
};

// An image is seen as rows of several pixels, so that few channels still fill vectors. Each band of
// rows has its moments taken while it is in the cache, and those are then merged.
class InstanceNorm {
 public:
  InstanceNorm(const simd::NormalizeKernels& kernels, const Norm& norm)
      : kernels_(kernels), shape_(norm.shape), epsilon_(norm.epsilon) {
    constexpr int32_t kFloatsInLine = 16;
    constexpr int32_t kBandFloats = 4096;
    const int32_t pixels =
        std::gcd(shape_.extent, kFloatsInLine / std::gcd(kFloatsInLine, shape_.inner));
    width_ = pixels * shape_.inner;
    rows_ = shape_.extent / pixels;
    height_ = std::max(kBandFloats / width_, 128);
    bands_ = DivideRoundingUp(rows_, height_);
  }

  // The three rows that are applied, then two for each band.
  size_t scratch_bytes() const { return (3 + size_t{2} * bands_) * width_ * sizeof(float); }

  void operator()(void* const* operands, ThreadPool* pool) const {
    auto* const terms = static_cast<float*>(operands[kScratch]);
    for (ptrdiff_t image = 0; image < shape_.outer; ++image) {
      const auto job = [&](ptrdiff_t band) {
        const ptrdiff_t start = (image * rows_ + band * height_) * width_;
        return simd::ColumnsJob{static_cast<const float*>(operands[kInput]) + start,
                                static_cast<float*>(operands[kOutput]) + start, Height(band),
                                width_};
      };
      ParallelFor(pool, bands_, [&](int32_t band, int /*thread*/) {
        kernels_.measure_columns(job(band), terms + MomentsAt(band));
      });
      for (int32_t channel = 0; channel < shape_.inner; ++channel) Merge(operands, channel, terms);
      ParallelFor(pool, bands_,
                  [&](int32_t band, int /*thread*/) { kernels_.scale_columns(job(band), terms); });
    }
  }

 private:
  int32_t Height(ptrdiff_t band) const {
    return std::min(height_, static_cast<int32_t>(rows_ - band * height_));
  }
  ptrdiff_t MomentsAt(ptrdiff_t band) const { return (3 + 2 * band) * width_; }

  void Merge(void* const* operands, int32_t channel, float* terms) const {
    const double origin = terms[MomentsAt(0) + channel];
    double sum = 0;
    double squares = 0;
    for (int32_t band = 0; band < bands_; ++band) {
      const float* const moments = terms + MomentsAt(band);
      for (int32_t column = channel; column < width_; column += shape_.inner) {
        const double offset = moments[column] - origin;
        sum += Height(band) * offset;
        squares += moments[width_ + column] + Height(band) * offset * offset;
      }
    }
    const double mean = sum / shape_.extent;
    const double variance = std::max(squares / shape_.extent - mean * mean, 0.0);
    const auto given = [&](Operand which, float otherwise) {
      return operands[which] ? static_cast<const float*>(operands[which])[channel] : otherwise;
    };
    for (ptrdiff_t column = channel; column < width_; column += shape_.inner) {
      terms[column] = static_cast<float>(origin + mean);
      terms[width_ + column] = given(kGain, 1) / std::sqrt(static_cast<float>(variance) + epsilon_);
      terms[ptrdiff_t{2} * width_ + column] = given(kShift, 0);
    }
  }

  const simd::NormalizeKernels& kernels_;
  portable::ReduceShape shape_;
  float epsilon_;
  int32_t width_;
  int32_t rows_;
  int32_t height_;
  int32_t bands_;
};

}  // namespace

void InstallNorm(graph::Graph& graph, graph::Node& node, const Norm& norm, Target target) {
  const auto& kernels = simd::KernelsFor<simd::NormalizeKernels>(target.isa);
  const int64_t traffic = 4 * static_cast<int64_t>(node.operands[kInput].bytes());
  if (norm.shape.inner == 1) {
    const int32_t tasks = std::min(StreamingThreads(traffic, target), norm.shape.outer);
    Replace(node, {.name = norm.centred ? "layer norm" : "RMS norm", .parallel = tasks > 1},
            LayerNorm{kernels, norm, tasks});
    return;
  }
  const InstanceNorm program(kernels, norm);
  node.operands.push_back(graph::Writing(graph.AddScratch(program.scratch_bytes())));
  Replace(node,
          {.name = "instance norm",
           .parallel = StreamingThreads(traffic / norm.shape.outer, target) > 1},
          program);
}

}  // namespace twite::cpu
