// Reading and replacing a box of a tensor. A box whose size is constant but whose place is data, as
// in the body of a loop, is found at run time, so that one plan serves every place.
#include <algorithm>
#include <functional>
#include <optional>

#include "base/math.h"
#include "graph/movement.h"
#include "kernels/portable/copy_at.h"
#include "ops/movement/operands.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

// A box of the input, built one axis at a time.
class Box {
 public:
  explicit Box(Value input)
      : input_(std::move(input)), strides_(graph::RowMajor(input_.shape).strides) {}

  // The input's next axis.
  int axis() const { return static_cast<int>(extents_.size()); }
  int32_t extent() const { return input_.dim(axis()); }

  void Take(int64_t begin, int32_t count, int64_t step = 1) {
    walk_.start += begin * strides_[axis()];
    walk_.strides.push_back(count > 1 ? step * strides_[axis()] : 0);
    extents_.push_back(count);
  }

  // The same, from the index at `position` in a vector that is read at run time.
  void TakeAt(int position, int32_t count) {
    placement_.axes[placement_.rank++] = {position, extent() - count + 1,
                                          static_cast<int32_t>(strides_[axis()])};
    Take(0, count);
  }

  const Shape& extents() const { return extents_; }

  Value Read(graph::Builder& builder, const Value& indices, bool wraps, const Shape& shape) const {
    if (placement_.rank == 0 || ElementCount(shape) == 0) {
      return graph::Rearrange(builder, input_, extents_, walk_, shape);
    }
    portable::SliceAt slice = {
        placement_, graph::PlanCopy(input_.element, extents_, walk_, graph::RowMajor(extents_))};
    slice.placement.wraps = wraps;
    Value result = builder.Temporary({input_.element, shape});
    const auto rest = static_cast<int32_t>(input_.count() - walk_.start);
    builder.Call(slice, input_.View({rest}, walk_.start), indices, result);
    return result;
  }

 private:
  Value input_;
  std::vector<int64_t> strides_;
  Shape extents_;
  graph::Walk walk_;
  portable::Placement placement_ = {};
};

// A vector of indices. Asking for an element that is data specialises the plan to all of them.
class IndexVector {
 public:
  IndexVector(const Context& context, int position, std::string_view role, int64_t size)
      : context_(context), value_(IndexInput(context, position)) {
    Require(value_.rank() <= 1 && value_.count() == size, "the {} is {}; it must have {} elements",
            role, value_, size);
    elements_ = ConstantElements(context.builder(), value_);
  }

  const Value& value() const { return value_; }
  bool IsConstant(int position) const { return elements_[position].has_value(); }

  int32_t Known(int position) {
    if (!IsConstant(position)) {
      std::copy_n(reinterpret_cast<const int32_t*>(context_.Known(value_).data()), elements_.size(),
                  elements_.begin());
    }
    return *elements_[position];
  }

 private:
  const Context& context_;
  Value value_;
  std::vector<std::optional<int32_t>> elements_;
};

void LowerSlice(const Context& context) {
  const Value input = context.Input(0);
  IndexVector begins(context, 1, "begin", input.rank());
  IndexVector sizes(context, 2, "size", input.rank());
  Box box(input);
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int32_t size = sizes.Known(axis);
    if (size > 0 && size <= box.extent() && !begins.IsConstant(axis)) {
      box.TakeAt(axis, size);
      continue;
    }
    const int64_t begin = begins.Known(axis);
    const int64_t count = size == -1 ? box.extent() - begin : size;
    Require(begin >= 0 && count >= 0 && begin + count <= box.extent(),
            "{} elements from {} do not fit in axis {} of {}", size, begin, axis, input.shape);
    box.Take(begin, static_cast<int32_t>(count));
  }
  context.SetOutput(0, box.Read(context.builder(), begins.value(), false, box.extents()));
}

// One end of a Python slice: the first index visited, or the first one not visited.
int64_t ClampBound(int64_t bound, int32_t extent, int32_t step) {
  if (bound < 0) bound += extent;
  return step > 0 ? std::clamp<int64_t>(bound, 0, extent)
                  : std::clamp<int64_t>(bound, -1, extent - 1);
}

void LowerStridedSlice(const Context& context) {
  constexpr int kMaskBits = 32;
  const auto options = context.options<tflite::StridedSliceOptions>();
  const Value input = context.Input(0);
  const int64_t terms = context.Input(1).count();
  Require(terms <= kMaskBits, "the slice has {} terms; the limit is {}", terms, kMaskBits);
  IndexVector begins(context, 1, "begin", terms);
  IndexVector ends(context, 2, "end", terms);
  IndexVector steps(context, 3, "strides", terms);
  const auto has = [](int32_t mask, int term) { return (mask >> term & 1) != 0; };

  int unnamed_axes = input.rank();
  for (int term = 0; term < terms; ++term) {
    unnamed_axes -= !has(options.ellipsis_mask | options.new_axis_mask, term);
  }
  Require(unnamed_axes >= 0, "the slice names {} axes, but the input is {}",
          input.rank() - unnamed_axes, input.shape);

  Box box(input);
  Shape shape;
  const auto take_unnamed_axes = [&] {
    for (; unnamed_axes > 0; --unnamed_axes) {
      shape.push_back(box.extent());
      box.Take(0, box.extent());
    }
  };
  for (int term = 0; term < terms; ++term) {
    if (has(options.ellipsis_mask, term)) {
      take_unnamed_axes();
      continue;
    }
    if (has(options.new_axis_mask, term)) {
      shape.push_back(1);
      continue;
    }
    const int32_t extent = box.extent();
    const int32_t step = steps.Known(term);
    Require(step != 0, "the stride of axis {} is 0", box.axis());
    const bool from_edge = has(options.begin_mask, term);
    const int64_t edge = step > 0 ? 0 : extent - 1;
    if (has(options.shrink_axis_mask, term)) {
      if (!from_edge && extent > 0 && !begins.IsConstant(term)) {
        box.TakeAt(term, 1);
        continue;
      }
      const int64_t index = from_edge ? edge : begins.Known(term);
      Require(index >= -extent && index < extent, "index {} is out of range for axis {} of {}",
              index, box.axis(), input.shape);
      box.Take(index < 0 ? index + extent : index, 1);
      continue;
    }
    const int64_t begin = from_edge ? edge : ClampBound(begins.Known(term), extent, step);
    int64_t end = step > 0 ? extent : -1;
    if (!has(options.end_mask, term)) {
      end = ClampBound(ends.Known(term) + (options.offset ? begin : 0), extent, step);
    }
    const int64_t distance = std::max<int64_t>(step > 0 ? end - begin : begin - end, 0);
    shape.push_back(static_cast<int32_t>(DivideRoundingUp(distance, std::abs(int64_t{step}))));
    box.Take(begin, shape.back(), step);
  }
  take_unnamed_axes();
  context.SetOutput(0, box.Read(context.builder(), begins.value(), true, shape));
}

// Makes the output the input, with the elements that `to` visits replaced by the update's.
void Update(const Context& context, const Value& update, const graph::Walk& to,
            const portable::Placement& placement, const Value& indices) {
  const Value input = context.Input(0);
  if (update.count() == 0) return context.SetOutput(0, input);
  const Value output = context.builder().Temporary(input);
  const portable::Copy copy =
      graph::PlanCopy(input.element, update.shape, graph::RowMajor(update.shape), to);
  context.Call(portable::UpdateAt{static_cast<int32_t>(input.count()), placement, copy}, input,
               update, indices, output);
  context.SetOutput(0, output);
}

void LowerDynamicUpdateSlice(const Context& context) {
  const Value input = context.Input(0);
  const Value update = InputLike(context, 1);
  const IndexVector starts(context, 2, "start", input.rank());
  Require(std::ranges::equal(update.shape, input.shape, std::less_equal()),
          "the update {} does not fit in the input {}", update.shape, input.shape);
  const graph::Walk to = graph::RowMajor(input.shape);
  portable::Placement placement = {.clamps = true, .rank = input.rank()};
  for (int axis = 0; axis < input.rank(); ++axis) {
    placement.axes[axis] = {axis, input.dim(axis) - std::max(update.dim(axis), 1) + 1,
                            static_cast<int32_t>(to.strides[axis])};
  }
  Update(context, update, to, placement, starts.value());
}

void LowerMatrixSetDiag(const Context& context) {
  const Value input = context.Input(0);
  const Value diagonal = InputLike(context, 1);
  Require(input.rank() >= 2, "the input is {}; it must have at least 2 dimensions", input);
  Shape expected = Extents(input.shape, 0, input.rank() - 1);
  expected.back() = std::min(input.dim(-2), input.dim(-1));
  Require(diagonal.shape == expected, "the diagonal is {}; it must be {}", diagonal.shape,
          expected);
  graph::Walk to = graph::RowMajor(input.shape);
  to.strides.pop_back();
  ++to.strides.back();
  Update(context, diagonal, to, {}, {});
}

}  // namespace

Definitions SliceOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::SLICE, LowerSlice, TypeSet::Any()},
      {Builtin::STRIDED_SLICE, LowerStridedSlice, TypeSet::Any()},
      {Builtin::DYNAMIC_UPDATE_SLICE, LowerDynamicUpdateSlice, TypeSet::Any()},
      {Builtin::MATRIX_SET_DIAG, LowerMatrixSetDiag, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
