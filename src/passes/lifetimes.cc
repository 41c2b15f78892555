#include "passes/lifetimes.h"

#include <algorithm>

#include "graph/control.h"

namespace twite::passes {
namespace {

using Kind = graph::Control::Kind;

class Tracker {
 public:
  explicit Tracker(const graph::Graph& graph) : graph_(graph), lifetimes_(graph.buffers.size()) {}

  // Keeps the operands of `node` alive at `step`.
  void Touch(const graph::Node& node, size_t step) {
    for (const graph::Operand& operand : node.operands) {
      if (!operand.present()) continue;
      const graph::Buffer& buffer = graph_.buffer(operand);
      if (buffer.storage != graph::Storage::kTemporary) continue;
      memory::BufferLifetime& lifetime = lifetimes_[operand.buffer];
      if (lifetime.bytes == 0) lifetime = {buffer.bytes, step};
      lifetime.last_step = step;
    }
  }

  // What a loop takes from before it is needed again the next time round.
  void CloseLoop(size_t begin, size_t end) {
    for (size_t step = begin; step < end; ++step) {
      for (const graph::Operand& operand : graph_.nodes[step].operands) {
        if (!operand.present()) continue;
        memory::BufferLifetime& lifetime = lifetimes_[operand.buffer];
        if (lifetime.bytes > 0 && lifetime.first_step < begin) lifetime.last_step = end;
      }
    }
  }

  std::vector<memory::BufferLifetime> Finish() && { return std::move(lifetimes_); }

 private:
  const graph::Graph& graph_;
  std::vector<memory::BufferLifetime> lifetimes_;
};

}  // namespace

std::vector<memory::BufferLifetime> Lifetimes(const graph::Graph& graph) {
  struct Region {
    size_t begin;
    size_t caller;
  };
  Tracker tracker(graph);
  std::vector<Region> open;
  size_t caller = 0;  // Of a routine that would begin next.
  for (size_t step = 0; step < graph.nodes.size(); ++step) {
    tracker.Touch(graph.nodes[step], step);
    const graph::Control* control = graph::AsControl(graph.nodes[step]);
    if (control == nullptr) {
      caller = step;
    } else if (control->kind() == Kind::kLoop || control->kind() == Kind::kRoutine) {
      open.push_back({step, caller});
    } else if (control->kind() == Kind::kEndLoop || control->kind() == Kind::kEndRoutine) {
      tracker.CloseLoop(open.back().begin, step);
      caller = open.back().caller;
      open.pop_back();
      if (control->kind() == Kind::kEndRoutine) tracker.Touch(graph.nodes[caller], step);
    }
  }
  return std::move(tracker).Finish();
}

}  // namespace twite::passes
