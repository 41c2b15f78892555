// Layers with float activations and 8-bit weights. See kernels/portable/hybrid.h.
#pragma once

#include "ops/dense/dot_product.h"

namespace twite::ops {

// LowerDotProduct and LowerMatMul call these, once they have checked the types.
void LowerHybridConv(graph::Builder& builder, const DotProduct& dot);
void LowerHybridMatMul(graph::Builder& builder, const portable::MatMulShape& shape,
                       const DotProduct& dot);

// A dense layer whose weights have float32 `scales`, one for each `block_size` of a unit's row.
void LowerBlockwiseDense(graph::Builder& builder, const DotProduct& dot, const Value& scales,
                         int32_t block_size);

}  // namespace twite::ops
