// Along one axis, output `place * stride + phase - pad` is the sum over j of input `place - j`
// times tap `phase + j * stride`. So each phase is a convolution with stride 1, and phases with
// equally many taps are more output channels of one convolution. Copies then interleave them.
// Integer results are exact, since every output has the same sum as before.
#include "ops/dense/transposed.h"

#include <algorithm>

#include "base/limits.h"
#include "base/math.h"
#include "graph/movement.h"

namespace twite::ops {
namespace {

// Neighbouring phases, and the places at which they land in the output.
struct Phases {
  int32_t first;
  int32_t count;
  int32_t first_place;
  int32_t places;
};

// Phases that one convolution computes, at every place that any of its `runs` needs.
struct PhaseGroup : Phases {
  portable::Window window;
  std::vector<Phases> runs;
};

// The first place at which `phase` lands at or past `position` of the padded output.
int32_t PlaceReaching(int32_t position, int32_t phase, int32_t stride) {
  return DivideRoundingUp(std::max(position - phase, 0), stride);
}

std::vector<PhaseGroup> GroupPhases(const portable::Window& forward) {
  const int32_t stride = forward.stride;
  const int32_t end = CheckedExtent(int64_t{forward.pad} + forward.input);
  // Phases from here on have one tap fewer, unless that would be none.
  const int32_t shorter = forward.taps > stride ? forward.taps % stride : 0;
  std::vector<int32_t> cuts = {0, shorter, forward.pad % stride, end % stride, stride};
  std::ranges::sort(cuts);

  std::vector<PhaseGroup> groups;
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    const int32_t first_place = PlaceReaching(forward.pad, cuts[i], stride);
    const int32_t end_place = PlaceReaching(end, cuts[i], stride);
    const Phases run = {cuts[i], cuts[i + 1] - cuts[i], first_place, end_place - first_place};
    if (run.count == 0 || run.places == 0) continue;
    const int32_t taps = std::max(PlaceReaching(forward.taps, run.first, stride), 1);
    if (groups.empty() || groups.back().window.taps != taps) {
      groups.push_back({run, {forward.output, 0, taps, 1, 1, 0}});
    }
    groups.back().runs.push_back(run);
  }
  // Later phases start and end no later than earlier ones.
  for (PhaseGroup& group : groups) {
    const Phases& last = group.runs.back();
    const int32_t end_place = group.first_place + group.places;
    group.count = last.first + last.count - group.first;
    group.first_place = std::min(last.first_place, group.window.taps - 1);
    group.places = group.window.output = end_place - group.first_place;
    group.window.pad = group.window.taps - 1 - group.first_place;
  }
  return groups;
}

// As [row phase, column phase, output channel] by the group's taps, last first.
Value PhaseWeights(graph::Builder& builder, const DotProduct& dot, const PhaseGroup& rows,
                   const PhaseGroup& columns) {
  const auto missing = [](const portable::Window& forward, const PhaseGroup& group) {
    return std::array{0, std::max(group.first + group.count - forward.taps, 0)};
  };
  const Value padded = graph::Pad(
      builder, dot.weights,
      {{0, 0}, missing(dot.shape.rows, rows), missing(dot.shape.columns, columns), {0, 0}});
  const std::vector<int64_t> strides = graph::RowMajor(padded.shape).strides;
  const int64_t row_step = strides[1] * dot.shape.rows.stride;
  const int64_t column_step = strides[2] * dot.shape.columns.stride;
  const graph::Walk walk = {{strides[1], strides[2], strides[0], -row_step, -column_step, 1},
                            rows.first * strides[1] + (rows.window.taps - 1) * row_step +
                                columns.first * strides[2] +
                                (columns.window.taps - 1) * column_step};
  const Shape extents = {rows.count,       columns.count,       dot.shape.output_channels,
                         rows.window.taps, columns.window.taps, dot.shape.input_channels};
  Value weights = graph::Rearrange(builder, padded, extents, walk, extents);
  std::vector<float>& scales = weights.quantization.scales;
  for (int32_t i = 1; i < rows.count * columns.count && scales.size() > 1; ++i) {
    const std::vector<float>& original = dot.weights.quantization.scales;
    scales.insert(scales.end(), original.begin(), original.end());
  }
  weights.quantization.zero_points.resize(scales.size(), weights.zero_point());
  return weights;
}

void LowerGroup(graph::Builder& builder, const DotProduct& dot, const PhaseGroup& rows,
                const PhaseGroup& columns) {
  const int32_t batch = dot.shape.batch;
  const int32_t channels = dot.shape.output_channels;
  DotProduct conv = dot;
  conv.weights = PhaseWeights(builder, dot, rows, columns);
  conv.shape.rows = rows.window;
  conv.shape.columns = columns.window;
  conv.shape.output_channels = rows.count * columns.count * channels;
  if (dot.bias.present()) {
    conv.bias = graph::Broadcast(builder, dot.bias.View({channels}),
                                 {rows.count * columns.count, channels});
  }
  const Shape phased = {batch, rows.places, columns.places, rows.count, columns.count, channels};
  const bool in_order = dot.shape.rows.stride == 1 && dot.shape.columns.stride == 1;
  if (!in_order)
    conv.output = builder.Temporary({dot.output.element, phased, dot.output.quantization});
  LowerDotProduct(builder, conv);
  if (in_order) return;

  const std::vector<int64_t> from = graph::RowMajor(phased).strides;
  const int64_t line = int64_t{dot.shape.columns.input} * channels;
  const auto position = [](const portable::Window& forward, const Phases& run) {
    return int64_t{run.first_place} * forward.stride + run.first - forward.pad;
  };
  for (const Phases& y : rows.runs) {
    for (const Phases& x : columns.runs) {
      const graph::Walk source = {{from[0], from[1], from[3], from[2], from[4], 1},
                                  (y.first_place - rows.first_place) * from[1] +
                                      (x.first_place - columns.first_place) * from[2] +
                                      (y.first - rows.first) * from[3] +
                                      (x.first - columns.first) * from[4]};
      const graph::Walk destination = {
          {line * dot.shape.rows.input, line * dot.shape.rows.stride, line,
           int64_t{channels} * dot.shape.columns.stride, channels, 1},
          position(dot.shape.rows, y) * line + position(dot.shape.columns, x) * channels};
      graph::CopyStrided(builder, {batch, y.places, y.count, x.places, x.count, channels},
                         conv.output, source, dot.output, destination);
    }
  }
}

}  // namespace

void LowerTransposedConv(graph::Builder& builder, const DotProduct& dot) {
  Require(dot.weights.dim(3) == dot.shape.input_channels && dot.shape.input_channels > 0,
          "the filter expects {} input channels, but the input {} has {}", dot.weights.dim(3),
          dot.input.shape, dot.shape.input_channels);
  Require(!dot.bias.present() || dot.bias.count() == dot.shape.output_channels,
          "the bias is {}, but there are {} output channels", dot.bias, dot.shape.output_channels);
  if (dot.output.count() == 0) return;
  for (const PhaseGroup& rows : GroupPhases(dot.shape.rows)) {
    for (const PhaseGroup& columns : GroupPhases(dot.shape.columns)) {
      LowerGroup(builder, dot, rows, columns);
    }
  }
}

portable::Window TransposedWindow(int32_t input, int32_t output, WindowOptions options,
                                  tflite::Padding padding) {
  const portable::Window window = SlideWindow(output, options, padding);
  Require(window.output == input && input > 0,
          "an output extent of {} needs an input extent of {}, but it is {}", output,
          std::max(window.output, 1), input);
  return window;
}

Shape TransposedOutputShape(const Context& context, const Value& input, int32_t channels) {
  Shape shape = context.KnownIntegers(0);
  Require(std::ssize(shape) == input.rank() && shape.back() == channels &&
              (shape[0] == 1 || shape[0] == input.dim(0)),
          "the output shape {} does not match the input {} and the filter's {} channels", shape,
          input.shape, channels);
  shape[0] = input.dim(0);
  CheckShape(shape);
  return shape;
}

}  // namespace twite::ops
