#include "ops/math/mapping.h"

#include <cmath>

#include "kernels/portable/convert.h"
#include "ops/math/tables.h"
#include "ops/quantization.h"

namespace twite::ops {

Mapping::Mapping(const Context& context)
    : context_(context), input_(context.Input(0)), output_(context.OutputType(0, input_.shape)) {
  RequireSameElement(input_, output_);
  if (!quantized()) return;
  RequireCodes(input_, "input");
  RequireCodes(output_, "output");
}

portable::OutputRange Mapping::whole_range() const {
  return IntegerRange(tflite::Activation::kNone, output_);
}

portable::Multiplier Mapping::Scaling(float factor) const {
  return ToMultiplier(static_cast<double>(input_.scale()) * factor / output_.scale());
}

void Mapping::Sample(const std::function<float(float)>& function) const {
  if (is_int8()) {
    const portable::Dequantize real = {input_.scale(), input_.zero_point()};
    const portable::Quantize nearest = {1, whole_range()};
    const float inverse = 1 / output_.scale();
    return Tabulate([&](int32_t code) { return nearest(function(real(code)) * inverse); });
  }
  const Value table =
      builder().Constant(SampleFunction(function, {input_.scale(), 0}, {output_.scale(), 0}));
  context_.Call(
      portable::Interpolate<portable::SampledFunction>{static_cast<int32_t>(input_.count()), {}},
      input_, table, context_.NewOutput(0, input_.shape));
}

void Mapping::Tabulate(const std::function<int32_t(int32_t)>& function) const {
  Set(EmitTable(builder(), function, input_, output_));
}

void Mapping::Apply(UnaryOp op) const {
  if (!quantized()) return Set(ops::Apply(builder(), op, input_));
  Sample([op](float x) { return Evaluate(op, x); });
}

}  // namespace twite::ops
