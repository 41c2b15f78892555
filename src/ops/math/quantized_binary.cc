// Arithmetic on two quantised values. Whether a ratio of scales is taken in float or in double
// changes a multiplier's last bits, so each is taken as the reference takes it.
#include <algorithm>

#include "base/error.h"
#include "kernels/portable/quantized.h"
#include "ops/math/emit.h"
#include "ops/quantization.h"

namespace twite::ops {
namespace {

portable::QuantizedAdd PrepareAdd(const Value& a, const Value& b, int32_t b_sign,
                                  const TensorType& output, portable::OutputRange range) {
  const int32_t headroom = a.element == DataType::kInt16 ? 15 : 20;
  const double common = 2 * static_cast<double>(std::max(a.scale(), b.scale()));
  return {
      .a = {a.zero_point(), headroom, ToMultiplier(a.scale() / common)},
      .b = {b.zero_point(), headroom, ToMultiplier(b.scale() / common)},
      .b_sign = b_sign,
      .multiplier = ToMultiplier(common / (static_cast<double>(1 << headroom) * output.scale())),
      .output = range};
}

}  // namespace

Value ApplyQuantized(graph::Builder& builder, BinaryOp op, const Value& a, const Value& b,
                     const TensorType& output, tflite::Activation activation) {
  RequireSameElement(a, b);
  RequireSameElement(a, output);
  RequireCodes(a, "first input");
  RequireCodes(b, "second input");
  RequireCodes(output, "output");
  const portable::OutputRange range = IntegerRange(activation, output);
  const auto emit = [&](const auto& operation) {
    return EmitQuantized(builder, operation, a, b, output);
  };
  switch (op) {
    case BinaryOp::kAdd:
      return emit(PrepareAdd(a, b, 1, output, range));
    case BinaryOp::kSubtract:
      return emit(PrepareAdd(a, b, -1, output, range));
    case BinaryOp::kMultiply:
      return emit(portable::QuantizedMultiply{
          a.zero_point(), b.zero_point(),
          ToMultiplier(static_cast<double>(a.scale()) * b.scale() / output.scale()), range});
    default:
      Unsupported("this operation is not implemented for quantised values");
  }
}

}  // namespace twite::ops
