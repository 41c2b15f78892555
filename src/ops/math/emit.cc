#include "ops/math/emit.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/limits.h"
#include "ops/quantization.h"

namespace twite::ops {
namespace {

static_assert(kMaxRank <= portable::kMaxBroadcastRank);

// Counting from the innermost axis, and 1 past the outermost.
int32_t ExtentFromEnd(const Shape& shape, size_t position) {
  return position < shape.size() ? shape[shape.size() - 1 - position] : 1;
}

}  // namespace

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  Shape both(std::max(a.size(), b.size()));
  for (size_t i = 0; i < both.size(); ++i) {
    const int32_t a_extent = ExtentFromEnd(a, i);
    const int32_t b_extent = ExtentFromEnd(b, i);
    Require(a_extent == b_extent || a_extent == 1 || b_extent == 1,
            "the shapes {} and {} cannot be broadcast together", a, b);
    both[both.size() - 1 - i] = a_extent == 1 ? b_extent : a_extent;
  }
  CheckShape(both);
  return both;
}

portable::BroadcastShape PlanBroadcast(const Shape& a, const Shape& b) {
  const Shape both = BroadcastShapes(a, b);
  portable::BroadcastShape plan = {};
  int32_t a_size = 1;
  int32_t b_size = 1;
  for (size_t i = 0; i < both.size(); ++i) {
    const portable::BroadcastShape::Loop loop = {ExtentFromEnd(both, i),
                                                 ExtentFromEnd(a, i) == 1 ? 0 : a_size,
                                                 ExtentFromEnd(b, i) == 1 ? 0 : b_size};
    if (loop.extent == 1) continue;
    a_size *= ExtentFromEnd(a, i);
    b_size *= ExtentFromEnd(b, i);
    portable::BroadcastShape::Loop& inner = plan.loops[std::max(plan.rank - 1, 0)];
    if (plan.rank > 0 && loop.a_stride == inner.a_stride * inner.extent &&
        loop.b_stride == inner.b_stride * inner.extent) {
      inner.extent *= loop.extent;
    } else {
      plan.loops[plan.rank++] = loop;
    }
  }
  if (plan.rank == 0) plan.loops[plan.rank++] = {1, 1, 1};
  return plan;
}

Value TemporaryLike(graph::Builder& builder, const TensorType& type, const Shape& shape) {
  return builder.Temporary({type.element, shape, type.quantization});
}

void RequireSameElement(const TensorType& a, const TensorType& b) {
  Require(a.element == b.element, "the operands are {} and {}; they must have one type", a.element,
          b.element);
}

void RequireCodes(const TensorType& type, std::string_view role) {
  RequireQuantized(type, role);
  Require(type.element != DataType::kInt16 || type.zero_point() == 0,
          "the {} is int16 with zero point {}; it must be 0", role, type.zero_point());
}

bool IsCloseTo(const TensorType& declared, float scale, int32_t zero_point) {
  return declared.zero_point() == zero_point && std::abs(declared.scale() / scale - 1) < 0.01F;
}

Value Conformed(graph::Builder& builder, const Value& result, const TensorType& declared) {
  const bool close = declared.element == result.element &&
                     IsCloseTo(declared, result.scale(), result.zero_point());
  return close ? result : Convert(builder, result, declared);
}

DataType WorkingType(DataType element) {
  using enum DataType;
  switch (element) {
    case kFloat32:
    case kFloat16:
    case kBFloat16:
      return kFloat32;
    case kBool:
    case kInt8:
    case kUInt8:
    case kInt16:
    case kUInt16:
    case kInt32:
      return kInt32;
    case kUInt32:
    case kInt64:
      return kInt64;
    default:
      Unsupported("arithmetic on {} is not implemented", element);
  }
}

}  // namespace twite::ops
