// MEAN, SUM, the REDUCE_ operators, ARG_MAX and ARG_MIN.
#include "kernels/portable/reduce.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "graph/movement.h"
#include "kernels/portable/arithmetic.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using tflite::Activation;

// A value laid out so that one run of its axes is reduced.
struct Reduction {
  Value input;
  portable::ReduceShape shape = {1, 1, 1};
  Shape kept;     // The result's shape, with each reduced axis as 1.
  Shape dropped;  // The same without them.
};

// Reduced axes that lie apart are first moved next to the last of them.
Reduction Gather(graph::Builder& builder, const Value& value, const std::vector<int32_t>& axes) {
  std::vector<bool> reduced(value.rank());
  int last = -1;
  for (const int32_t given : axes) {
    if (value.rank() == 0) break;  // A scalar has nothing to reduce, whatever the axes say.
    const int axis = NormalizeAxis(given, value.rank());
    reduced[axis] = true;
    if (value.dim(axis) != 1) last = std::max(last, axis);
  }
  Reduction reduction;
  for (int axis = 0; axis < value.rank(); ++axis) {
    portable::ReduceShape& shape = reduction.shape;
    (reduced[axis] ? shape.extent : axis < last ? shape.outer : shape.inner) *= value.dim(axis);
    reduction.kept.push_back(reduced[axis] ? 1 : value.dim(axis));
    if (!reduced[axis]) reduction.dropped.push_back(value.dim(axis));
  }
  std::vector<int> order(value.rank());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.begin() + last + 1,
                        [&](int axis) { return !reduced[axis]; });
  reduction.input = graph::Transpose(builder, value, order);
  return reduction;
}

template <typename T, typename Reducer>
Value Emit(graph::Builder& builder, const Reducer& reducer, const Reduction& reduction,
           const TensorType& type) {
  Value output = TemporaryLike(builder, type, reduction.kept);
  builder.Call(portable::Reduce<Reducer, T>{reduction.shape, reducer}, reduction.input, output);
  return output;
}

template <typename T, typename Operation>
Value EmitFold(graph::Builder& builder, const Reduction& reduction, T start) {
  return Emit<T>(builder, portable::Fold<Operation, T>{start}, reduction, reduction.input);
}

template <typename T>
Value EmitExtreme(graph::Builder& builder, ReduceOp op, const Reduction& reduction) {
  using Limits = std::numeric_limits<T>;
  return op == ReduceOp::kMaximum
             ? EmitFold<T, portable::Maximum>(builder, reduction, Limits::lowest())
             : EmitFold<T, portable::Minimum>(builder, reduction, Limits::max());
}

// The mean of nothing is NaN for floats, and zero for integers.
template <typename T>
Value EmitNumeric(graph::Builder& builder, ReduceOp op, const Reduction& reduction) {
  if (op == ReduceOp::kSum) return EmitFold<T, portable::Add>(builder, reduction, 0);
  if (op == ReduceOp::kProduct) return EmitFold<T, portable::Multiply>(builder, reduction, 1);
  if (op != ReduceOp::kMean) return EmitExtreme<T>(builder, op, reduction);
  if constexpr (std::is_floating_point_v<T>) {
    return Emit<T>(builder, portable::FloatAverage{RealRange(Activation::kNone)}, reduction,
                   reduction.input);
  } else {
    return Apply(builder, BinaryOp::kDivide, EmitFold<T, portable::Add>(builder, reduction, 0),
                 Scalar<T>(builder, std::max(reduction.shape.extent, 1)));
  }
}

Value ReducePlain(graph::Builder& builder, ReduceOp op, Reduction reduction) {
  const DataType element = reduction.input.element;
  if (op == ReduceOp::kAll) return EmitFold<uint8_t, portable::LogicalAnd>(builder, reduction, 1);
  if (op == ReduceOp::kAny) return EmitFold<uint8_t, portable::LogicalOr>(builder, reduction, 0);
  if (op == ReduceOp::kMaximum || op == ReduceOp::kMinimum) {
    if (element == kInt8) return EmitExtreme<int8_t>(builder, op, reduction);
    if (element == kUInt8) return EmitExtreme<uint8_t>(builder, op, reduction);
    if (element == kInt16) return EmitExtreme<int16_t>(builder, op, reduction);
  }
  DataType working = WorkingType(element);
  if (op == ReduceOp::kMean && working == kInt32) working = kInt64;
  reduction.input = Cast(builder, reduction.input, working);
  const Value result = WithWorkingType(
      working, [&]<typename T>(T) { return EmitNumeric<T>(builder, op, reduction); });
  return Cast(builder, result, element);
}

// multiplier / count, truncated as the reference does it.
portable::Multiplier Divided(portable::Multiplier multiplier, int32_t count) {
  const int32_t log2 = static_cast<int32_t>(std::bit_width(static_cast<uint32_t>(count))) - 1;
  const int32_t shift = std::min(log2, 31 + multiplier.shift);
  return {static_cast<int32_t>((int64_t{multiplier.mantissa} << shift) / count),
          multiplier.shift - shift};
}

Value ReduceQuantized(graph::Builder& builder, ReduceOp op, const Reduction& reduction,
                      const TensorType& output) {
  const Value& input = reduction.input;
  RequireSameElement(input, output);
  RequireQuantized(input, "input");
  RequireQuantized(output, "output");
  if (op == ReduceOp::kMaximum || op == ReduceOp::kMinimum) {
    const Value codes = ReducePlain(builder, op, reduction);
    const bool same = input.scale() == output.scale() && input.zero_point() == output.zero_point();
    return same ? codes : Convert(builder, codes, output);
  }
  const auto emit = [&](const auto& reducer) {
    return input.element == kInt8 ? Emit<int8_t>(builder, reducer, reduction, output)
                                  : Emit<int16_t>(builder, reducer, reduction, output);
  };
  if (op == ReduceOp::kProduct) {
    const int32_t factors = reduction.shape.extent;
    const double multiplier = factors == 0
                                  ? 1.0 / output.scale()
                                  : input.scale() / std::pow(output.scale(), 1.0 / factors);
    return emit(portable::QuantizedProduct{input.zero_point(), ToMultiplier(multiplier),
                                           IntegerRange(Activation::kNone, output)});
  }
  portable::QuantizedSum sum = {input.zero_point(),
                                ToMultiplier(static_cast<double>(input.scale()) / output.scale()),
                                IntegerRange(Activation::kNone, output)};
  if (op == ReduceOp::kMean && reduction.shape.extent > 0) {
    sum.multiplier = Divided(sum.multiplier, reduction.shape.extent);
  }
  return emit(sum);
}

template <ReduceOp kOp>
void LowerReduce(const Context& context) {
  graph::Builder& builder = context.builder();
  const Value input = context.Input(0);
  const Reduction reduction = Gather(builder, input, context.KnownIntegers(1));
  const Value result = HoldsCodes(input)
                           ? ReduceQuantized(builder, kOp, reduction, context.OutputType(0, {}))
                           : ReducePlain(builder, kOp, reduction);
  const bool keep = context.options<tflite::ReducerOptions>().keep_dims;
  context.SetOutput(0, result.View(keep ? reduction.kept : reduction.dropped));
}

template <bool kLargest>
void LowerIndexOfExtreme(const Context& context) {
  graph::Builder& builder = context.builder();
  const std::vector<int32_t> axes = context.KnownIntegers(1);
  Require(axes.size() == 1, "there are {} axes; there must be one", axes.size());
  Value input = context.Input(0);
  Require(input.dim(NormalizeAxis(axes[0], input.rank())) > 0, "axis {} of {} is empty", axes[0],
          input.shape);
  if (input.element == kUInt8) input = graph::FlipSignedness(builder, input);
  if (input.element != kInt8) input = Cast(builder, input, WorkingType(input.element));

  const Reduction reduction = Gather(builder, input, axes);
  const auto emit = [&]<typename T>(T) {
    Value indices = builder.Temporary({kInt32, reduction.dropped});
    builder.Call(
        portable::Reduce<portable::IndexOfExtreme<T>, T, int32_t>{reduction.shape, {kLargest}},
        reduction.input, indices);
    return indices;
  };
  const DataType declared = context.file_output(0).element;
  Require(declared == kInt32 || declared == kInt64, "the output is {}; it must be int32 or int64",
          declared);
  const Value indices =
      input.element == kInt8 ? emit(int8_t{}) : WithWorkingType(input.element, emit);
  context.SetOutput(0, Cast(builder, indices, declared));
}

}  // namespace

Value Reduce(graph::Builder& builder, ReduceOp op, const Value& value,
             const std::vector<int32_t>& axes) {
  return ReducePlain(builder, op, Gather(builder, value, axes));
}

Definitions ReduceOperators() {
  using enum ReduceOp;
  constexpr TypeSet kNumbers = {kFloat32, kFloat16, kInt8, kUInt8, kInt16, kInt32, kInt64};
  static constexpr Definition kDefinitions[] = {
      {Builtin::MEAN, LowerReduce<kMean>, kNumbers},
      {Builtin::SUM, LowerReduce<kSum>, kNumbers},
      {Builtin::REDUCE_MAX, LowerReduce<kMaximum>, kNumbers},
      {Builtin::REDUCE_MIN, LowerReduce<kMinimum>, kNumbers},
      {Builtin::REDUCE_PROD, LowerReduce<kProduct>, kNumbers},
      {Builtin::ARG_MAX, LowerIndexOfExtreme<true>, kNumbers | TypeSet{kBool}},
      {Builtin::ARG_MIN, LowerIndexOfExtreme<false>, kNumbers | TypeSet{kBool}},
      {Builtin::REDUCE_ALL, LowerReduce<kAll>, {kBool}},
      {Builtin::REDUCE_ANY, LowerReduce<kAny>, {kBool}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
