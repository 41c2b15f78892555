// Operators that only change a tensor's shape. None of them makes a node.
#include <algorithm>

#include "base/limits.h"
#include "ops/lowering.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

Shape RequestedShape(const Context& context) {
  if (context.has_input(1) && context.Input(1).rank() == 1) return context.KnownIntegers(1);
  Shape shape = context.options<tflite::ReshapeOptions>().new_shape;
  // With no target at all, TFLite Micro goes by the shape in the file.
  if (shape.empty() && context.Input(0).count() != 1) return context.file_output(0).shape;
  if (shape == Shape{0}) shape.clear();  // How old converters wrote a scalar.
  return shape;
}

// A target such as [1,-1,4] fits a batch too, but as one row.
void RequireRowsApart(const Context& context, const Value& input, const Shape& requested) {
  const int32_t rows = context.lowering().batch();
  if (rows == 0 || requested.size() < 2 || requested[0] != 1 || input.rank() == 0) return;
  const bool batched =
      input.dim(0) == rows || input.count() == rows * context.file_input(0).count();
  Require(!batched || context.builder().Fold(input),
          "reshaping {} to {} would join the rows of the batch", input.shape, requested);
}

void LowerReshape(const Context& context) {
  const Value input = context.Input(0);
  const Shape requested = RequestedShape(context);
  Shape shape = requested;
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    CheckShape(shape);
    const int64_t others = ElementCount(shape);
    *free = others == 0 ? 0 : static_cast<int32_t>(input.count() / others);
  }
  CheckShape(shape);
  Require(ElementCount(shape) == input.count(), "the input {} cannot be reshaped to {}",
          input.shape, requested);
  RequireRowsApart(context, input, requested);
  context.SetOutput(0, input.View(shape));
}

void LowerSqueeze(const Context& context) {
  const Value input = context.Input(0);
  const std::vector<int32_t> axes = context.options<tflite::SqueezeOptions>().squeeze_dims;
  std::vector<bool> named(input.rank(), axes.empty());
  for (const int32_t given : axes) {
    const int axis = NormalizeAxis(given, input.rank());
    Require(input.dim(axis) == 1, "axis {} of {} cannot be removed; its extent must be 1", given,
            input.shape);
    named[axis] = true;
  }
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!named[axis] || input.dim(axis) != 1) shape.push_back(input.dim(axis));
  }
  context.SetOutput(0, input.View(shape));
}

}  // namespace

Definitions ReshapeOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::RESHAPE, LowerReshape, TypeSet::Any()},
      {Builtin::SQUEEZE, LowerSqueeze, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
