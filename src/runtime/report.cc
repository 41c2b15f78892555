#include "runtime/report.h"

#include <algorithm>

#include "base/error.h"

namespace twite::runtime {
namespace {

std::string DescribeOrigin(const tflite::Model& model, graph::Origin origin) {
  if (origin.node < 0) return "the model's inputs and outputs";
  return tflite::DescribeNode(model, origin.subgraph, origin.node);
}

std::string DescribeFault(portable::Fault fault) {
  switch (fault.code) {
    case portable::Fault::kIndexOutOfRange:
      return Format("index {} is out of range; it must be at least 0 and below {}", fault.found,
                    fault.limit);
    case portable::Fault::kDivisionByZero:
      return "integer division by zero";
    default:
      return Format("the operator is not defined for the value {}", fault.found);
  }
}

}  // namespace

PlanInfo DescribePlan(const tflite::Model& model, const Plan& plan) {
  PlanInfo info = {.multiply_accumulates = plan.multiply_accumulates,
                   .arena_bytes = plan.arena.bytes};
  for (const graph::Node& node : plan.graph.nodes) {
    const bool integer = !node.operands.empty() && node.operands[0].element != DataType::kFloat32;
    info.steps.push_back({DescribeOrigin(model, node.origin), node.op->name(),
                          node.op->multiply_accumulates(), integer, node.op->tuned()});
  }
  for (const graph::Buffer& buffer : plan.graph.buffers) {
    if (buffer.storage == graph::Storage::kConstant) info.weight_bytes += buffer.data.size();
    if (buffer.storage == graph::Storage::kInput || buffer.storage == graph::Storage::kOutput) {
      info.io_bytes += buffer.bytes;
    }
  }
  return info;
}

void FailRun(const tflite::Model& model, const Plan& plan, Executor::Stop stop) {
  Fail(StatusCode::kRunFailed, "{}: {}", DescribeOrigin(model, plan.graph.nodes[stop.step].origin),
       DescribeFault(stop.fault));
}

}  // namespace twite::runtime
