// FULLY_CONNECTED, as a 1x1 convolution over a column of pixels.
#include "ops/dense/dot_product.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

void LowerFullyConnected(const Context& context) {
  const auto options = context.options<tflite::FullyConnectedOptions>();
  const Value input = context.Input(0);
  const Value weights = context.Input(1, "weight matrix", 2);
  if (static_cast<int>(options.weights_format) != 0) Unsupported("the weights are shuffled");
  const int32_t units = weights.dim(0);
  const int32_t depth = weights.dim(1);
  Require(depth > 0 && input.count() % depth == 0,
          "the weights expect rows of {} values, but the input is {}", depth, input.shape);
  const auto rows = static_cast<int32_t>(input.count() / depth);

  Shape shape = {rows, units};
  if (options.keep_num_dims) {
    Require(input.rank() > 0 && input.dim(-1) == depth,
            "the weights expect a last dimension of {}, but the input is {}", depth, input.shape);
    shape = input.shape;
    shape.back() = units;
  }
  LowerDotProduct(context.builder(),
                  {.shape = {1, {rows, rows, 1, 1, 1, 0}, {1, 1, 1, 1, 1, 0}, depth, units, 1},
                   .input = input,
                   .weights = weights,
                   .bias = context.OptionalInput(2),
                   .output = context.NewOutput(0, shape),
                   .activation = options.fused_activation_function,
                   .scales_multiply_in_float = weights.quantization.scales.size() == 1});
}

}  // namespace

Definitions FullyConnectedOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::FULLY_CONNECTED, LowerFullyConnected, {kFloat32, kInt8, kUInt8}},
  };
  return kDefinitions;
}

}  // namespace twite::ops
