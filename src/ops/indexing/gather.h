// Picking slices by index, for the operators that have it as a step.
#pragma once

#include "kernels/portable/copy_at.h"
#include "ops/context.h"

namespace twite::ops {

// GATHER with int32 indices and checked axes. Constant indices at even intervals make a view or a
// strided copy.
Value Gather(graph::Builder& builder, const Value& input, const Value& indices, int axis,
             int batch_axes = 0);

// Locates a slice of a tensor of this shape by an index into each of its first `depth` axes.
portable::Placement LeadingAxes(const Shape& shape, int depth);

}  // namespace twite::ops
