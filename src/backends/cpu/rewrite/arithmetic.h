// Recognising float arithmetic.
#pragma once

#include <cmath>

#include "graph/graph.h"
#include "kernels/portable/arithmetic.h"
#include "kernels/portable/elementwise.h"

namespace twite::cpu {

template <typename Operation>
using FloatArithmetic = portable::Binary<portable::Clamped<Operation>, float>;

inline bool IsUnbounded(portable::FloatRange range) {
  return range.min == -INFINITY && range.max == INFINITY;
}

// The kernel, if `node`, which may be null, does `Operation` without a fused activation.
template <typename Operation>
const FloatArithmetic<Operation>* AsPlain(const graph::Node* node) {
  const auto* kernel = node != nullptr ? node->As<FloatArithmetic<Operation>>() : nullptr;
  return kernel != nullptr && IsUnbounded(kernel->operation.range) ? kernel : nullptr;
}

inline bool AreSame(const graph::Value& a, const graph::Value& b) {
  return a.buffer == b.buffer && a.offset == b.offset && a.bytes() == b.bytes();
}

}  // namespace twite::cpu
