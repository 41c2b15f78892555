#include "cli/output/delegation.h"

#include "base/error.h"
#include "cli/console.h"

namespace twite::cli {
namespace {

constexpr size_t kMaxListed = 10;

size_t Total(const Delegation::Counts& counts) {
  size_t total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

std::string List(const Delegation::Counts& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(Format("{} {}", count, name));
  return Join(parts);
}

Json CountsToJson(const Delegation::Counts& counts) {
  Json json = Json::Object({});
  for (const auto& [name, count] : counts) json.Set(name, count);
  return json;
}

}  // namespace

Delegation DescribeDelegation(const Model& model, Instance& instance, const std::string& library) {
  Delegation delegation = {library};
  std::vector<SubgraphInfo> graphs;
  for (int i = 0; i < model.subgraph_count(); ++i) {
    graphs.push_back(ValueOrThrow(model.subgraph(i)));
    for (const OperatorInfo& node : graphs.back().operators) ++delegation.left[node.name];
  }
  for (const DelegatedNodes& taken : instance.host().Partitions()) {
    Delegation::Piece& piece = delegation.pieces.emplace_back(Delegation::Piece{taken});
    for (const int node : taken.nodes) {
      const std::string& name = graphs[taken.subgraph].operators[node].name;
      ++piece.operators[name];
      if (--delegation.left[name] == 0) delegation.left.erase(name);
    }
  }
  return delegation;
}

void PrintDelegation(const Delegation& delegation) {
  size_t taken = 0;
  for (const Delegation::Piece& piece : delegation.pieces) taken += piece.taken.nodes.size();
  Print("{} takes {} of {}, in {}.", delegation.library, taken,
        Counted(taken + Total(delegation.left), "node"),
        Counted(delegation.pieces.size(), "piece"));
  for (size_t i = 0; i < std::min(delegation.pieces.size(), kMaxListed); ++i) {
    const auto& [nodes, operators] = delegation.pieces[i];
    PrintParagraph(
        Format("Piece {}, from node {} to {}{}: {}", i, nodes.nodes.front(), nodes.nodes.back(),
               nodes.subgraph == 0 ? "" : Format(" of subgraph {}", nodes.subgraph),
               List(operators)),
        2, 2);
  }
  if (delegation.pieces.size() > kMaxListed) {
    Print("  and {} more; --json lists them all", delegation.pieces.size() - kMaxListed);
  }
  if (!delegation.left.empty()) PrintParagraph("Left to Twite: " + List(delegation.left), 2, 2);
  Print("");
}

Json ToJson(const Delegation& delegation) {
  const auto piece = [](const Delegation::Piece& one) {
    return Json::Object({{"kernel", one.taken.kernel},
                         {"subgraph", one.taken.subgraph},
                         {"nodes", one.taken.nodes},
                         {"inputs", one.taken.inputs},
                         {"outputs", one.taken.outputs},
                         {"operators", CountsToJson(one.operators)}});
  };
  return Json::Object({{"library", delegation.library},
                       {"pieces", Json::Array(delegation.pieces, piece)},
                       {"left", CountsToJson(delegation.left)}});
}

}  // namespace twite::cli
