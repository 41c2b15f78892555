#include "ops/dense/weights.h"

#include <algorithm>
#include <cmath>

#include "ops/math/elementwise.h"

namespace twite::ops {

Value Weights(const Context& context, int position, const Value& input, int rank,
              int channel_axis) {
  Value weights = context.Input(position, "weight tensor", rank);
  const Quantization& quantization = weights.quantization;
  Require(quantization.scales.size() <= 1 || quantization.axis == channel_axis,
          "the weights have a scale for each index of axis {}; the output channels are axis {}",
          quantization.axis, channel_axis);
  // The first hybrid models stored int8 codes in tensors that they declared as uint8.
  const tflite::Tensor& declared = context.file_input(position);
  if (input.element == DataType::kFloat32 && declared.element == DataType::kUInt8 &&
      declared.zero_point() == 0) {
    weights = context.RawInput(position);
    weights.element = DataType::kInt8;
  }
  return weights.element == DataType::kFloat16
             ? Cast(context.builder(), weights, DataType::kFloat32)
             : weights;
}

Value Bias(const Context& context, int position) {
  Value bias = context.OptionalInput(position);
  if (bias.element == DataType::kFloat16) return Cast(context.builder(), bias, DataType::kFloat32);
  // Products with int16 weights, and those that an int16 bias joins, are summed in 64 bits.
  const bool wide =
      bias.element == DataType::kInt16 ||
      (bias.element == DataType::kInt32 && context.file_input(1).element == DataType::kInt16);
  return wide ? Cast(context.builder(), bias, DataType::kInt64) : bias;
}

std::vector<float> ChannelScales(const Value& weights, int32_t channels) {
  const std::vector<float>& scales = weights.quantization.scales;
  Require(scales.size() == 1 || std::ssize(scales) == channels,
          "the weights have {} scales; they need 1, or one for each of {} output channels",
          scales.size(), channels);
  for (const float scale : scales) {
    Require(std::isfinite(scale) && scale >= 0,
            "the weights have scale {}; it must be finite and not negative", scale);
  }
  return scales.size() == 1 ? std::vector<float>(channels, scales[0]) : scales;
}

int32_t WeightZeroPoint(const Value& weights) {
  const int32_t zero_point = weights.zero_point();
  Require(std::ranges::count(weights.quantization.zero_points, zero_point) ==
              std::ssize(weights.quantization.zero_points),
          "the weights' channels have different zero points; they must share one");
  Require(zero_point >= INT8_MIN && zero_point <= INT8_MAX,
          "the weights have a zero point outside the range of their type");
  return zero_point;
}

}  // namespace twite::ops
