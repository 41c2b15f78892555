#include "async/stages.h"

#include <algorithm>

#include "base/error.h"

namespace twite::async {

std::shared_ptr<Stages> Stages::For(const runtime::Plan& plan, int limit) {
  const graph::Graph& graph = plan.graph;
  if (graph.nodes.size() != 1) return nullptr;
  const auto* piece = dynamic_cast<const backends::PieceOp*>(graph.nodes[0].op.get());
  if (piece == nullptr) return nullptr;

  std::vector<graph::Value> terminals = graph.inputs;
  terminals.insert(terminals.end(), graph.outputs.begin(), graph.outputs.end());
  auto stages = std::make_shared<Stages>();
  for (const graph::Operand& edge : std::span(graph.nodes[0].operands).first(piece->edge_count())) {
    const auto terminal = std::ranges::find(terminals, edge.buffer, &graph::Value::buffer);
    if (terminal == terminals.end()) return nullptr;
    stages->sources_.push_back(terminal - terminals.begin());
  }
  stages->executable_ = piece->executable();
  stages->idle_.resize(limit);
  return stages;
}

std::unique_ptr<backends::Runner> Stages::Stage(std::span<void* const> memory) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<backends::Runner> runner = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  // What fails here will fail again in the ordinary run, which reports it.
  const Result<bool> staged = Catch([&] {
    if (!runner) runner = executable_->MakeRunner();
    std::vector<void*> edges;
    edges.reserve(sources_.size());
    for (const size_t source : sources_) edges.push_back(memory[source]);
    return runner->Stage(edges);
  });
  if (staged.ok() && *staged) return runner;
  GiveBack(std::move(runner));
  return nullptr;
}

void Stages::GiveBack(std::unique_ptr<backends::Runner> runner) {
  if (runner) runner->Abandon();
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(runner));
}

}  // namespace twite::async
