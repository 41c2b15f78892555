#include "runtime/report.h"

#include <algorithm>
#include <set>

#include "backends/cpu/tuned_op.h"
#include "base/error.h"

namespace twite::runtime {
namespace {

std::string DescribeOrigin(const tflite::Model& model, graph::Origin origin) {
  if (origin.node < 0) return "the model's inputs and outputs";
  return tflite::DescribeNode(model, origin.subgraph, origin.node);
}

std::string DescribeStep(const tflite::Model& model, const graph::Node& node) {
  const auto* piece = dynamic_cast<const backends::PieceOp*>(node.op.get());
  if (piece == nullptr) return DescribeOrigin(model, node.origin);
  return Format("{} kernel{} on {}, from {}", piece->node_count(),
                piece->node_count() == 1 ? "" : "s", piece->name(),
                DescribeOrigin(model, node.origin));
}

void DescribeDevice(const tflite::Model& model, const Plan& plan, PlanInfo& info) {
  info.backend = plan.key.backend->name();
  for (const backends::Placement& node : plan.placements) {
    info.placements.push_back({DescribeOrigin(model, node.origin), node.kernel,
                               node.multiply_accumulates, node.piece, node.reason});
  }
  for (const graph::Node& node : plan.graph.nodes) {
    if (const auto* piece = dynamic_cast<const backends::PieceOp*>(node.op.get())) {
      info.device_arena_bytes += piece->executable()->arena_bytes();
      info.device_weight_bytes += piece->executable()->weight_bytes();
    }
  }
}

std::string DescribeFault(portable::Fault fault) {
  switch (fault.code) {
    case portable::Fault::kToleranceExceeded:
      return Format("element {} differs from its reference by more than the tolerance",
                    fault.found);
    case portable::Fault::kIndexOutOfRange:
      return Format("index {} is out of range; it must be at least 0 and below {}", fault.found,
                    fault.limit);
    case portable::Fault::kDivisionByZero:
      return "integer division by zero";
    case portable::Fault::kGuardMissed:
      return "a value that sets a shape keeps changing, with the same inputs";
    default:
      return Format("the operator is not defined for the value {}", fault.found);
  }
}

}  // namespace

PlanInfo DescribePlan(const tflite::Model& model, const Plan& plan) {
  PlanInfo info = {.multiply_accumulates = plan.multiply_accumulates,
                   .arena_bytes = plan.arena.bytes};
  info.precompiled = plan.provenance.precompiled;
  info.compiled = plan.provenance.compiled;
  for (const graph::Node& node : plan.graph.nodes) {
    info.steps.push_back({DescribeStep(model, node), node.op->name(),
                          node.op->multiply_accumulates(), cpu::MultipliesIntegers(node),
                          node.op->tuned()});
  }
  if (plan.key.backend) DescribeDevice(model, plan, info);
  std::set<const std::byte*> counted;
  for (const graph::Buffer& buffer : plan.graph.buffers) {
    if (buffer.storage == graph::Storage::kConstant && counted.insert(buffer.data.data()).second) {
      info.weight_bytes += buffer.data.size();
    }
    if (buffer.storage == graph::Storage::kInput || buffer.storage == graph::Storage::kOutput) {
      info.io_bytes += buffer.bytes;
    }
  }
  return info;
}

void SetMedianTimes(PlanInfo& info, const std::vector<std::vector<double>>& runs) {
  std::vector<double> samples(runs.size());
  for (size_t step = 0; step < info.steps.size(); ++step) {
    for (size_t run = 0; run < runs.size(); ++run) samples[run] = runs[run][step];
    const auto median = samples.begin() + std::ssize(samples) / 2;
    std::ranges::nth_element(samples, median);
    info.steps[step].seconds = *median;
  }
}

void FailRun(const tflite::Model& model, const Executor& executor, Executor::Stop stop) {
  const std::string place = DescribeStep(model, executor.plan().graph.nodes[stop.step]);
  if (stop.fault.code == portable::Fault::kCancelled) {
    Fail(StatusCode::kCancelled, "{}: the run was cancelled", place);
  }
  std::string reason = DescribeFault(stop.fault);
  for (const auto& [step, resident] : executor.residents()) {
    if (step == stop.step && stop.fault.code == portable::Fault::kKernelFailed) {
      reason = resident->failure();
    }
  }
  Fail(StatusCode::kRunFailed, "{}: {}", place, reason);
}

}  // namespace twite::runtime
