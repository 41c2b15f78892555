// QUANTIZE, DEQUANTIZE and FAKE_QUANT.
#include <algorithm>
#include <cmath>

#include "kernels/portable/convert.h"
#include "kernels/portable/functions.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

using tflite::Activation;

// Floats hold every integer up to here, and no 16-bit code comes near.
constexpr int32_t kExactInFloat = 1 << 24;

bool IsPerChannel(const TensorType& type) { return type.quantization.scales.size() > 1; }

struct Channels {
  Value scales;
  Value zero_points;  // As floats; absent if all are zero.
};

// The quantisation of `type`, as constants that broadcast against a value of `shape`.
Channels ChannelsOf(graph::Builder& builder, const TensorType& type, const Shape& shape) {
  const auto& [scales, zero_points, axis] = type.quantization;
  Require(axis >= 0 && axis < std::ssize(shape) && shape[axis] == std::ssize(scales),
          "there are {} scales along axis {}, which does not fit the shape {}", scales.size(), axis,
          shape);
  Shape along(shape.size() - axis, 1);
  along[0] = shape[axis];
  Channels channels = {builder.Constant(scales).View(along)};
  if (std::ranges::count(zero_points, 0) != std::ssize(zero_points)) {
    channels.zero_points =
        builder.Constant(std::vector<float>(zero_points.begin(), zero_points.end())).View(along);
  }
  return channels;
}

// `value` is int32 or narrower, and `emit` is called with a zero of its C++ type.
template <typename Emit>
Value WithCodeType(DataType element, const Emit& emit) {
  if (element == kInt8) return emit(int8_t{});
  if (element == kInt16) return emit(int16_t{});
  if (element == kInt32) return emit(int32_t{});
  Unsupported("quantised {} is not implemented; int8, uint8, int16 and int32 are", element);
}

Value Quantize(graph::Builder& builder, Value real, const TensorType& target) {
  portable::Quantize operation = {1, {0, -kExactInFloat, kExactInFloat}};
  if (IsPerChannel(target)) {
    const Channels channels = ChannelsOf(builder, target, real.shape);
    real = Apply(builder, BinaryOp::kDivide, real, channels.scales);
    if (channels.zero_points.present()) {
      const Value steps = EmitUnary<float, int32_t>(builder, operation, real, {kInt32});
      real = Apply(builder, BinaryOp::kAdd, Cast(builder, steps, kFloat32), channels.zero_points);
    }
    operation.output = IntegerRange(Activation::kNone, {target.element});
  } else {
    RequireQuantized(target, "output");
    operation = {target.scale(), IntegerRange(Activation::kNone, target)};
  }
  return WithCodeType(target.element, [&]<typename T>(T) {
    return EmitUnary<float, T>(builder, operation, real, target);
  });
}

// Any scale will do: converters leave zero on dead channels.
Value Dequantize(graph::Builder& builder, const Value& codes) {
  Require(codes.quantized(), "the input is {} with no scale", codes.element);
  if (IsPerChannel(codes)) {
    const Channels channels = ChannelsOf(builder, codes, codes.shape);
    Value real = Cast(builder, codes, kFloat32);
    if (channels.zero_points.present()) {
      real = Apply(builder, BinaryOp::kSubtract, real, channels.zero_points);
    }
    return Apply(builder, BinaryOp::kMultiply, real, channels.scales);
  }
  Require(std::abs(int64_t{codes.zero_point()}) <= kExactInFloat,
          "the input has a zero point outside the range of its type");
  return WithCodeType(codes.element, [&]<typename T>(T) {
    return EmitUnary<T, float>(builder, portable::Dequantize{codes.scale(), codes.zero_point()},
                               codes, {kFloat32});
  });
}

Value Requantize(graph::Builder& builder, const Value& codes, const TensorType& target) {
  RequireQuantized(codes, "input");
  RequireQuantized(target, "output");
  const portable::Requantize operation = {
      codes.zero_point(), ToMultiplier(static_cast<double>(codes.scale()) / target.scale()),
      IntegerRange(Activation::kNone, target)};
  if (codes.element == kInt8 && target.element == kInt8) {
    return EmitTable(builder, operation, codes, target);
  }
  return WithCodeType(codes.element, [&]<typename From>(From) {
    return WithCodeType(target.element, [&]<typename To>(To) {
      return EmitUnary<From, To>(builder, operation, codes, target);
    });
  });
}

bool IsReal(DataType element) {
  return element == kFloat32 || element == kFloat16 || element == kBFloat16;
}

// Sub-byte codes are held in int8, so their own range needs a clamp.
void LowerConversion(const Context& context) {
  Value result = Convert(context.builder(), context.Input(0), context.OutputType(0, {}));
  if (context.file_output(0).element == kInt4) {
    const auto clamp = [](int32_t code) { return std::clamp(code, -8, 7); };
    result = EmitTable(context.builder(), clamp, result, result);
  }
  context.SetOutput(0, result);
}

// The range is moved a little, so that zero is one of its steps.
void LowerFakeQuantize(const Context& context) {
  const auto options = context.options<tflite::FakeQuantOptions>();
  Require(options.num_bits >= 2 && options.num_bits <= 16, "num_bits is {}; it must be 2 to 16",
          options.num_bits);
  Require(options.min < options.max && std::isfinite(options.max - options.min),
          "the range is {} to {}; it must be finite and not empty", options.min, options.max);
  const float lowest = options.narrow_range ? 1 : 0;
  const auto highest = static_cast<float>((1 << options.num_bits) - 1);
  const float step = (options.max - options.min) / (highest - lowest);
  const float zero = std::round(std::clamp(lowest - options.min / step, lowest, highest));
  const portable::FakeQuantize operation = {{(lowest - zero) * step, (highest - zero) * step},
                                            step};
  context.SetOutput(0,
                    EmitUnary<float>(context.builder(), operation, context.Input(0), {kFloat32}));
}

}  // namespace

Value Convert(graph::Builder& builder, const Value& value, const TensorType& target) {
  for (const TensorType* type : {static_cast<const TensorType*>(&value), &target}) {
    Require(type->element != kInt32 || type->zero_point() == 0,
            "quantised int32 has zero point {}; it must be 0", type->zero_point());
  }
  const bool from_real = IsReal(value.element);
  const bool to_real = IsReal(target.element);
  if (!from_real && !to_real && !IsPerChannel(value) && !IsPerChannel(target)) {
    return Requantize(builder, value, target);
  }
  const Value real = from_real ? Cast(builder, value, kFloat32) : Dequantize(builder, value);
  return to_real ? Cast(builder, real, target.element) : Quantize(builder, real, target);
}

Definitions QuantizeOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::QUANTIZE, LowerConversion, {kFloat32, kInt8, kUInt8, kInt16, kInt32}},
      {Builtin::DEQUANTIZE,
       LowerConversion,
       {kFloat16, kBFloat16, kInt2, kInt4, kUInt4, kInt8, kUInt8, kInt16, kInt32}},
      {Builtin::FAKE_QUANT, LowerFakeQuantize, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
