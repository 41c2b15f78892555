#include "ops/quantization.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace twite::ops {
namespace {

portable::OutputRange WholeRange(const TensorType& type) {
  switch (type.element) {
    case DataType::kInt8:
      return {type.zero_point(), INT8_MIN, INT8_MAX};
    case DataType::kUInt8:
      return {type.zero_point(), 0, UINT8_MAX};
    case DataType::kInt16:
      return {type.zero_point(), INT16_MIN, INT16_MAX};
    case DataType::kInt32:
      return {type.zero_point(), INT32_MIN, INT32_MAX};
    default:
      Invalid("{} cannot hold quantised values", type.element);
  }
}

}  // namespace

void RequireQuantized(const TensorType& type, std::string_view role) {
  Require(type.quantization.scales.size() == 1, "the {} has {} scales; it needs exactly one", role,
          type.quantization.scales.size());
  Require(std::isfinite(type.scale()) && type.scale() > 0,
          "the {} has scale {}; it must be positive and finite", role, type.scale());
  const portable::OutputRange range = WholeRange(type);
  Require(range.zero_point >= range.min && range.zero_point <= range.max,
          "the {} has a zero point outside the range of its type", role);
}

portable::Multiplier ToMultiplier(double real) {
  Require(std::isfinite(real) && real >= 0, "the scales give a multiplier of {}", real);
  // As frexp and llround would, but a model may have tens of thousands of channels.
  const auto bits = std::bit_cast<int64_t>(std::abs(real));
  constexpr int64_t kLeadingOne = int64_t{1} << 52;
  int shift = static_cast<int>(bits >> 52) - 1022;
  int64_t mantissa = (bits % kLeadingOne + kLeadingOne + (1 << 21)) >> 22;
  if (mantissa == int64_t{1} << 31) {
    mantissa /= 2;
    ++shift;
  }
  if (shift < -31) return {0, 0};
  if (shift > 31) return {INT32_MAX, 31};
  return {static_cast<int32_t>(mantissa), shift};
}

portable::OutputRange IntegerRange(tflite::Activation activation, const TensorType& output) {
  const portable::OutputRange whole = WholeRange(output);
  const float scale = output.quantized() ? output.scale() : 1;
  const auto code = [&](float real) {
    const double unclamped = whole.zero_point + static_cast<double>(std::round(real / scale));
    return static_cast<int32_t>(std::clamp<double>(unclamped, whole.min, whole.max));
  };
  const portable::FloatRange real = RealRange(activation);
  return {whole.zero_point, code(real.min), code(real.max)};
}

portable::FloatRange RealRange(tflite::Activation activation) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (activation) {
    case tflite::Activation::kRelu:
      return {0, kInfinity};
    case tflite::Activation::kReluN1To1:
      return {-1, 1};
    case tflite::Activation::kRelu6:
      return {0, 6};
    default:  // The reference kernels ignore a fused tanh or sign bit.
      return {-kInfinity, kInfinity};
  }
}

}  // namespace twite::ops
