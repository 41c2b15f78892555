#include "runtime/plan.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_map>

#include "base/addresses.h"
#include "base/text.h"
#include "graph/control.h"
#include "passes/lifetimes.h"
#include "passes/passes.h"

namespace twite::runtime {
namespace {

// Different constants with one fingerprint that are searched, which keeps sharing linear in time.
constexpr size_t kMaxAlike = 16;

// Of the size and a sample, so that a constant is read in full only to confirm a match.
size_t Fingerprint(const SharedBytes& data) {
  const std::string_view bytes = AsText(data.span());
  return data.size() ^ std::hash<std::string_view>()(bytes.substr(data.size() / 2, 256));
}

bool IsWorthSharing(const graph::Buffer& buffer) {
  return buffer.storage == graph::Storage::kConstant && buffer.data.size() >= 1024;
}

}  // namespace

Plan Compile(const tflite::Model& model, const PlanKey& key, simd::Isa isa,
             std::span<const KernelRegistration> kernels, const CacheAccess& cache) {
  Plan plan = {key};
  plan.graph = ops::Lower(model, key.request, kernels, &plan.shapes);
  for (const graph::Node& node : plan.graph.nodes) {
    plan.multiply_accumulates += node.op->multiply_accumulates();
  }
  passes::Optimize(plan.graph);
  if (key.backend) plan.placements = backends::Offload(plan.graph, *key.backend, cache);
  cpu::Tune(plan.graph, {isa, key.threads});
  for (graph::Buffer& buffer : plan.graph.buffers) buffer.data.Settle();
  const bool shared =
      key.threads > 1 && std::ranges::any_of(plan.graph.nodes, [](const graph::Node& node) {
        return node.op->parallel();
      });
  plan.arena = (shared ? memory::PlanArenaForThreads : memory::PlanArena)(
      passes::Lifetimes(plan.graph), kAlignment);
  plan.jump_targets = graph::JumpTargets(plan.graph);
  for (size_t step = 0; step < plan.graph.nodes.size(); ++step) {
    const graph::Guard* guard = graph::AsGuard(plan.graph.nodes[step]);
    if (guard != nullptr) plan.guards.push_back({step, guard->expected()});
  }
  ShareConstants(plan, plan);
  return plan;
}

void ShareConstants(Plan& plan, const Plan& other) {
  std::unordered_map<size_t, std::vector<SharedBytes>> known;
  const auto find = [](const std::vector<SharedBytes>& alike, const SharedBytes& data) {
    return std::ranges::find_if(alike, [&](const SharedBytes& twin) {
      return twin.size() == data.size() &&
             (twin.data() == data.data() ||
              std::memcmp(twin.data(), data.data(), data.size()) == 0);
    });
  };
  for (const graph::Buffer& buffer : other.graph.buffers) {
    // Constants that point into the file are shared already, and may be less aligned.
    if (!IsWorthSharing(buffer) || !IsAligned(buffer.data.data(), kAlignment)) {
      continue;
    }
    std::vector<SharedBytes>& alike = known[Fingerprint(buffer.data)];
    if (alike.size() < kMaxAlike && find(alike, buffer.data) == alike.end()) {
      alike.push_back(buffer.data);
    }
  }
  for (graph::Buffer& buffer : plan.graph.buffers) {
    if (!IsWorthSharing(buffer)) continue;
    const std::vector<SharedBytes>& alike = known[Fingerprint(buffer.data)];
    if (const auto twin = find(alike, buffer.data); twin != alike.end()) buffer.data = *twin;
  }
}

}  // namespace twite::runtime
