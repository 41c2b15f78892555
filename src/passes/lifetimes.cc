#include "passes/lifetimes.h"

namespace twite::passes {

std::vector<memory::BufferLifetime> Lifetimes(const graph::Graph& graph) {
  std::vector<memory::BufferLifetime> lifetimes(graph.buffers.size());
  for (size_t step = 0; step < graph.nodes.size(); ++step) {
    for (const graph::Operand& operand : graph.nodes[step].operands) {
      if (!operand.present()) continue;
      const graph::Buffer& buffer = graph.buffer(operand);
      if (buffer.storage != graph::Storage::kTemporary) continue;
      memory::BufferLifetime& lifetime = lifetimes[operand.buffer];
      if (lifetime.bytes == 0) lifetime = {buffer.bytes, step};
      lifetime.last_step = step;
    }
  }
  return lifetimes;
}

}  // namespace twite::passes
