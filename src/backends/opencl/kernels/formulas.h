// The elementwise core operators, as OpenCL expressions on four lanes.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "backends/opencl/kernels/writer.h"
#include "kernels/portable/elementwise.h"

namespace twite::opencl {

// It points into its node, which must outlive it.
struct Formula {
  int inputs = 1;
  DataType input_type;
  DataType output_type;
  portable::BroadcastShape shape;
  // The expression, in which {0} and {1} stand for the inputs. Both are as WideName says.
  std::function<std::string(KernelWriter&)> write;
  bool needs_exact_division = false;

  int32_t count() const {
    int32_t product = 1;
    for (int level = 0; level < shape.rank; ++level) product *= shape.loops[level].extent;
    return product;
  }
};

// Nothing if the node is not elementwise, or its operation has no formula.
std::optional<Formula> FormulaOf(const graph::Node& node);

}  // namespace twite::opencl
