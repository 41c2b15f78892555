// SVDF: a dense layer over features, then a filter over time for each of its outputs.
#include "kernels/portable/svdf.h"

#include "ops/quantization.h"
#include "ops/recurrent/sequence.h"
#include "ops/registry.h"

namespace twite::ops {
namespace {

struct Operands {
  Value input;
  Value feature_weights;
  Value time_weights;
  Value bias;
  Value history;
  Value output;

  template <typename Arithmetic>
  void Call(graph::Builder& builder, const Arithmetic& arithmetic, const Value& features) const {
    const int32_t units = output.dim(1);
    const int32_t rank = units == 0 ? 1 : time_weights.dim(0) / units;
    builder.Call(
        portable::Svdf<Arithmetic>{input.dim(0), units, rank, time_weights.dim(1), arithmetic},
        features, time_weights, bias, history, output);
  }
};

// Both references ignore the activation here: the converter folds it into the output's range.
void LowerInteger(graph::Builder& builder, const Operands& svdf) {
  const DataType element = svdf.history.element;
  Require((element == kInt8 || element == kInt16) && svdf.time_weights.element == element,
          "the state is {} and the time weights are {}; they must be both int8 or both int16",
          element, svdf.time_weights.element);
  Require(!svdf.bias.present() || svdf.bias.element == kInt32, "the bias is {}; it must be int32",
          svdf.bias.element);
  RequireQuantized(svdf.time_weights, "tensor of time weights");
  RequireQuantized(svdf.history, "state");
  RequireQuantized(svdf.output, "output");

  const int32_t zero_point = svdf.history.zero_point();
  const Value features = ProjectSteps(builder, svdf.input, svdf.feature_weights, {}, svdf.history);
  const portable::Multiplier multiplier =
      ToMultiplier(double{svdf.history.scale()} * svdf.time_weights.scale() / svdf.output.scale());
  const portable::OutputRange range = IntegerRange(tflite::Activation::kNone, svdf.output);
  if (element == kInt8) {
    svdf.Call(builder, portable::IntegerSvdf<int8_t>{zero_point, multiplier, range}, features);
  } else {
    svdf.Call(builder, portable::IntegerSvdf<int16_t>{zero_point, multiplier, range}, features);
  }
}

void LowerSvdf(const Context& context) {
  const auto options = context.options<tflite::SVDFOptions>();
  const Value input = context.Input(0, "input", 2);
  const Shape time_shape = context.Input(2, "tensor of time weights", 2).shape;
  const int32_t filters = time_shape[0];
  Require(time_shape[1] > 0, "the time weights are {}; each filter needs one", time_shape);
  Require(options.rank > 0 && filters % options.rank == 0,
          "the rank is {}; it must divide the {} filters", options.rank, filters);
  const int32_t units = filters / options.rank;
  Operands svdf = {.input = input,
                   .feature_weights = Parameter(context, 1, input, {filters, input.dim(1)}),
                   .time_weights = Parameter(context, 2, input, time_shape),
                   .bias = context.has_input(3) ? Parameter(context, 3, input, {units}) : Value(),
                   .history = RecurrentState(context, 4, input.dim(0), filters * time_shape[1]),
                   .output = context.NewOutput(0, {input.dim(0), units})};
  Require(svdf.output.element == input.element, "the output is {}, but the input is {}",
          svdf.output.element, input.element);

  graph::Builder& builder = context.builder();
  if (input.element == kInt8) return LowerInteger(builder, svdf);
  Require(svdf.history.element == kFloat32, "the state is {}; it must be float32",
          svdf.history.element);
  svdf.time_weights = Real(builder, svdf.time_weights);
  svdf.bias = Real(builder, svdf.bias);
  svdf.Call(builder, portable::RealSvdf{RecurrentActivationOf(options.fused_activation_function)},
            ProjectSteps(builder, input, svdf.feature_weights, {}, {kFloat32}));
}

}  // namespace

Definitions SvdfOperators() {
  static constexpr Definition kDefinitions[] = {{Builtin::SVDF, LowerSvdf, {kFloat32, kInt8}}};
  return kDefinitions;
}

}  // namespace twite::ops
