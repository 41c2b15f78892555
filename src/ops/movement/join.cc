// Joining tensors along an axis, and splitting them.
#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/movement.h"
#include "graph/table.h"
#include "ops/movement/operands.h"
#include "ops/quantization.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// Old uint8 models join tensors of different scales. LiteRT rescales them in float, from the
// unsigned codes.
Value Rescaled(graph::Builder& builder, const Value& part, const TensorType& output) {
  if (part.element != kInt8 || output.element != kInt8 || part.quantization.scales.size() != 1 ||
      output.quantization.scales.size() != 1 ||
      (part.scale() == output.scale() && part.zero_point() == output.zero_point())) {
    return part;
  }
  RequireQuantized(part, "input");
  RequireQuantized(output, "output");
  const float scale = part.scale() * (1 / output.scale());
  const float bias = static_cast<float>(-(part.zero_point() + 128)) * scale;
  const graph::ByteTable table = graph::Tabulate(kInt8, [&](int32_t code) {
    const float rounded = std::round(static_cast<float>(code + 128) * scale + bias);
    const float shifted = rounded + static_cast<float>(output.zero_point());
    return static_cast<int32_t>(std::fmin(std::fmax(shifted, -128.F), 127.F));
  });
  Value result = builder.Temporary({kInt8, part.shape, output.quantization});
  graph::LookUp(builder, part, table, result);
  return result;
}

void LowerConcatenation(const Context& context) {
  const auto options = context.options<tflite::ConcatenationOptions>();
  if (options.fused_activation_function != tflite::Activation::kNone) {
    Unsupported("a fused activation is not implemented");
  }
  // Scalars are joined as vectors of one element.
  const auto part_at = [&](int position) {
    const Value part = InputLike(context, position);
    return part.rank() == 0 ? part.View({1}) : part;
  };
  const Value first = part_at(0);
  const int axis = NormalizeAxis(options.axis, first.rank());
  const TensorType output = context.OutputType(0, {});
  std::vector<Value> parts;
  for (int position = 0; position < context.input_count(); ++position) {
    const Value part = part_at(position);
    Shape expected = first.shape;
    if (part.rank() == first.rank()) expected[axis] = part.dim(axis);
    Require(part.shape == expected, "input {} is {}; it must match {} except along axis {}",
            position, part.shape, first.shape, axis);
    parts.push_back(Rescaled(context.builder(), part, output));
  }
  context.SetOutput(0, graph::Concatenate(context.builder(), parts, axis));
}

void LowerPack(const Context& context) {
  const Value first = context.Input(0);
  const int axis = NormalizeAxis(context.options<tflite::PackOptions>().axis, first.rank() + 1);
  Shape shape = first.shape;
  shape.insert(shape.begin() + axis, 1);
  std::vector<Value> parts;
  for (int position = 0; position < context.input_count(); ++position) {
    const Value part = InputLike(context, position);
    Require(part.shape == first.shape, "input {} is {}; it must be {}, as input 0 is", position,
            part.shape, first.shape);
    parts.push_back(part.View(shape));
  }
  context.SetOutput(0, graph::Concatenate(context.builder(), parts, axis));
}

void LowerUnpack(const Context& context) {
  const Value input = context.Input(0);
  const int axis = NormalizeAxis(context.options<tflite::UnpackOptions>().axis, input.rank());
  Require(input.dim(axis) == context.output_count(), "axis {} of {} cannot be unpacked into {}",
          axis, input.shape, context.output_count());
  Shape shape = input.shape;
  shape.erase(shape.begin() + axis);
  for (int position = 0; position < context.output_count(); ++position) {
    context.SetOutput(position,
                      graph::Slice(context.builder(), input, axis, position, 1).View(shape));
  }
}

void Split(const Context& context, const Value& input, int axis, const Shape& sizes) {
  int32_t begin = 0;
  for (int position = 0; position < context.output_count(); ++position) {
    context.SetOutput(position,
                      graph::Slice(context.builder(), input, axis, begin, sizes[position]));
    begin += sizes[position];
  }
}

void LowerSplit(const Context& context) {
  const Value input = context.Input(1);
  const int axis = NormalizeAxis(KnownInteger(context, 0, "axis"), input.rank());
  const int parts = context.output_count();
  Require(parts > 0 && input.dim(axis) % parts == 0,
          "axis {} of {} cannot be split into {} equal parts", axis, input.shape, parts);
  Split(context, input, axis, Shape(parts, input.dim(axis) / parts));
}

void LowerSplitV(const Context& context) {
  const Value input = context.Input(0);
  const Shape given = context.KnownIntegers(1);
  const int axis = NormalizeAxis(KnownInteger(context, 2, "axis"), input.rank());
  Shape sizes = given;
  int64_t rest = input.dim(axis);
  for (const int32_t size : sizes) rest -= std::max(size, 0);
  if (const auto free = std::ranges::find(sizes, -1); free != sizes.end() && rest >= 0) {
    *free = static_cast<int32_t>(std::exchange(rest, 0));
  }
  Require(std::ssize(sizes) == context.output_count() && rest == 0 &&
              std::ranges::all_of(sizes, [](int32_t size) { return size >= 0; }),
          "axis {} of {} cannot be split into {} parts of sizes {}", axis, input.shape,
          context.output_count(), given);
  Split(context, input, axis, sizes);
}

}  // namespace

Definitions JoinOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::CONCATENATION, LowerConcatenation, TypeSet::Any()},
      {Builtin::PACK, LowerPack, TypeSet::Any()},
      {Builtin::UNPACK, LowerUnpack, TypeSet::Any()},
      {Builtin::SPLIT, LowerSplit, TypeSet::Any(), 1},
      {Builtin::SPLIT_V, LowerSplitV, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
