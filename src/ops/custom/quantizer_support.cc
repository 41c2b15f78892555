// The operators that quantisation tools insert: NumericVerify and aeq.hadamard_rotation.
#include "kernels/portable/quantizer_support.h"

#include <bit>
#include <cmath>

#include "ops/custom/operands.h"
#include "ops/math/elementwise.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

void LowerNumericVerify(const Context& context) {
  Value quantized = context.Input(0);
  if (quantized.element == kFloat16) quantized = Cast(context.builder(), quantized, kFloat32);
  const Value exact = context.Input(1, "reference", kFloat32);
  Require(exact.count() == quantized.count(), "the input {} and the reference {} differ in size",
          quantized.shape, exact.shape);
  // The tolerance is in steps. One under a tenth of a step asks for the errors alone.
  const tflite::FlexOptions options = CustomOptions(context);
  const float steps = options.Float("tolerance", 0);
  const bool checked = options.Bool("log_if_failed", false) && steps >= 0.1F;
  const portable::QuantizationError kernel = {static_cast<int32_t>(quantized.count()),
                                              EncodingOf(quantized, "input"),
                                              checked ? steps * quantized.scale() : INFINITY};
  context.Call(kernel, quantized, exact, NewOutputOf(context, 0, kFloat32, quantized.shape));
}

// The options also hold a vector of random signs, which LiteRT does not apply either.
void LowerHadamard(const Context& context) {
  const Value input = context.Input(0);
  const int32_t block = BoundedOption(context, "hadamard_size", {1});
  Require(std::has_single_bit(static_cast<uint32_t>(block)) && input.rank() > 0 &&
              input.dim(-1) % block == 0,
          "hadamard_size is {}; it must be a power of two that divides the last axis of {}", block,
          input.shape);
  context.Call(portable::Hadamard{static_cast<int32_t>(input.count()), block,
                                  1 / std::sqrt(static_cast<float>(block))},
               input, NewOutputOf(context, 0, kFloat32, input.shape));
}

}  // namespace

Definitions QuantizerSupportOperators() {
  static constexpr Definition kDefinitions[] = {
      {"NumericVerify", LowerNumericVerify, {kFloat16, kInt8, kUInt8, kInt16}},
      {"aeq.hadamard_rotation", LowerHadamard, {kFloat32}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
