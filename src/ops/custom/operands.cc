#include "ops/custom/operands.h"

#include <utility>

#include "ops/quantization.h"

namespace twite::ops {

tflite::FlexOptions CustomOptions(const Context& context) {
  return tflite::FlexOptions(context.op().custom_options.span());
}

int32_t BoundedOption(const Context& context, std::string_view key, IntegerBounds bounds,
                      std::optional<int32_t> fallback) {
  const int32_t value = CustomOptions(context).Int(key, fallback);
  Require(value >= bounds.least, "{} is {}; it must be at least {}", key, value, bounds.least);
  Require(value <= bounds.most, "{} is {}; it must be at most {}", key, value, bounds.most);
  return value;
}

Value NewOutputOf(const Context& context, int position, DataType element, Shape shape) {
  const DataType declared = context.file_output(position).element;
  Require(declared == element, "output {} is {}; it must be {}", position, declared, element);
  return context.NewOutput(position, std::move(shape));
}

int32_t RowCount(const Value& value) {
  Require(value.rank() > 0, "the input is a scalar; it must have at least one dimension");
  return static_cast<int32_t>(ElementCount(Shape(value.shape.begin(), value.shape.end() - 1)));
}

portable::Encoding EncodingOf(const Value& value, std::string_view role) {
  if (value.element == DataType::kFloat32) return {sizeof(float), 0, 1};
  Require(value.element == DataType::kInt8 || value.element == DataType::kInt16,
          "the {} is {}; it must be float32, or quantised with 8 or 16 bits", role, value);
  RequireQuantized(value, role);
  return {BitsPerElement(value.element) / 8, value.zero_point(), value.scale()};
}

}  // namespace twite::ops
