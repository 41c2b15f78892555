// Combining slices into a tensor by index, for the operators that have it as a step.
#pragma once

#include "kernels/portable/scatter.h"
#include "ops/context.h"

namespace twite::ops {

// A tensor of `shape` that starts as `initial`, which is one element or all of them. The last axis
// of the int32 `indices` locates, along its leading axes, each slice of `updates`. The values are
// taken as plain numbers. Invalid if the shapes do not fit together.
Value Scatter(graph::Builder& builder, const Shape& shape, const Value& initial,
              const Value& indices, const Value& updates, portable::Combiner combiner,
              portable::Dropped dropped = portable::Dropped::kNone);

}  // namespace twite::ops
