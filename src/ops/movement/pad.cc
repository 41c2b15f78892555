// Operators that put a constant, or a reflection, around or between a tensor's elements.
#include "ops/movement/pad.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "graph/movement.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

using Amounts = std::vector<std::array<int32_t, 2>>;

void LowerPad(const Context& context) {
  Value input = context.Input(0);
  const TensorType output = context.OutputType(0, {});
  // The default fill is the output's zero point.
  if (output.element == input.element) input.quantization = output.quantization;
  const Value fill = context.has_input(2) ? ElementLike(context, 2, "constant") : Value();
  context.SetOutput(
      0, graph::Pad(context.builder(), input, KnownAmounts(context, 1, input.rank()), fill));
}

// Each axis has up to three stretches: a reflection, the input, and another reflection. Every
// combination of stretches is one copy.
struct Mirror {
  graph::Builder& builder;
  const Value& input;
  const Value& output;
  const Amounts& amounts;
  int32_t skipped;  // Whether a reflection leaves out the edge itself.

  void CopyFrom(int axis, Shape extents, const graph::Walk& from, const graph::Walk& to) const {
    if (axis == input.rank()) return graph::CopyStrided(builder, extents, input, from, output, to);
    struct Stretch {
      int32_t count;
      int64_t first;
      int64_t step;
    };
    const auto [before, after] = amounts[axis];
    const int32_t extent = input.dim(axis);
    graph::Walk place = to;
    for (const Stretch stretch : {Stretch{before, before - 1 + skipped, -1}, Stretch{extent, 0, 1},
                                  Stretch{after, extent - 1 - skipped, -1}}) {
      if (stretch.count == 0) continue;
      graph::Walk source = from;
      source.start += stretch.first * from.strides[axis];
      source.strides[axis] *= stretch.step;
      extents[axis] = stretch.count;
      CopyFrom(axis + 1, extents, source, place);
      place.start += stretch.count * to.strides[axis];
    }
  }
};

void LowerMirrorPad(const Context& context) {
  const Value input = context.Input(0);
  const Amounts amounts = KnownAmounts(context, 1, input.rank());
  const int32_t skipped =
      context.options<tflite::MirrorPadOptions>().mode == tflite::MirrorPadMode::kReflect;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto [before, after] = amounts[axis];
    const int32_t most = std::max(input.dim(axis) - skipped, 0);
    Require(std::max(before, after) <= most,
            "axis {} of {} is padded by {}; at most {} can be mirrored", axis, input.shape,
            std::max(before, after), most);
    shape.push_back(CheckedExtent(int64_t{before} + input.dim(axis) + after));
  }
  const Value output = context.builder().Temporary({input.element, shape});
  Mirror{context.builder(), input, output, amounts, skipped}.CopyFrom(
      0, input.shape, graph::RowMajor(input.shape), graph::RowMajor(shape));
  context.SetOutput(0, output);
}

// Puts `gap` copies of `fill` between neighbours along one axis.
Value Spread(graph::Builder& builder, const Value& value, int axis, int32_t gap,
             const Value& fill) {
  const int32_t extent = value.dim(axis);
  if (gap == 0 || extent < 2) return value;
  const Value split = value.View(
      {Product(value.shape, 0, axis), extent, 1, Product(value.shape, axis + 1, value.rank())});
  const Value padded = graph::Pad(builder, split, {{}, {}, {0, gap}, {}}, fill);
  Shape shape = value.shape;
  shape[axis] = extent * padded.dim(2);
  return graph::Slice(builder, padded.View(shape), axis, 0, shape[axis] - gap);
}

void LowerDilate(const Context& context) {
  const Value input = context.Input(0);
  std::vector<AxisPadding> paddings;
  for (const int32_t dilation : context.KnownIntegers(1)) {
    paddings.push_back({.interior = int64_t{dilation} - 1});
  }
  context.SetOutput(0, PadAndDilate(context.builder(), input, paddings,
                                    ElementLike(context, 2, "padding value")));
}

void LowerStablehloPad(const Context& context) {
  const auto options = context.options<tflite::StablehloPadOptions>();
  const size_t rank = options.edge_padding_low.size();
  Require(options.edge_padding_high.size() == rank && options.interior_padding.size() == rank,
          "the low, high and interior paddings have {}, {} and {} entries; they must be as many",
          rank, options.edge_padding_high.size(), options.interior_padding.size());
  std::vector<AxisPadding> paddings;
  for (size_t axis = 0; axis < rank; ++axis) {
    paddings.push_back({options.edge_padding_low[axis], options.edge_padding_high[axis],
                        options.interior_padding[axis]});
  }
  context.SetOutput(0, PadAndDilate(context.builder(), context.Input(0), paddings,
                                    ElementLike(context, 1, "padding value")));
}

// In a flattened n x n matrix, n zeros lie between neighbours on the diagonal.
void LowerMatrixDiag(const Context& context) {
  const Value input = context.RawInput(0);
  Require(input.rank() >= 1, "the input is a scalar; it must have at least 1 dimension");
  const int32_t side = input.dim(-1);
  const Value flat = Spread(context.builder(), input, input.rank() - 1, side,
                            ZeroElement(context.builder(), input.element));
  context.SetOutput(0, flat.View(Joined(input.shape, {side})));
}

}  // namespace

Amounts KnownAmounts(const Context& context, int position, int axes) {
  const Shape shape = context.Input(position).shape;
  Require(shape == Shape{axes, 2}, "input {} is {}; it must be [{},2]", position, shape, axes);
  const std::vector<int32_t> flat = context.KnownIntegers(position);
  Amounts amounts;
  for (size_t i = 0; i < flat.size(); i += 2) {
    Require(flat[i] >= 0 && flat[i + 1] >= 0, "input {} holds {}; an amount cannot be negative",
            position, std::min(flat[i], flat[i + 1]));
    amounts.push_back({flat[i], flat[i + 1]});
  }
  return amounts;
}

Value PadAndDilate(graph::Builder& builder, Value value, const std::vector<AxisPadding>& paddings,
                   const Value& fill) {
  Require(std::ssize(paddings) == value.rank(),
          "{} axes are padded or dilated, but the input is {}", paddings.size(), value.shape);
  Amounts amounts;
  for (int axis = 0; axis < value.rank(); ++axis) {
    const auto [low, high, interior] = paddings[axis];
    Require(std::in_range<int32_t>(low) && std::in_range<int32_t>(high) && interior >= 0 &&
                std::in_range<int32_t>(interior),
            "axis {} is padded by {} and {}, with gaps of {}; each must fit in 32 bits, and a gap "
            "cannot be negative",
            axis, low, high, interior);
    value = Spread(builder, value, axis, static_cast<int32_t>(interior), fill);
    const int64_t extent = value.dim(axis);
    const int64_t total = std::max<int64_t>(low + extent + high, 0);
    const int64_t begin = std::clamp<int64_t>(-low, 0, extent);
    const int64_t kept = std::clamp(extent + high, begin, extent) - begin;
    const int64_t before = std::clamp<int64_t>(low, 0, total);
    value = graph::Slice(builder, value, axis, CheckedExtent(begin), CheckedExtent(kept));
    amounts.push_back({CheckedExtent(before), CheckedExtent(total - before - kept)});
  }
  return graph::Pad(builder, value, amounts, fill);
}

Definitions PadOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::PAD, LowerPad, TypeSet::Any()},
      {Builtin::PADV2, LowerPad, TypeSet::Any()},
      {Builtin::MIRROR_PAD, LowerMirrorPad, TypeSet::Any()},
      {Builtin::DILATE, LowerDilate, TypeSet::Any()},
      {Builtin::STABLEHLO_PAD, LowerStablehloPad, TypeSet::Any()},
      {Builtin::MATRIX_DIAG, LowerMatrixDiag, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
