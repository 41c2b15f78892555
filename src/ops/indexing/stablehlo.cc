// StableHLO's general gather, scatter and window reduction, which JAX models use.
#include <algorithm>
#include <functional>

#include "base/limits.h"
#include "graph/movement.h"
#include "kernels/portable/gather.h"
#include "ops/indexing/gather.h"
#include "ops/indexing/scatter.h"
#include "ops/lowering.h"
#include "ops/math/emit.h"
#include "ops/movement/operands.h"
#include "ops/movement/pad.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

using portable::Combiner;
using Axes = std::vector<int>;

Axes CheckedAxes(const std::vector<int64_t>& given, int rank, std::string_view option) {
  Axes axes;
  for (const int64_t axis : given) {
    Require(axis >= 0 && axis < rank && std::ranges::count(axes, axis) == 0,
            "{} holds {}; it must name each of {} axes at most once", option, axis, rank);
    axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

Axes OtherAxes(const Axes& named, int rank) {
  Axes others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(named, axis) == 0) others.push_back(axis);
  }
  return others;
}

// The indices with their vector along the last axis, where it has `length` entries.
Value IndexVectors(const Context& context, int64_t vector_axis, size_t length) {
  Value indices = IndexInput(context, 1);
  if (vector_axis == indices.rank()) indices = indices.View(Joined(indices.shape, {1}));
  const Axes last = CheckedAxes({vector_axis}, indices.rank(), "index_vector_dim");
  Require(indices.dim(last[0]) == static_cast<int64_t>(length),
          "each index vector has {} entries, but {} axes are indexed", indices.dim(last[0]),
          length);
  return graph::Transpose(context.builder(), indices,
                          Joined(OtherAxes(last, indices.rank()), last));
}

// The one operation of a subgraph that combines two scalars.
Combiner CombinerOf(const Context& context, int subgraph) {
  const tflite::Subgraph& body = context.lowering().model().subgraphs[subgraph];
  if (body.operators.empty()) return Combiner::kReplace;
  switch (body.operators.size() == 1 ? body.operators[0].code : Builtin::CUSTOM) {
    case Builtin::ADD:
    case Builtin::STABLEHLO_ADD:
      return Combiner::kAdd;
    case Builtin::MUL:
    case Builtin::STABLEHLO_MULTIPLY:
      return Combiner::kMultiply;
    case Builtin::MAXIMUM:
    case Builtin::STABLEHLO_MAXIMUM:
      return Combiner::kMaximum;
    case Builtin::MINIMUM:
    case Builtin::STABLEHLO_MINIMUM:
      return Combiner::kMinimum;
    case Builtin::LOGICAL_OR:
    case Builtin::STABLEHLO_OR:
      if (context.file_input(0).element == kBool) return Combiner::kMaximum;
      break;
    case Builtin::LOGICAL_AND:
    case Builtin::STABLEHLO_AND:
      if (context.file_input(0).element == kBool) return Combiner::kMinimum;
      break;
    default:
      break;
  }
  Unsupported("subgraph {} must be one sum, product, maximum, minimum or logical and or or",
              subgraph);
}

void LowerGather(const Context& context) {
  const auto options = context.options<tflite::StablehloGatherOptions>();
  const Value input = context.Input(0);
  const Axes indexed = CheckedAxes(options.start_index_map, input.rank(), "start_index_map");
  const Axes collapsed =
      CheckedAxes(options.collapsed_slice_dims, input.rank(), "collapsed_slice_dims");
  const Value indices = IndexVectors(context, options.index_vector_dim, indexed.size());
  Shape slice;
  for (const int64_t size : options.slice_sizes) slice.push_back(CheckedExtent(size));
  Require(std::ranges::equal(slice, input.shape, std::less_equal()) &&
              std::ranges::all_of(collapsed, [&](int axis) { return slice[axis] == 1; }),
          "the slice {} must fit in the input {}, and be 1 along collapsed axes", slice,
          input.shape);

  // The slices are gathered as [batch..., offset...], and then those axes are interleaved.
  Shape shape = Extents(indices.shape, 0, indices.rank() - 1);
  const auto count = static_cast<int32_t>(ElementCount(shape));
  for (const int axis : OtherAxes(collapsed, input.rank())) shape.push_back(slice[axis]);
  const Value slices = context.builder().Temporary({input.element, shape});
  const Axes offsets = CheckedAxes(options.offset_dims, slices.rank(), "offset_dims");
  Require(offsets.size() + collapsed.size() == slice.size(),
          "{} offset and {} collapsed axes do not make up the slice {}", offsets.size(),
          collapsed.size(), slice);
  if (slices.count() > 0) {
    const graph::Walk walk = graph::RowMajor(input.shape);
    portable::SliceAt one = {{.clamps = true},
                             graph::PlanCopy(input.element, slice, walk, graph::RowMajor(slice))};
    for (int32_t& position = one.placement.rank; position < std::ssize(indexed); ++position) {
      const int axis = indexed[position];
      one.placement.axes[position] = {position, input.dim(axis) - slice[axis] + 1,
                                      static_cast<int32_t>(walk.strides[axis])};
    }
    context.Call(portable::GatherSlices{count, indices.dim(-1),
                                        static_cast<int32_t>(ElementCount(slice)), one},
                 input, indices, slices);
  }
  const Axes destinations = Joined(OtherAxes(offsets, slices.rank()), offsets);
  Axes permutation(slices.rank());
  for (int axis = 0; axis < slices.rank(); ++axis) permutation[destinations[axis]] = axis;
  context.SetOutput(0, graph::Transpose(context.builder(), slices, permutation));
}

// Every position in a box, as [position, axis].
Value Coordinates(graph::Builder& builder, const Shape& box) {
  const Shape shape = {static_cast<int32_t>(ElementCount(box)), static_cast<int32_t>(box.size())};
  CheckShape(shape);
  std::vector<int32_t> coordinates(ElementCount(shape));
  for (int32_t position = 0; position < shape[0]; ++position) {
    for (int32_t axis = shape[1] - 1, rest = position; axis >= 0; rest /= box[axis--]) {
      coordinates[position * shape[1] + axis] = rest % box[axis];
    }
  }
  return builder.Constant(coordinates).View(shape);
}

// A window may hang over the edge, and only the part outside is dropped. So windows are cut into
// whole slices of the input, each with coordinates of its own.
void LowerScatter(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto options = context.options<tflite::StablehloScatterOptions>();
  const Value input = context.Input(0);
  const int rank = input.rank();
  const Axes indexed =
      CheckedAxes(options.scatter_dims_to_operand_dims, rank, "scatter_dims_to_operand_dims");
  const Axes spanned =
      OtherAxes(CheckedAxes(options.inserted_window_dims, rank, "inserted_window_dims"), rank);
  const Value indices = IndexVectors(context, options.index_vector_dim, indexed.size());
  Value updates = InputLike(context, 2);
  const Axes inside = CheckedAxes(options.update_window_dims, updates.rank(), "update_window_dims");
  updates = graph::Transpose(builder, updates, Joined(OtherAxes(inside, updates.rank()), inside));
  const Shape batch = Extents(indices.shape, 0, indices.rank() - 1);
  Require(inside.size() == spanned.size() &&
              Extents(updates.shape, 0, updates.rank() - static_cast<int>(inside.size())) == batch,
          "the updates {} must have a window of {} axes for each of the indices {}", updates.shape,
          spanned.size(), batch);
  Shape window(rank, 1);
  for (size_t i = 0; i < spanned.size(); ++i) window[spanned[i]] = updates.shape[batch.size() + i];
  Require(std::ranges::equal(window, input.shape, std::less_equal()),
          "the window {} does not fit in the input {}", window, input.shape);

  int depth = rank;
  while (depth > 0 && window[depth - 1] == input.dim(depth - 1) &&
         std::ranges::count(indexed, depth - 1) == 0) {
    --depth;
  }
  // An axis that is not indexed takes its start from an added column of zeros.
  std::vector<int32_t> columns(depth, indices.dim(-1));
  for (int32_t i = 0; i < std::ssize(indexed); ++i) columns[indexed[i]] = i;
  const auto count = static_cast<int32_t>(ElementCount(batch));
  Value vectors = indices.View({count, 1, indices.dim(-1)});
  vectors.quantization = {};
  const Value starts =
      Gather(builder, graph::Pad(builder, vectors, {{}, {}, {0, 1}}), builder.Constant(columns), 2);
  const Value places =
      Apply(builder, BinaryOp::kAdd, starts, Coordinates(builder, Extents(window, 0, depth)));
  const Shape slices = Joined(Extents(places.shape, 0, 2), Extents(window, depth, rank));
  context.SetOutput(0, Scatter(builder, input.shape, input, places, updates.View(slices),
                               CombinerOf(context, options.update_computation_subgraph_index),
                               portable::Dropped::kAll));
}

struct Windows {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
};

// Each operation is associative, so a window is reduced one axis at a time.
void ReduceWindows(const Context& context, const Value& input, const Windows& windows,
                   Combiner combiner) {
  graph::Builder& builder = context.builder();
  const size_t rank = input.shape.size();
  Require(rank > 0 && windows.sizes.size() == rank && windows.strides.size() == rank &&
              windows.dilations.size() == rank,
          "the window needs a size, a stride and a dilation for each axis of {}", input.shape);
  const DataType working = WorkingType(input.element);
  const Value start = Cast(builder, ElementLike(context, 1, "initial value"), working);
  Value value = Cast(builder, input, working);
  for (int axis = 0; axis < input.rank(); ++axis) {
    portable::Window window = {.input = input.dim(axis),
                               .taps = CheckedExtent(windows.sizes[axis]),
                               .stride = CheckedExtent(windows.strides[axis]),
                               .dilation = CheckedExtent(windows.dilations[axis])};
    Require(window.taps > 0 && window.stride > 0 && window.dilation > 0,
            "the window's size, stride and dilation along axis {} must be positive", axis);
    const int64_t slack = window.input - 1 - int64_t{window.taps - 1} * window.dilation;
    window.output = slack < 0 ? 0 : static_cast<int32_t>(slack / window.stride + 1);
    const bool last = axis + 1 == input.rank();
    if (!last && window.taps == 1 && window.stride == 1) continue;
    Shape shape = value.shape;
    shape[axis] = window.output;
    value = WithWorkingType(working, [&]<typename T>(T) {
      Value reduced = builder.Temporary({working, shape});
      builder.Call(portable::CombineWindows<T>{Product(shape, 0, axis), window,
                                               Product(shape, axis + 1, input.rank()), combiner},
                   value, last ? start : Value(), reduced);
      return reduced;
    });
  }
  context.SetOutput(0, Cast(builder, value, input.element));
}

void LowerReduceWindow(const Context& context) {
  // In the order of tflite::ReduceWindowFunction.
  constexpr Combiner kCombiners[] = {Combiner::kReplace, Combiner::kAdd,     Combiner::kMultiply,
                                     Combiner::kMinimum, Combiner::kMaximum, Combiner::kMinimum,
                                     Combiner::kMaximum};
  const auto function = context.options<tflite::ReduceWindowOptions>().reduce_function;
  Require(function != tflite::ReduceWindowFunction::kUnsupported, "no reduce function is given");
  const auto known = [&](int position) {
    const std::vector<int32_t> values = context.KnownIntegers(position);
    return std::vector<int64_t>(values.begin(), values.end());
  };
  ReduceWindows(context, context.Input(0), {known(2), known(3), known(4)},
                kCombiners[static_cast<int>(function)]);
}

void LowerStablehloReduceWindow(const Context& context) {
  auto options = context.options<tflite::StablehloReduceWindowOptions>();
  const Value input = context.Input(0);
  const size_t rank = input.shape.size();
  for (auto* list : {&options.window_strides, &options.base_dilations, &options.window_dilations}) {
    if (list->empty()) list->assign(rank, 1);
  }
  if (options.padding.empty()) options.padding.resize(2 * rank);
  Require(options.base_dilations.size() == rank && options.padding.size() == 2 * rank,
          "each axis of {} needs one base dilation and two paddings", input.shape);
  std::vector<AxisPadding> paddings;
  for (size_t axis = 0; axis < rank; ++axis) {
    paddings.push_back({options.padding[2 * axis], options.padding[2 * axis + 1],
                        CheckedExtent(options.base_dilations[axis]) - 1});
  }
  ReduceWindows(
      context,
      PadAndDilate(context.builder(), input, paddings, ElementLike(context, 1, "initial value")),
      {options.window_dimensions, options.window_strides, options.window_dilations},
      CombinerOf(context, options.body_subgraph_index));
}

}  // namespace

Definitions StablehloIndexingOperators() {
  constexpr TypeSet kNumbers = {kFloat32, kFloat16, kInt8,   kUInt8, kInt16,
                                kUInt16,  kInt32,   kUInt32, kInt64, kBool};
  static constexpr Definition kDefinitions[] = {
      {Builtin::STABLEHLO_GATHER, LowerGather, TypeSet::Any()},
      {Builtin::STABLEHLO_SCATTER, LowerScatter, kNumbers},
      {Builtin::REDUCE_WINDOW, LowerReduceWindow, kNumbers},
      {Builtin::STABLEHLO_REDUCE_WINDOW, LowerStablehloReduceWindow, kNumbers},
  };
  return kDefinitions;
}

}  // namespace twite::ops
