#include "backends/delegate/split.h"

#include <algorithm>
#include <optional>

#include "backends/partition.h"

namespace twite::delegate {
namespace {

// A delegate may have rewired the nodes that it claims, so theirs are read from the C structs.
struct Wires {
  std::vector<int> reads;
  std::vector<int> writes;
};

std::vector<int> Present(std::span<const int> indices, const tflite::Subgraph& file) {
  std::vector<int> present;
  for (const int index : indices) {
    if (index >= 0 && index < std::ssize(file.tensors)) present.push_back(index);
  }
  return present;
}

Wires WiresOf(const Node& node, bool claimed, const tflite::Subgraph& file) {
  return {Present(claimed ? abi::Values(node.abi().inputs) : node.op().inputs, file),
          Present(node.op().outputs, file)};
}

// Tensors give the order, and so do variables and side effects, which keep the file's.
std::vector<backends::PartitionNode> Dependencies(const tflite::Subgraph& file,
                                                  const std::vector<Wires>& wires,
                                                  const std::vector<bool>& effects) {
  struct Use {
    std::optional<size_t> writer;
    std::vector<size_t> readers;  // Since the writer.
  };
  std::vector<Use> uses(file.tensors.size());
  Use world;
  std::vector<backends::PartitionNode> graph(wires.size());
  for (size_t step = 0; step < wires.size(); ++step) {
    const auto touch = [&](Use& use, bool writes) {
      std::vector<size_t>& after = graph[step].after;
      if (use.writer) after.push_back(*use.writer);
      if (!writes) return use.readers.push_back(step);
      after.insert(after.end(), use.readers.begin(), use.readers.end());
      use = {step};
    };
    for (const int index : wires[step].reads) touch(uses[index], file.tensors[index].is_variable);
    for (const int index : wires[step].writes) touch(uses[index], true);
    if (effects[step]) touch(world, true);
    std::erase(graph[step].after, step);
  }
  return graph;
}

void SortUnique(std::vector<int>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
}

}  // namespace

std::vector<Piece> Split(const tflite::Subgraph& file, const std::deque<Node>& nodes,
                         const std::vector<int>& plan, const std::vector<bool>& claimed) {
  std::vector<Wires> wires;
  std::vector<bool> effects;
  for (const int node : plan) {
    wires.push_back(WiresOf(nodes[node], claimed[node], file));
    effects.push_back(nodes[node].abi().might_have_side_effect);
  }
  std::vector<backends::PartitionNode> graph = Dependencies(file, wires, effects);
  for (size_t step = 0; step < plan.size(); ++step) graph[step].claimed = claimed[plan[step]];
  const std::vector<backends::NodeGroup> groups = backends::Partition(graph);

  std::vector<Piece> pieces(groups.size());
  std::vector<Piece*> writer(file.tensors.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const size_t step : groups[i].nodes) {
      pieces[i].nodes.push_back(plan[step]);
      for (const int index : wires[step].reads) {
        if (writer[index] == &pieces[i]) continue;
        pieces[i].inputs.push_back(index);
        if (writer[index] != nullptr) writer[index]->outputs.push_back(index);
      }
      for (const int index : wires[step].writes) writer[index] = &pieces[i];
    }
  }
  for (const int index : file.outputs) {
    if (writer[index] != nullptr) writer[index]->outputs.push_back(index);
  }
  for (Piece& piece : pieces) {
    SortUnique(piece.inputs);
    SortUnique(piece.outputs);
  }
  return pieces;
}

}  // namespace twite::delegate
