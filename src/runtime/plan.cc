#include "runtime/plan.h"

#include <cstring>
#include <string_view>
#include <unordered_map>

#include "graph/control.h"
#include "passes/lifetimes.h"
#include "passes/passes.h"

namespace twite::runtime {
namespace {

// Of the size and a sample, so that a constant is read in full only to confirm a match.
size_t Fingerprint(const SharedBytes& data) {
  const std::string_view bytes(reinterpret_cast<const char*>(data.data()), data.size());
  return data.size() ^ std::hash<std::string_view>()(bytes.substr(data.size() / 2, 256));
}

bool IsWorthSharing(const graph::Buffer& buffer) {
  return buffer.storage == graph::Storage::kConstant && buffer.data.size() >= 1024;
}

}  // namespace

Plan Compile(const tflite::Model& model, const PlanKey& key, simd::Isa isa,
             std::span<const KernelRegistration> kernels) {
  Plan plan = {key};
  plan.graph = ops::Lower(model, key.request, kernels, &plan.shapes);
  for (const graph::Node& node : plan.graph.nodes) {
    plan.multiply_accumulates += node.op->multiply_accumulates();
  }
  passes::Optimize(plan.graph);
  cpu::Tune(plan.graph, {isa, key.threads});
  plan.arena = memory::PlanArena(passes::Lifetimes(plan.graph), kAlignment);
  plan.jump_targets = graph::JumpTargets(plan.graph);
  for (size_t step = 0; step < plan.graph.nodes.size(); ++step) {
    const graph::Guard* guard = graph::AsGuard(plan.graph.nodes[step]);
    if (guard != nullptr) plan.guards.push_back({step, guard->expected()});
  }
  ShareConstants(plan, plan);
  return plan;
}

void ShareConstants(Plan& plan, const Plan& other) {
  std::unordered_map<size_t, const SharedBytes*> known;
  for (const graph::Buffer& buffer : other.graph.buffers) {
    if (IsWorthSharing(buffer)) known.emplace(Fingerprint(buffer.data), &buffer.data);
  }
  for (graph::Buffer& buffer : plan.graph.buffers) {
    if (!IsWorthSharing(buffer)) continue;
    const auto match = known.find(Fingerprint(buffer.data));
    if (match == known.end()) continue;
    const SharedBytes& twin = *match->second;
    // Constants that point into the file are shared already, and may be less aligned.
    if (reinterpret_cast<uintptr_t>(twin.data()) % kAlignment == 0 &&
        twin.data() != buffer.data.data() && twin.size() == buffer.data.size() &&
        std::memcmp(twin.data(), buffer.data.data(), twin.size()) == 0) {
      buffer.data = twin;
    }
  }
}

}  // namespace twite::runtime
