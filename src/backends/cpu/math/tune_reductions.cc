#include <algorithm>
#include <optional>

#include "backends/cpu/math/tune_math.h"
#include "backends/cpu/tuned_op.h"
#include "kernels/simd/math/reduce.h"
#include "kernels/simd/math/softmax.h"

namespace twite::cpu {
namespace {

using graph::Node;
using simd::RankingKernels;
using simd::ReduceKernels;
using simd::SoftmaxKernels;

// How to run a node. The kernels are named rather than chosen, so that this needs no target.
struct Job {
  std::shared_ptr<const void> kernel;
  int32_t items;
  simd::Folds ReduceKernels::*folds = nullptr;
  bool is_pool = false;
  simd::ItemFunction RankingKernels::*ranking = nullptr;
  simd::ItemFunction SoftmaxKernels::*softmax = nullptr;
};

using MaybeJob = std::optional<Job>;

template <typename T>
bool SumFits(int64_t cells) {
  return std::is_floating_point_v<T> || (cells << 8 * sizeof(T)) <= simd::kMaxSumOfRanges;
}

template <typename T, typename Reducer>
MaybeJob ReduceJob(portable::ReduceShape shape, const Reducer& reducer,
                   simd::Folds ReduceKernels::*folds) {
  if (shape.extent == 0 || !SumFits<T>(shape.extent)) return std::nullopt;
  using Kernel = portable::Reduce<Reducer, T>;
  return Job{std::make_shared<Kernel>(Kernel{shape, reducer}), shape.outer, folds};
}

template <typename Reducer, typename T>
MaybeJob MatchReduce(const Node& node, simd::Folds ReduceKernels::*folds) {
  const auto* kernel = node.As<portable::Reduce<Reducer, T>>();
  return kernel ? ReduceJob<T>(kernel->shape, kernel->reducer, folds) : std::nullopt;
}

template <typename T>
MaybeJob MatchMaximum(const Node& node, simd::Folds ReduceKernels::*folds) {
  const auto* kernel = node.As<portable::Reduce<portable::Fold<portable::Maximum, T>, T>>();
  if (kernel == nullptr) return std::nullopt;
  using Limits = std::numeric_limits<T>;
  const portable::ClampedMaximum<T> reducer = {
      kernel->reducer.start, Limits::has_infinity ? Limits::infinity() : Limits::max()};
  return ReduceJob<T>(kernel->shape, reducer, folds);
}

// A pool whose one window covers the image is a reduction.
template <typename Reducer, typename T>
MaybeJob MatchPool(const Node& node, simd::Folds ReduceKernels::*folds) {
  const auto* pool = node.As<portable::Pool<Reducer, T>>();
  if (pool == nullptr) return std::nullopt;
  const auto& [batch, rows, columns, channels] = pool->shape;
  const auto covers = [](const portable::Window& window) {
    return window.output == 1 && portable::OverlapAt(window, 0).count == window.input;
  };
  if (covers(rows) && covers(columns)) {
    return ReduceJob<T>({batch, rows.input * columns.input, channels}, pool->reducer, folds);
  }
  if (!SumFits<T>(std::min(rows.taps, rows.input) * std::min(columns.taps, columns.input))) {
    return std::nullopt;
  }
  return Job{{node.op, pool}, batch * rows.output, folds, true};
}

template <typename Kernel>
MaybeJob MatchRanking(const Node& node, simd::ItemFunction RankingKernels::*ranking) {
  const Kernel* kernel = node.As<Kernel>();
  if (kernel == nullptr) return std::nullopt;
  return Job{.kernel = {node.op, kernel}, .items = kernel->shape.outer, .ranking = ranking};
}

template <typename Kernel>
MaybeJob MatchSoftmax(const Node& node, simd::ItemFunction SoftmaxKernels::*softmax) {
  const Kernel* kernel = node.As<Kernel>();
  if (kernel == nullptr) return std::nullopt;
  return Job{.kernel = {node.op, kernel}, .items = kernel->shape.rows, .softmax = softmax};
}

template <typename T>
using IndexKernel = portable::Reduce<portable::IndexOfExtreme<T>, T, int32_t>;

MaybeJob Match(const graph::Graph& graph, const Node& node) {
  using namespace portable;
  using K = ReduceKernels;
  if (!node.op || node.operands.size() < 2 || node.operands.size() > 3) return std::nullopt;
  MaybeJob job;
  const auto found = [&](MaybeJob attempt) { return (job = std::move(attempt)).has_value(); };
  const DataType element = node.operands[0].element;
  if (element == DataType::kFloat32) {
    if (found(MatchReduce<Fold<Add, float>, float>(node, &K::float_sum)) ||
        found(MatchReduce<Fold<Minimum, float>, float>(node, &K::float_minimum)) ||
        found(MatchReduce<FloatAverage, float>(node, &K::float_average)) ||
        found(MatchMaximum<float>(node, &K::float_maximum)) ||
        found(MatchPool<FloatAverage, float>(node, &K::float_average)) ||
        found(MatchPool<ClampedMaximum<float>, float>(node, &K::float_maximum)) ||
        found(MatchRanking<IndexKernel<float>>(node, &RankingKernels::float_index))) {
      return job;
    }
    return MatchSoftmax<FloatSoftmax>(node, &SoftmaxKernels::float32);
  }
  if (element == DataType::kInt16) {
    if (found(MatchReduce<QuantizedSum, int16_t>(node, &K::int16_sum)) ||
        found(MatchMaximum<int16_t>(node, &K::int16_maximum)) ||
        found(MatchPool<CodeAverage<int64_t>, int16_t>(node, &K::int16_average))) {
      return job;
    }
    return MatchPool<ClampedMaximum<int16_t>, int16_t>(node, &K::int16_maximum);
  }
  if (found(MatchReduce<QuantizedSum, int8_t>(node, &K::int8_sum)) ||
      found(MatchMaximum<int8_t>(node, &K::int8_maximum)) ||
      found(MatchPool<CodeAverage<int32_t>, int8_t>(node, &K::int8_average)) ||
      found(MatchPool<ClampedMaximum<int8_t>, int8_t>(node, &K::int8_maximum)) ||
      found(MatchRanking<IndexKernel<int8_t>>(node, &RankingKernels::int8_index))) {
    return job;
  }
  if (!graph.IsConstant(node.operands[1])) return std::nullopt;
  return MatchSoftmax<Int8Softmax<int8_t>>(node, &SoftmaxKernels::int8);
}

graph::Value WithTerms(graph::Graph& graph, const graph::Value& exponentials) {
  const std::span<const int32_t> values = graph.Contents<int32_t>(exponentials);
  simd::SoftmaxTable table = {};
  for (size_t i = 0; i < values.size(); ++i) {
    table.exponentials[i] = values[i];
    table.terms[i] = portable::RoundingShift(values[i], 31 - portable::kExpSumFractionBits);
    for (int byte = 0; byte < 3; ++byte) table.term_bytes[byte][i] = table.terms[i] >> 8 * byte;
    for (int byte = 0; byte < 4; ++byte) table.exponential_bytes[byte][i] = values[i] >> 8 * byte;
  }
  return graph.AddConstant(SharedBytes::Copy(std::as_bytes(std::span(&table, 1))));
}

void Tune(graph::Graph& graph, Node& node, const Job& job, Target target) {
  simd::ItemFunction function = nullptr;
  if (job.ranking != nullptr) {
    function = simd::KernelsFor<RankingKernels>(target.isa).*job.ranking;
  } else if (job.softmax != nullptr) {
    const bool permutes = job.softmax == &SoftmaxKernels::int8 && target.isa == simd::Isa::kZen5;
    function = simd::KernelsFor<SoftmaxKernels>(target.isa).*
               (permutes ? &SoftmaxKernels::permuting_int8 : job.softmax);
  } else {
    const simd::Folds& folds = simd::KernelsFor<ReduceKernels>(target.isa).*job.folds;
    function = job.is_pool ? folds.pool : folds.reduce;
  }
  if (node.operands.size() == 3)
    node.operands[1] = graph::Reading(WithTerms(graph, node.operands[1]));

  const simd::Items all = {.kernel = job.kernel.get(),
                           .count = job.items,
                           .input_flip = FlipOf(node.operands[0]),
                           .output_flip = FlipOf(node.operands.back())};
  // Ranking and softmax take a few times as long for each byte.
  const auto bytes = static_cast<int64_t>(node.operands[0].bytes()) * (job.folds ? 1 : 4);
  const int32_t tasks = std::min(StreamingThreads(bytes, target), job.items);
  const size_t output = node.operands.size() - 1;
  Replace(node, {.name = "Vector " + node.op->name(), .parallel = tasks > 1},
          [=, owner = job.kernel](void* const* operands, ThreadPool* pool) {
            ParallelFor(pool, tasks, [&](int32_t task, int /*thread*/) {
              simd::Items items = all;
              items.input = operands[0];
              items.table = operands[1];
              items.output = operands[output];
              if (tasks > 1) {
                items.first = ShareStart(all.count, task, tasks);
                items.count = ShareStart(all.count, task + 1, tasks) - items.first;
              }
              function(items);
            });
          });
}

}  // namespace

bool IsTunedReduction(const graph::Graph& graph, const Node& node) {
  return Match(graph, node).has_value();
}

void TuneReductions(graph::Graph& graph, Target target) {
  for (Node& node : graph.nodes) {
    if (const MaybeJob job = Match(graph, node)) Tune(graph, node, *job, target);
  }
}

}  // namespace twite::cpu
