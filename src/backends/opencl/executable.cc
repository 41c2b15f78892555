#include "backends/opencl/executable.h"

#include "backends/opencl/fork.h"
#include "backends/opencl/runner.h"
#include "backends/opencl/translate.h"
#include "base/error.h"
#include "passes/lifetimes.h"

namespace twite::opencl {

Executable::Executable(Resources resources, backends::Piece piece) : resources_(resources) {
  const DeviceFacts& facts = resources_.device.facts();
  graph::Graph& graph = piece.graph;
  std::vector<Launch> launches = Translate(graph, facts.traits);

  const memory::ArenaLayout arena = memory::PlanArena(passes::Lifetimes(graph), facts.cache_line);
  arena_bytes_ = arena.bytes;
  if (arena_bytes_ > std::min<uint64_t>(facts.allocation_bytes, UINT32_MAX)) {
    Fail(StatusCode::kOutOfMemory,
         "the model needs {} MiB of working memory, which is more than one buffer can hold; use a "
         "smaller batch",
         arena_bytes_ >> 20);
  }

  std::vector<Argument> homes(graph.buffers.size());
  for (size_t id = 0; id < homes.size(); ++id) homes[id].offset = arena.offsets[id];
  for (const backends::Piece::Edge& edge : piece.edges) {
    homes[edge.buffer] = {.edge = static_cast<int>(edges_.size())};
    edges_.push_back({graph.buffers[edge.buffer].bytes, edge.read, edge.written});
  }

  for (Launch& launch : launches) {
    Step& step = steps_.emplace_back(Step{resources_.programs.Get(launch.source),
                                          {},
                                          std::move(launch.scalars),
                                          launch.items,
                                          launch.group_size});
    for (const graph::Operand& operand : launch.buffers) {
      Argument& home = homes[operand.buffer];
      if (graph.IsConstant(operand) && home.constant == nullptr) {
        home = {Upload(piece.cache, graph.buffer(operand).data.span())};
      }
      step.buffers.push_back(home);
      step.buffers.back().offset += operand.offset;
    }
  }
}

cl_mem Executable::Upload(const CacheAccess& cache, std::span<const std::byte> bytes) {
  const Device& device = resources_.device;
  const std::string domain = Format("opencl {}", reinterpret_cast<intptr_t>(device.context()));
  const auto [constant, is_new] =
      constants_.insert(cache.GetOrMake(domain, bytes, [&] { return device.Upload(bytes); }));
  if (is_new) weight_bytes_ += bytes.size();
  return static_cast<cl_mem>(const_cast<void*>(constant->get()));
}

std::unique_ptr<backends::Runner> Executable::MakeRunner() const {
  RequireNotForked();
  return std::make_unique<Runner>(*this);
}

}  // namespace twite::opencl
