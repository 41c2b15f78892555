#include "runtime/executor.h"

#include <algorithm>
#include <chrono>

namespace twite::runtime {

using graph::Storage;
using portable::Fault;

Executor::Executor(std::shared_ptr<const Plan> plan, StateStore& state,
                   const std::atomic<bool>& cancelled)
    : plan_(std::move(plan)), cancelled_(cancelled) {
  const graph::Graph& graph = plan_->graph;
  std::vector<size_t> starts;
  for (const graph::Node& node : graph.nodes) {
    const size_t step = starts.size();
    starts.push_back(operands_.size());
    for (const graph::Operand& operand : node.operands) {
      void*& address = operands_.emplace_back();
      if (!operand.present()) continue;
      const graph::Buffer& buffer = graph.buffer(operand);
      stateful_ |= buffer.storage == Storage::kState;
      if (buffer.storage == Storage::kConstant) {
        address = const_cast<std::byte*>(buffer.data.data()) + operand.offset;
      } else if (buffer.storage == Storage::kInput || buffer.storage == Storage::kOutput) {
        patches_.push_back({operand.buffer, operand.offset, operands_.size() - 1});
      }
    }
    if (const auto* op = dynamic_cast<const graph::ResidentOp*>(node.op.get())) {
      residents_.push_back({step, state.Attach(*op)});
      operands_.push_back(residents_.back().resident.get());
      stateful_ |= residents_.back().resident->remembers();
    }
    const graph::Control* control = graph::AsControl(node);
    if (control != nullptr && control->kind() == graph::Control::Kind::kRoutine) {
      routines_.emplace_back(control->routine(), step + 1);
    }
  }
  std::ranges::sort(patches_, {}, &Patch::buffer);
  std::ranges::sort(routines_);
  for (size_t step = 0; step < starts.size(); ++step) {
    steps_.push_back({graph.nodes[step].op.get(), operands_.data() + starts[step]});
  }
  if (!plan_->guards.empty()) PlanBackups();
}

void Executor::PlanBackups() {
  const graph::Graph& graph = plan_->graph;
  const size_t last_guard = plan_->guards.back().step;
  for (const graph::Node& node : std::span(graph.nodes).first(last_guard)) {
    for (const graph::Operand& operand : node.operands) {
      if (operand.present() && operand.written &&
          graph.buffer(operand).storage == Storage::kState &&
          std::ranges::count(backups_, operand.buffer, &Backup::buffer) == 0) {
        backups_.push_back({operand.buffer, nullptr, AlignedBytes(graph.buffer(operand).bytes)});
      }
    }
  }
  for (const auto& [step, resident] : residents_) {
    if (step > last_guard || !resident->remembers()) continue;
    backups_.push_back({-1, resident->memory().data(), AlignedBytes(resident->memory().size())});
  }
}

void Executor::Attach(std::byte* arena, StateStore& state) {
  const graph::Graph& graph = plan_->graph;
  const int subgraph = plan_->key.request.subgraph;
  for (size_t step = 0; step < steps_.size(); ++step) {
    void** address = steps_[step].operands;
    for (const graph::Operand& operand : graph.nodes[step].operands) {
      const graph::Buffer* buffer = operand.present() ? &graph.buffer(operand) : nullptr;
      if (buffer != nullptr && buffer->storage == Storage::kTemporary) {
        *address = arena + plan_->arena.offsets[operand.buffer] + operand.offset;
      } else if (buffer != nullptr && buffer->storage == Storage::kState) {
        *address = state.Attach(*buffer, subgraph, !operand.written) + operand.offset;
      }
      ++address;
    }
  }
  // State that this plan only initialises may be another signature's to use.
  for (const graph::Buffer& buffer : graph.buffers) {
    if (buffer.storage == Storage::kState && !buffer.data.empty())
      state.Attach(buffer, subgraph, false);
  }
  for (Backup& backup : backups_) {
    if (backup.buffer >= 0)
      backup.memory = state.Attach(graph.buffers[backup.buffer], subgraph, false);
  }
}

void Executor::Place(const graph::Value& value, std::byte* memory) {
  for (auto patch = std::ranges::lower_bound(patches_, value.buffer, {}, &Patch::buffer);
       patch != patches_.end() && patch->buffer == value.buffer; ++patch) {
    operands_[patch->operand] = memory + patch->offset;
  }
}

template <typename RunStep>
Executor::Stop Executor::Walk(size_t first, const RunStep& run_step) const {
  const size_t end = steps_.size();
  for (size_t step = first; step < end;) {
    if (cancelled_.load(std::memory_order_relaxed)) [[unlikely]] {
      return {{Fault::kCancelled}, step};
    }
    const Fault fault = run_step(step);
    if (fault.code == Fault::kNone) [[likely]] {
      ++step;
      continue;
    }
    if (fault.code == Fault::kEndRun) break;
    if (fault.code != Fault::kJump) return {fault, step};
    step = plan_->jump_targets[step];
  }
  return {};
}

void Executor::Begin(graph::RunContext& context) {
  context.routines = this;
  for (Backup& backup : backups_)
    std::copy_n(backup.memory, backup.copy.size(), backup.copy.data());
}

void Executor::Undo() {
  for (Backup& backup : backups_)
    std::copy_n(backup.copy.data(), backup.copy.size(), backup.memory);
}

Executor::Stop Executor::Run(graph::RunContext& context) {
  Begin(context);
  const Step* steps = steps_.data();
  return Walk(0, [&](size_t step) { return steps[step].op->Run(steps[step].operands, context); });
}

Executor::Stop Executor::RunTimed(graph::RunContext& context, std::span<double> seconds) {
  Begin(context);
  auto before = std::chrono::steady_clock::now();
  return Walk(0, [&](size_t step) {
    const Fault fault = steps_[step].op->Run(steps_[step].operands, context);
    const auto after = std::chrono::steady_clock::now();
    seconds[step] += std::chrono::duration<double>(after - before).count();
    before = after;
    return fault;
  });
}

Fault Executor::Call(int routine, graph::RunContext& context) const {
  const size_t first = std::ranges::lower_bound(routines_, std::pair(routine, size_t{0}))->second;
  return Walk(first,
              [&](size_t step) { return steps_[step].op->Run(steps_[step].operands, context); })
      .fault;
}

std::span<const std::byte> Executor::FirstOperand(size_t step) const {
  return {static_cast<const std::byte*>(steps_[step].operands[0]),
          plan_->graph.nodes[step].operands[0].bytes()};
}

}  // namespace twite::runtime
