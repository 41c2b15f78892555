// What the definitions of custom operators share: checked options and typed operands.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernels/portable/encoding.h"
#include "ops/context.h"
#include "tflite/flex_options.h"

namespace twite::ops {

tflite::FlexOptions CustomOptions(const Context& context);

struct IntegerBounds {
  int32_t least = 0;
  int32_t most = INT32_MAX;
};

// Fails unless the option lies within the bounds.
int32_t BoundedOption(const Context& context, std::string_view key, IntegerBounds bounds = {},
                      std::optional<int32_t> fallback = {});

// Context::NewOutput, for a kernel that can write only `element`.
Value NewOutputOf(const Context& context, int position, DataType element, Shape shape);

// The number of rows along the last axis, which must exist.
int32_t RowCount(const Value& value);

// Fails unless `value` is float32, or quantised with 8 or 16 bits.
portable::Encoding EncodingOf(const Value& value, std::string_view role);

}  // namespace twite::ops
