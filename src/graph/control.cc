#include "graph/control.h"

#include <cstring>

namespace twite::graph {

using enum Control::Kind;

portable::Fault Control::Run(void* const* operands, RunContext& /*context*/) const {
  switch (kind_) {
    case kIf:
    case kBreakUnless:
      if (*static_cast<const uint8_t*>(operands[0]) != 0) return {};
      return {portable::Fault::kJump};
    case kEndIf:
    case kLoop:
      return {};
    default:
      return {portable::Fault::kJump};
  }
}

std::string Control::name() const {
  static constexpr const char* kNames[] = {"If",          "Else",    "EndIf",   "Loop",
                                           "BreakUnless", "EndLoop", "Routine", "EndRoutine"};
  return kNames[static_cast<int>(kind_)];
}

const Control* AsControl(const Node& node) { return dynamic_cast<const Control*>(node.op.get()); }

void AddControl(Builder& builder, Control::Kind kind, const Value& condition) {
  std::vector<Operand> operands;
  if (condition.present()) operands.push_back(Reading(condition));
  builder.Add(std::make_shared<Control>(kind, 0), std::move(operands));
}

int BeginRoutine(Builder& builder) {
  const auto routine = static_cast<int>(builder.mark().nodes);
  builder.Add(std::make_shared<Control>(kRoutine, routine), {});
  return routine;
}

Value AddCarrier(Builder& builder, const TensorType& type) {
  return builder.graph().AddBuffer(type, {.overwritten = true});
}

std::vector<size_t> JumpTargets(const Graph& graph) {
  std::vector<size_t> targets(graph.nodes.size());
  std::vector<size_t> open;
  // Makes the innermost open marker jump past `step`.
  const auto close = [&](size_t step) {
    const size_t marker = open.back();
    open.pop_back();
    targets[marker] = step + 1;
  };
  for (size_t step = 0; step < graph.nodes.size(); ++step) {
    const Control* control = AsControl(graph.nodes[step]);
    if (control == nullptr) continue;
    switch (control->kind()) {
      case kElse:
        close(step);
        open.push_back(step);
        break;
      case kEndIf:
        close(step);
        break;
      case kEndLoop:
        close(step);
        targets[step] = open.back() + 1;
        open.pop_back();
        break;
      case kEndRoutine:
        close(step);
        targets[step] = graph.nodes.size();
        break;
      default:
        open.push_back(step);
    }
  }
  return targets;
}

portable::Fault Guard::Run(void* const* operands, RunContext& /*context*/) const {
  if (!expected_.empty() && std::memcmp(operands[0], expected_.data(), expected_.size()) == 0) {
    return {};
  }
  return {portable::Fault::kGuardMissed};
}

const Guard* AsGuard(const Node& node) { return dynamic_cast<const Guard*>(node.op.get()); }

}  // namespace twite::graph
