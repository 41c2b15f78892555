// Operands that the operators which move and index data have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/context.h"

namespace twite::ops {

// An input whose codes are mixed with those of input `first`, in the same core element type.
Value InputLike(const Context& context, int position, int first = 0);

// The same, for an input that must have one element. The result is a scalar.
Value ElementLike(const Context& context, int position, std::string_view role, int first = 0);

// A scalar whose bits are all zero.
Value ZeroElement(graph::Builder& builder, DataType element);

// An input of any signed integer type, as int32.
Value IndexInput(const Context& context, int position);

// The value of an integer input that must have one element.
int32_t KnownInteger(const Context& context, int position, std::string_view role);

// An input that is a vector of extents.
Shape KnownShape(const Context& context, int position);

// Those elements of an IndexInput that depend on no data, as the zeros of PACK(i, 0, 0).
std::vector<std::optional<int32_t>> ConstantElements(graph::Builder& builder, const Value& indices);

// The extents of axes [begin, end), and their product.
Shape Extents(const Shape& shape, int begin, int end);
int32_t Product(const Shape& shape, int begin, int end);

// `front` followed by `back`.
Shape Joined(Shape front, const Shape& back);

}  // namespace twite::ops
