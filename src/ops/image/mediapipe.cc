// MediaPipe's MaxPoolingWithArgmax2D and MaxUnpooling2D.
#include "ops/image/mediapipe.h"

#include <cstring>

#include "base/limits.h"
#include "kernels/portable/argmax_pool.h"
#include "ops/quantization.h"
#include "ops/registry.h"
#include "ops/window.h"

namespace twite::ops {
namespace {

struct PoolOptions {
  tflite::Padding padding;
  WindowOptions vertical;
  WindowOptions horizontal;
  tflite::Activation activation;
};

PoolOptions ReadPoolOptions(const Context& context) {
  const std::vector<int32_t> fields = MediaPipeOptions(context, 6);
  Require(fields[5] >= 0 && fields[5] <= static_cast<int32_t>(tflite::Activation::kRelu6),
          "the options have activation {}; it must be 0 to 3", fields[5]);
  CheckShape({fields[4], fields[3]});
  return {MediaPipePadding(fields[0]),
          {fields[4], fields[2]},
          {fields[3], fields[1]},
          static_cast<tflite::Activation>(fields[5])};
}

void LowerArgMaxPool(const Context& context) {
  const PoolOptions options = ReadPoolOptions(context);
  const Value input = context.Input(0, "input", 4);
  const portable::ArgMaxPool pool = {input.dim(0),
                                     SlideWindow(input.dim(1), options.vertical, options.padding),
                                     SlideWindow(input.dim(2), options.horizontal, options.padding),
                                     input.dim(3), RealRange(options.activation)};
  const TensorType type = {
      kFloat32, {pool.batch, pool.vertical.output, pool.horizontal.output, pool.channels}};
  const Value maxima = context.builder().Temporary(type);
  const Value positions = context.builder().Temporary(type);
  context.Call(pool, input, maxima, positions);
  context.SetOutput(0, maxima);
  context.SetOutput(1, positions);
}

// MediaPipe gives each input pixel a whole window of output, whatever the stride.
portable::Window UnpoolWindow(int32_t places, WindowOptions options) {
  Require(options.stride > 0 && options.stride <= options.taps,
          "the stride is {}; it must be from 1 to the window's {}", options.stride, options.taps);
  return {
      CheckedExtent(int64_t{places} * options.taps), places, options.taps, options.stride, 1, 0};
}

void LowerUnpool(const Context& context) {
  const PoolOptions options = ReadPoolOptions(context);
  const Value input = context.Input(0, "input", 4);
  const Value positions = context.Input(1, "index tensor", kFloat32);
  Require(positions.shape == input.shape, "the indices are {}, but the input is {}",
          positions.shape, input.shape);
  const portable::Unpool unpool = {input.dim(0), UnpoolWindow(input.dim(1), options.vertical),
                                   UnpoolWindow(input.dim(2), options.horizontal), input.dim(3)};
  const Value output = context.builder().Temporary(
      {kFloat32, {unpool.batch, unpool.vertical.input, unpool.horizontal.input, unpool.channels}});
  context.Call(unpool, input, positions, output);
  context.SetOutput(0, output);
}

}  // namespace

std::vector<int32_t> MediaPipeOptions(const Context& context, size_t count) {
  const SharedBytes& bytes = context.op().custom_options;
  std::vector<int32_t> fields(count);
  const size_t size = count * sizeof(int32_t);
  Require(bytes.size() >= size, "the options have {} bytes; they need {}", bytes.size(), size);
  std::memcpy(fields.data(), bytes.data(), size);
  return fields;
}

tflite::Padding MediaPipePadding(int32_t field) {
  Require(field == 1 || field == 2, "the options have padding {}; it must be 1 (same) or 2 (valid)",
          field);
  return field == 1 ? tflite::Padding::kSame : tflite::Padding::kValid;
}

Definitions MediaPipePoolOperators() {
  static constexpr Definition kDefinitions[] = {
      {"MaxPoolingWithArgmax2D", LowerArgMaxPool, {kFloat32}},
      {"MaxUnpooling2D", LowerUnpool, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
