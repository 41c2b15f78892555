// CONV_3D and CONV_3D_TRANSPOSE. The planes that a window covers in depth are stacked as channels,
// which leaves a two-dimensional convolution for each plane of the output.
#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "graph/movement.h"
#include "ops/dense/transposed.h"
#include "ops/movement/pad.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

// From [batch, depth, row, column, channel] to [batch * place, row, column, tap * channel]. The
// first tap of the first place is plane `first`, and planes outside the volume are zero.
Value StackPlanes(graph::Builder& builder, const Value& volume, int32_t places, int64_t first,
                  WindowOptions window) {
  const int64_t reach = int64_t{window.taps - 1} * window.dilation;
  const int64_t before = std::max<int64_t>(-std::min(first, first + reach), 0);
  const int64_t last = std::max(first, first + reach) + int64_t{places - 1} * window.stride;
  std::vector<std::array<int32_t, 2>> margins(5);
  margins[1] = {CheckedExtent(before),
                CheckedExtent(std::max<int64_t>(last + 1 - volume.dim(1), 0))};
  const Value padded = graph::Pad(builder, volume, margins);
  const std::vector<int64_t> strides = graph::RowMajor(padded.shape).strides;
  const Shape extents = {volume.dim(0), places,      volume.dim(2),
                         volume.dim(3), window.taps, volume.dim(4)};
  const graph::Walk walk = {{strides[0], strides[1] * window.stride, strides[2], strides[3],
                             strides[1] * window.dilation, 1},
                            (first + before) * strides[1]};
  const Value stacked = graph::Rearrange(builder, padded, extents, walk, extents);
  return stacked.View({extents[0] * places, extents[2], extents[3], window.taps * extents[5]});
}

// Puts `factor` - 1 zeros between the indices of one axis.
Value Spread(graph::Builder& builder, const Value& value, int axis, int32_t factor) {
  std::vector<AxisPadding> paddings(value.rank());
  paddings[axis].interior = factor - 1;
  return PadAndDilate(builder, value, paddings, {});
}

std::array<WindowOptions, 3> Windows(const tflite::Conv3DOptions& options, const Value& filter) {
  return {{{filter.dim(0), options.stride_d, options.dilation_d_factor},
           {filter.dim(1), options.stride_h, options.dilation_h_factor},
           {filter.dim(2), options.stride_w, options.dilation_w_factor}}};
}

// `filter` is [depth, row, column, x, y], with the input channels on `axis`.
Value Filter(const Context& context, const Value& input, int axis) {
  Value filter = context.Input(1, "filter", 5);
  Require(filter.element == kFloat32, "the filter is {}; it must be float32", filter.element);
  Require(filter.dim(axis) == input.dim(4) && input.dim(4) > 0,
          "the filter expects {} input channels, but the input {} has {}", filter.dim(axis),
          input.shape, input.dim(4));
  return filter;
}

void LowerConv3d(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto options = context.options<tflite::Conv3DOptions>();
  const Value input = context.Input(0, "input", 5);
  const Value filter = Filter(context, input, 3);
  const auto windows = Windows(options, filter);
  const portable::Window planes = SlideWindow(input.dim(1), windows[0], options.padding);
  const portable::Window rows = SlideWindow(input.dim(2), windows[1], options.padding);
  const portable::Window columns = SlideWindow(input.dim(3), windows[2], options.padding);
  const Value stacked = StackPlanes(builder, input, planes.output, -planes.pad, windows[0]);
  LowerDotProduct(
      builder, {.shape = {stacked.dim(0), rows, columns, stacked.dim(3), filter.dim(4), 1},
                .input = stacked,
                .weights = graph::Transpose(builder, filter, {4, 1, 2, 0, 3}),
                .bias = context.OptionalInput(2),
                .output = context.NewOutput(
                    0, {input.dim(0), planes.output, rows.output, columns.output, filter.dim(4)}),
                .activation = options.fused_activation_function});
}

void LowerConv3dTranspose(const Context& context) {
  graph::Builder& builder = context.builder();
  const auto options = context.options<tflite::Conv3DOptions>();
  const Value input = context.Input(2, "input", 5);
  const Value filter = Filter(context, input, 4);
  const Shape shape = TransposedOutputShape(context, input, filter.dim(3));
  const auto windows = Windows(options, filter);
  const portable::Window planes =
      TransposedWindow(input.dim(1), shape[1], windows[0], options.padding);
  Value weights =
      graph::Transpose(builder, filter, {3, 1, 2, 0, 4})
          .View({filter.dim(3), filter.dim(1), filter.dim(2), filter.dim(0) * filter.dim(4)});
  const auto undilated = [&](int axis) {
    portable::Window window =
        TransposedWindow(input.dim(axis + 1), shape[axis + 1], windows[axis], options.padding);
    weights = Spread(builder, weights, axis, std::exchange(window.dilation, 1));
    window.taps = weights.dim(axis);
    return window;
  };
  const portable::Window rows = undilated(1);
  const portable::Window columns = undilated(2);
  const Value stacked = StackPlanes(builder, Spread(builder, input, 1, planes.stride), shape[1],
                                    planes.pad, {planes.taps, 1, -planes.dilation});
  LowerTransposedConv(builder,
                      {.shape = {stacked.dim(0), rows, columns, stacked.dim(3), shape[4], 1},
                       .input = stacked,
                       .weights = weights,
                       .bias = context.OptionalInput(3),
                       .output = context.NewOutput(0, shape),
                       .activation = options.fused_activation_function});
}

}  // namespace

Definitions Conv3dOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::CONV_3D, LowerConv3d, {kFloat32}},
      {Builtin::CONV_3D_TRANSPOSE, LowerConv3dTranspose, {kFloat32}, 2},
  };
  return kDefinitions;
}

}  // namespace twite::ops
