#include "runtime/executor.h"

#include <algorithm>
#include <chrono>

namespace twite::runtime {

Executor::Executor(std::shared_ptr<const Plan> plan, StateStore& state)
    : plan_(std::move(plan)), arena_(plan_->arena.bytes) {
  const graph::Graph& graph = plan_->graph;
  const auto address = [&](const graph::Operand& operand) -> std::byte* {
    if (!operand.present()) return nullptr;
    const graph::Buffer& buffer = graph.buffer(operand);
    switch (buffer.storage) {
      case graph::Storage::kTemporary:
        return arena_.data() + plan_->arena.offsets[operand.buffer] + operand.offset;
      case graph::Storage::kConstant:
        return const_cast<std::byte*>(buffer.data.data()) + operand.offset;
      case graph::Storage::kState:
        return state.Attach(buffer) + operand.offset;
      default:
        patches_.push_back({operand.buffer, operand.offset, operands_.size()});
        return nullptr;
    }
  };
  for (const graph::Node& node : graph.nodes) {
    for (const graph::Operand& operand : node.operands) operands_.push_back(address(operand));
  }
  std::ranges::sort(patches_, {}, &Patch::buffer);

  void* const* operands = operands_.data();
  for (const graph::Node& node : graph.nodes) {
    steps_.push_back({node.op.get(), operands});
    operands += node.operands.size();
  }
}

void Executor::Place(const graph::Value& value, std::byte* memory) {
  for (const Patch& patch : std::ranges::equal_range(patches_, value.buffer, {}, &Patch::buffer)) {
    operands_[patch.operand] = memory + patch.offset;
  }
}

template <typename RunStep>
Executor::Stop Executor::Walk(const RunStep& run_step) const {
  for (size_t step = 0; step < steps_.size(); ++step) {
    const portable::Fault fault = run_step(step);
    if (fault.code != portable::Fault::kNone) return {fault, step};
  }
  return {};
}

Executor::Stop Executor::Run(graph::RunContext& context) const {
  return Walk([&](size_t step) { return steps_[step].op->Run(steps_[step].operands, context); });
}

Executor::Stop Executor::RunTimed(graph::RunContext& context, std::span<double> seconds) const {
  auto before = std::chrono::steady_clock::now();
  return Walk([&](size_t step) {
    const portable::Fault fault = steps_[step].op->Run(steps_[step].operands, context);
    const auto after = std::chrono::steady_clock::now();
    seconds[step] += std::chrono::duration<double>(after - before).count();
    before = after;
    return fault;
  });
}

}  // namespace twite::runtime
