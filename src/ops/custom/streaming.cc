// TFLite Micro's operators that hold samples between runs.
#include "kernels/portable/streaming.h"

#include "base/limits.h"
#include "base/math.h"
#include "ops/custom/operands.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

void CallQueue(const Context& context, const portable::SampleQueue& queue, const Shape& shape,
               const Value& complete) {
  context.Call(
      queue, context.Input(0), context.State("samples", {kInt16, {queue.rows, queue.capacity}}),
      context.State("fill", {kInt32, {1}}), NewOutputOf(context, 0, kInt16, shape), complete);
}

void LowerFramer(const Context& context) {
  const Value input = context.Input(0);
  const int32_t rows = RowCount(input);
  const int32_t step = BoundedOption(context, "frame_step", {1});
  const bool prefill = CustomOptions(context).Bool("prefill");
  const int32_t frame = BoundedOption(context, "frame_size", {prefill ? step : 1});
  Require(input.dim(-1) % step == 0, "the input is {}; its rows must be whole steps of {}",
          input.shape, step);
  Shape shape = input.shape;
  shape.back() /= step;
  shape.push_back(frame);
  CallQueue(context,
            {.rows = rows,
             .chunks = input.dim(-1) / step,
             .chunk = step,
             .frame = frame,
             .step = step,
             .capacity = CheckedExtent(RoundUp<int64_t>(frame, step)),
             .leading_zeros = prefill ? frame - step : 0},
            shape, NewOutputOf(context, 1, kBool, {}));
}

void LowerStacker(const Context& context) {
  const int32_t size = context.Input(0, "input", 1).dim(0);
  const int32_t channels = BoundedOption(context, "num_channels", {size, size});
  const int32_t left = BoundedOption(context, "stacker_left_context");
  const int32_t stacked =
      CheckedExtent(int64_t{left} + 1 + BoundedOption(context, "stacker_right_context"));
  const int32_t frame = CheckedExtent(int64_t{stacked} * channels);
  CallQueue(context,
            {.rows = 1,
             .chunks = 1,
             .chunk = channels,
             .frame = frame,
             .step = channels * BoundedOption(context, "stacker_step", {1, stacked}),
             .capacity = frame,
             .first_repeats = channels > 0 ? left : 0},
            {frame}, NewOutputOf(context, 1, kBool, {}));
}

void LowerDelay(const Context& context) {
  const Value input = context.Input(0);
  const int32_t rows = RowCount(input);
  const int32_t size = input.dim(-1);
  const int32_t delay = BoundedOption(context, "delay_length");
  CallQueue(context,
            {.rows = rows,
             .chunks = 1,
             .chunk = size,
             .frame = size,
             .step = size,
             .capacity = CheckedExtent(int64_t{size} + delay),
             .leading_zeros = delay},
            input.shape, Value());
}

void LowerOverlapAdd(const Context& context) {
  const Value input = context.Input(0);
  Require(input.rank() >= 2, "the input is {}; it must end in [frames, samples]", input.shape);
  const int32_t frames = input.dim(-2);
  const int32_t frame = input.dim(-1);
  const int32_t step = BoundedOption(context, "frame_step", {1, frame});
  Shape shape(input.shape.begin(), input.shape.end() - 1);
  shape.back() *= step;
  const Value output = NewOutputOf(context, 0, input.element, shape);
  const int32_t rows = RowCount(output);
  const Value pending = context.State("samples", {input.element, {rows, frame}});
  if (input.element == kInt16) {
    context.Call(portable::OverlapAdd<int16_t>{rows, frames, frame, step}, input, pending, output);
  } else {
    context.Call(portable::OverlapAdd<float>{rows, frames, frame, step}, input, pending, output);
  }
}

// Files from before the option existed rely on TFLite Micro's guess from the number of slots.
int32_t Period(const Context& context, int32_t slots) {
  const int32_t period = CustomOptions(context).Int("cycles_max", 0);
  if (period > 0) return period;
  return slots == 5 || slots == 13 || slots == 25 ? 1 : 2;
}

// The output is the state, and only its stored shape tells how long the history is.
void LowerCircularBuffer(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  const tflite::Tensor& declared = context.file_output(0);
  Require(declared.element == kInt8 && declared.rank() == 4 && declared.dim(1) > 0 &&
              input.shape == Shape{input.dim(0), 1, declared.dim(2), declared.dim(3)},
          "the input {} must be one slot, along axis 1, of the output {}", input,
          static_cast<const TensorType&>(declared));
  const int32_t slots = declared.dim(1);
  const Value history =
      declared.is_variable
          ? context.Tensor(declared.index)
          : context.State("history", {kInt8, {input.dim(0), slots, input.dim(2), input.dim(3)}});
  Require(history.count() == input.count() * slots,
          "the input {} and the output {} differ in batch", input.shape, history.shape);
  context.Call(portable::CircularBuffer{input.dim(0), slots, input.dim(2) * input.dim(3),
                                        Period(context, slots)},
               input, history, context.State("runs ended", {kInt32, {1}}));
  context.SetOutput(0, history);
}

}  // namespace

Definitions StreamingOperators() {
  static constexpr Definition kDefinitions[] = {
      {"SignalFramer", LowerFramer, {kInt16}},
      {"SignalStacker", LowerStacker, {kInt16}},
      {"SignalDelay", LowerDelay, {kInt16}},
      {"SignalOverlapAdd", LowerOverlapAdd, {kFloat32, kInt16}},
      {"CIRCULAR_BUFFER", LowerCircularBuffer, {kInt8}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
