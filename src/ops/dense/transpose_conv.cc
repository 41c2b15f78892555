// TRANSPOSE_CONV, and MediaPipe's Convolution2DTransposeBias.
#include <algorithm>

#include "base/limits.h"
#include "ops/dense/transposed.h"
#include "ops/dense/weights.h"
#include "ops/image/mediapipe.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

void Lower(const Context& context, const tflite::TransposeConvOptions& options, const Value& input,
           const Value& filter, const Value& bias, const Shape& shape) {
  const portable::Window rows =
      TransposedWindow(input.dim(1), shape[1], {filter.dim(1), options.stride_h}, options.padding);
  const portable::Window columns =
      TransposedWindow(input.dim(2), shape[2], {filter.dim(2), options.stride_w}, options.padding);
  LowerTransposedConv(context.builder(),
                      {.shape = {input.dim(0), rows, columns, input.dim(3), filter.dim(0), 1},
                       .input = input,
                       .weights = filter,
                       .bias = bias,
                       .output = context.NewOutput(0, shape),
                       .activation = options.fused_activation_function,
                       .absent_bias = options.quantized_bias_type});
}

void LowerTransposeConv(const Context& context) {
  const Value input = context.Input(2, "input", 4);
  const Value filter = Weights(context, 1, input, 4, 0);
  Lower(context, context.options<tflite::TransposeConvOptions>(), input, filter, Bias(context, 3),
        TransposedOutputShape(context, input, filter.dim(0)));
}

// Several output extents lead back to one input extent. The stored one serves if it does, as in
// LiteRT; otherwise MediaPipe's rule chooses.
int32_t MediaPipeExtent(int32_t input, int32_t stored, WindowOptions window,
                        tflite::Padding padding) {
  Require(window.stride > 0, "the stride is {}; it must be at least 1", window.stride);
  const bool same = padding == tflite::Padding::kSame;
  const int64_t least = int64_t{input - 1} * window.stride + (same ? 1 : window.taps);
  if (stored >= least && stored < least + window.stride) return stored;
  return CheckedExtent(least + (same ? std::min((input - 1) % window.stride, window.taps - 1) : 0));
}

void LowerTransposeBias(const Context& context) {
  const Value input = context.Input(0, "input", 4);
  const Value filter = Weights(context, 1, input, 4, 0);
  const std::vector<int32_t> words = MediaPipeOptions(context, 3);
  const tflite::TransposeConvOptions options = {MediaPipePadding(words[0]), words[1], words[2]};
  Shape shape = context.file_output(0).shape;
  shape.resize(4);
  shape = {
      input.dim(0),
      MediaPipeExtent(input.dim(1), shape[1], {filter.dim(1), options.stride_h}, options.padding),
      MediaPipeExtent(input.dim(2), shape[2], {filter.dim(2), options.stride_w}, options.padding),
      filter.dim(0)};
  Lower(context, options, input, filter, Bias(context, 2), shape);
}

}  // namespace

Definitions TransposeConvOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::TRANSPOSE_CONV, LowerTransposeConv, {kFloat32, kInt8, kUInt8, kInt16}, 2},
      {"Convolution2DTransposeBias", LowerTransposeBias, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
