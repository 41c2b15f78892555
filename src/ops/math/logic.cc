// Comparisons, logical and bitwise operators, and SELECT.
#include "graph/movement.h"
#include "kernels/portable/quantized.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// The 8-bit reference compares real values rounded to 1/256.
Value CompareCodes(graph::Builder& builder, portable::Compare compare, const Value& a,
                   const Value& b) {
  const auto align = [](const Value& input) {
    RequireQuantized(input, "input");
    return portable::Alignment{input.zero_point(), 8, ToMultiplier(input.scale())};
  };
  return EmitInt8Binary<uint8_t>(builder, portable::QuantizedCompare{align(a), align(b), compare},
                                 a, b, {kBool});
}

void LowerComparison(const Context& context, portable::Compare compare) {
  graph::Builder& builder = context.builder();
  Value a = context.Input(0);
  Value b = context.Input(1);
  RequireSameElement(a, b);
  if (a.element == kInt8 && a.quantized()) {
    return context.SetOutput(0, CompareCodes(builder, compare, a, b));
  }
  const bool scales_differ = HoldsCodes(a) && a.quantization != b.quantization;
  for (Value* input : {&a, &b}) {
    // Equal strings have equal handles.
    if (input->element == kString) *input = Retyped(*input, kInt32);
    *input = scales_differ ? Convert(builder, *input, {kFloat32})
                           : Cast(builder, *input, WorkingType(input->element));
  }
  context.SetOutput(0, WithWorkingType(a.element, [&]<typename T>(T) {
                      return EmitBinary<T, uint8_t>(builder, compare, a, b, {kBool});
                    }));
}

template <bool kLess, bool kEqual, bool kGreater>
void LowerCompare(const Context& context) {
  LowerComparison(context, {kLess, kEqual, kGreater, kLess && kGreater});
}

template <typename Operation>
void LowerLogical(const Context& context) {
  context.SetOutput(0, EmitBinary<uint8_t>(context.builder(), Operation(), context.Input(0),
                                           context.Input(1, "second input", kBool), {kBool}));
}

void LowerNot(const Context& context) {
  const auto is_false = [](int32_t byte) { return byte == 0; };
  context.SetOutput(0, EmitTable(context.builder(), is_false, context.Input(0), {kBool}));
}

template <typename Operation>
void LowerBitwise(const Context& context) {
  graph::Builder& builder = context.builder();
  Value a = context.RawInput(0);
  Value b = context.RawInput(1);
  RequireSameElement(a, b);
  const DataType element = a.element;
  const DataType working = WorkingType(element);
  Operation operation = {};
  if constexpr (requires { operation.most; }) operation.most = BitsPerElement(element) - 1;
  a = Cast(builder, a, working);
  b = Cast(builder, b, working);
  const Value result = working == kInt32 ? EmitBinary<int32_t>(builder, operation, a, b, a)
                                         : EmitBinary<int64_t>(builder, operation, a, b, a);
  context.SetOutput(0, Cast(builder, result, element));
}

// The condition is repeated only as far as the last axis along which it varies.
Value Select(graph::Builder& builder, Value condition, Value chosen, Value other) {
  RequireSameElement(chosen, other);
  const Shape shape = BroadcastShapes(condition.shape, BroadcastShapes(chosen.shape, other.shape));
  Shape given(shape.size() - condition.rank(), 1);
  given.insert(given.end(), condition.shape.begin(), condition.shape.end());
  Shape runs = shape;
  int32_t run = 1;
  for (size_t axis = shape.size(); axis > 0 && given[axis - 1] == 1; --axis) {
    run *= std::exchange(runs[axis - 1], 1);
  }
  condition = graph::Broadcast(builder, condition, runs);
  for (Value* source : {&chosen, &other}) {
    if (source->count() != 1) *source = graph::Broadcast(builder, *source, shape);
  }

  Value output = TemporaryLike(builder, chosen, shape);
  const auto call = [&]<typename Word>(Word) {
    builder.Call(portable::Select<Word>{static_cast<int32_t>(condition.count()), run,
                                        chosen.count() == 1 ? 0 : 1, other.count() == 1 ? 0 : 1},
                 condition, chosen, other, output);
  };
  const int bits = BitsPerElement(chosen.element);
  if (bits == 8) call(uint8_t{});
  if (bits == 16) call(uint16_t{});
  if (bits == 32) call(uint32_t{});
  if (bits == 64) call(uint64_t{});
  return output;
}

void LowerBroadcastingSelect(const Context& context) {
  context.SetOutput(0, Select(context.builder(), context.Input(0, "condition", kBool),
                              context.Input(1), context.Input(2)));
}

// In the older operator a vector condition chooses along the first axis.
void LowerSelect(const Context& context) {
  Value condition = context.Input(0, "condition", kBool);
  const Value chosen = context.Input(1);
  if (condition.rank() == 1 && chosen.rank() > 1) condition.shape.resize(chosen.rank(), 1);
  context.SetOutput(0, Select(context.builder(), condition, chosen, context.Input(2)));
}

}  // namespace

Definitions LogicOperators() {
  constexpr TypeSet kIntegers = {kInt8, kUInt8, kInt16, kUInt16, kInt32, kUInt32, kInt64};
  constexpr TypeSet kOrdered = kIntegers | TypeSet{kBool, kFloat32, kFloat16, kBFloat16};
  constexpr TypeSet kComparable = kOrdered | TypeSet{kString};
  constexpr TypeSet kSelectable = kComparable | TypeSet{kFloat64, kUInt64};
  static constexpr Definition kDefinitions[] = {
      {Builtin::LESS, LowerCompare<true, false, false>, kOrdered},
      {Builtin::LESS_EQUAL, LowerCompare<true, true, false>, kOrdered},
      {Builtin::GREATER, LowerCompare<false, false, true>, kOrdered},
      {Builtin::GREATER_EQUAL, LowerCompare<false, true, true>, kOrdered},
      {Builtin::EQUAL, LowerCompare<false, true, false>, kComparable},
      {Builtin::NOT_EQUAL, LowerCompare<true, false, true>, kComparable},
      {Builtin::LOGICAL_AND, LowerLogical<portable::LogicalAnd>, {kBool}},
      {Builtin::LOGICAL_OR, LowerLogical<portable::LogicalOr>, {kBool}},
      {Builtin::LOGICAL_NOT, LowerNot, {kBool}},
      {Builtin::BITWISE_XOR, LowerBitwise<portable::BitwiseXor>, kIntegers},
      {Builtin::RIGHT_SHIFT, LowerBitwise<portable::ShiftRight>, kIntegers},
      {Builtin::STABLEHLO_AND, LowerBitwise<portable::BitwiseAnd>, kIntegers | TypeSet{kBool}},
      {Builtin::STABLEHLO_SHIFT_LEFT, LowerBitwise<portable::ShiftLeft>, kIntegers},
      {Builtin::SELECT, LowerSelect, kSelectable, 1},
      {Builtin::SELECT_V2, LowerBroadcastingSelect, kSelectable, 1},
  };
  return kDefinitions;
}

}  // namespace twite::ops
