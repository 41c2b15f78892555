// Operators that read a shape or make a tensor from one. Most fold to constants.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/limits.h"
#include "base/math.h"
#include "graph/movement.h"
#include "kernels/portable/indices.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

void SetIntegerOutput(const Context& context, const std::vector<int32_t>& values, Shape shape) {
  graph::Builder& builder = context.builder();
  const Value constant = context.file_output(0).element == kInt64
                             ? builder.Constant(std::vector<int64_t>(values.begin(), values.end()))
                             : builder.Constant(values);
  context.SetOutput(0, constant.View(std::move(shape)));
}

void LowerShape(const Context& context) {
  const Value input = context.Input(0);
  SetIntegerOutput(context, input.shape, {input.rank()});
}

void LowerRank(const Context& context) { SetIntegerOutput(context, {context.Input(0).rank()}, {}); }

void LowerBroadcastArgs(const Context& context) {
  const Shape first = context.KnownIntegers(0);
  const Shape second = context.KnownIntegers(1);
  Shape shape = first.size() > second.size() ? first : second;
  const Shape& shorter = first.size() > second.size() ? second : first;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int32_t& extent = shape[shape.size() - shorter.size() + i];
    Require(extent == shorter[i] || extent == 1 || shorter[i] == 1,
            "the shapes {} and {} do not broadcast", first, second);
    if (extent == 1) extent = shorter[i];
  }
  SetIntegerOutput(context, shape, {static_cast<int32_t>(shape.size())});
}

void LowerBroadcastTo(const Context& context) {
  const Value input = context.Input(0);
  const Shape shape = KnownShape(context, 1);
  const auto stretches = [](int32_t from, int32_t to) { return from == to || from == 1; };
  Require(input.shape.size() <= shape.size() &&
              std::equal(input.shape.rbegin(), input.shape.rend(), shape.rbegin(), stretches),
          "the input {} does not broadcast to {}", input.shape, shape);
  context.SetOutput(0, graph::Broadcast(context.builder(), input, shape));
}

void LowerFill(const Context& context) {
  const Value value = ElementLike(context, 1, "value", 1);
  context.SetOutput(0, graph::Broadcast(context.builder(), value, KnownShape(context, 0)));
}

void LowerZerosLike(const Context& context) {
  const Value input = context.RawInput(0);
  const Value zero = ZeroElement(context.builder(), input.element);
  context.SetOutput(0, graph::Broadcast(context.builder(), zero, input.shape));
}

template <typename T>
void LowerRangeOf(const Context& context) {
  const Value operands[] = {ElementLike(context, 0, "start"), ElementLike(context, 1, "limit"),
                            ElementLike(context, 2, "delta")};
  T values[3];
  for (int i = 0; i < 3; ++i) std::memcpy(&values[i], context.Known(operands[i]).data(), sizeof(T));
  const auto [start, limit, delta] = values;
  Require((delta > 0 && start <= limit) || (delta < 0 && start >= limit),
          "steps of {} do not lead from {} to {}", delta, start, limit);
  double count = 0;
  if constexpr (std::is_integral_v<T>) {
    // Unsigned, because the distance may not fit in T.
    const uint64_t distance = static_cast<uint64_t>(std::max(start, limit)) -
                              static_cast<uint64_t>(std::min(start, limit));
    const auto step = static_cast<uint64_t>(delta);
    count = static_cast<double>(DivideRoundingUp(distance, delta > 0 ? step : 0 - step));
  } else {
    count = std::ceil(std::abs((limit - start) / delta));
  }
  Require(count <= kMaxTensorElements, "the range has {} elements; the limit is {}", count,
          kMaxTensorElements);
  const portable::Range<T> range = {static_cast<int32_t>(count)};
  const Value output = context.builder().Temporary({graph::kDataTypeOf<T>, {range.count}});
  context.Call(range, operands[0], operands[2], output);
  context.SetOutput(0, output);
}

void LowerRange(const Context& context) {
  const DataType element = context.Input(0).element;
  if (element == kFloat32) return LowerRangeOf<float>(context);
  return element == kInt32 ? LowerRangeOf<int32_t>(context) : LowerRangeOf<int64_t>(context);
}

void LowerExpandDims(const Context& context) {
  const Value input = context.Input(0);
  Shape shape = input.shape;
  shape.insert(shape.begin() + NormalizeAxis(KnownInteger(context, 1, "axis"), input.rank() + 1),
               1);
  context.SetOutput(0, input.View(shape));
}

constexpr TypeSet kPlainBits = {kInt8,    kUInt8,   kInt16,     kUInt16,    kInt32,
                                kUInt32,  kInt64,   kUInt64,    kFloat16,   kBFloat16,
                                kFloat32, kFloat64, kComplex64, kComplex128};

void LowerBitcast(const Context& context) {
  Value value = context.RawInput(0);
  const DataType element = context.file_output(0).element;
  Require(kPlainBits.Has(element), "the output is {}; it must be a number of whole bytes", element);
  const int from = BitsPerElement(value.element);
  const int to = BitsPerElement(element);
  Shape shape = value.shape;
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    Require(!shape.empty() && shape.back() == to / from,
            "the input is {}; its last dimension must be {} to make {}", value, to / from, element);
    shape.pop_back();
    // A buffer of its own is aligned for the wider type.
    const Value aligned = context.builder().Temporary(value);
    graph::CopyInto(context.builder(), value, aligned);
    value = aligned;
  }
  value.element = element;
  value.quantization = {};
  context.SetOutput(0, value.View(shape));
}

// Sparse constants are made dense when they are first read.
void LowerDensify(const Context& context) { context.SetOutput(0, context.Input(0)); }

}  // namespace

Definitions ShapeOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::SHAPE, LowerShape, TypeSet::Any()},
      {Builtin::RANK, LowerRank, TypeSet::Any()},
      {Builtin::BROADCAST_ARGS, LowerBroadcastArgs, {kInt32, kInt64}},
      {Builtin::BROADCAST_TO, LowerBroadcastTo, TypeSet::Any()},
      {Builtin::FILL, LowerFill, TypeSet::Any(), 1},
      {Builtin::ZEROS_LIKE, LowerZerosLike, TypeSet::Any()},
      {Builtin::RANGE, LowerRange, {kFloat32, kInt32, kInt64}},
      {Builtin::EXPAND_DIMS, LowerExpandDims, TypeSet::Any()},
      {Builtin::BITCAST, LowerBitcast, kPlainBits},
      {Builtin::DENSIFY, LowerDensify, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
