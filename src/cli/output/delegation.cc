#include "cli/output/delegation.h"

#include <set>

#include "cli/console.h"
#include "runtime/session.h"
#include "tflite/calls.h"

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

// A subgraph that only a delegate's nodes call is a part of those nodes, and is not counted.
Delegation DescribeDelegation(Instance& instance, const std::string& library) {
  const tflite::Model& file = SessionOf(instance).model()->file();
  std::multimap<int, DelegatedNodes> partitions;
  for (const DelegatedNodes& taken : instance.host().Partitions()) {
    partitions.emplace(taken.subgraph, taken);
  }
  Delegation delegation = {library};
  std::vector<int> reached = {SessionOf(instance).subgraph()};
  std::set<int> seen = {reached[0]};
  for (size_t next = 0; next < reached.size(); ++next) {
    const std::vector<tflite::Operator>& operators = file.subgraphs[reached[next]].operators;
    std::vector<bool> taken(operators.size());
    for (auto [entry, end] = partitions.equal_range(reached[next]); entry != end; ++entry) {
      Delegation::Piece& piece = delegation.pieces.emplace_back(Delegation::Piece{entry->second});
      for (const int node : piece.taken.nodes) {
        ++piece.operators[std::string(operators[node].name())];
        taken[node] = true;
      }
    }
    for (size_t node = 0; node < operators.size(); ++node) {
      if (taken[node]) continue;
      ++delegation.left[std::string(operators[node].name())];
      for (const int callee : tflite::CalledSubgraphs(operators[node])) {
        if (seen.insert(callee).second) reached.push_back(callee);
      }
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
    const int first = nodes.nodes.front();
    const int last = nodes.nodes.back();
    const std::string place =
        (first == last ? Format("node {}", first) : Format("from node {} to {}", first, last)) +
        (nodes.subgraph == 0 ? "" : Format(" of subgraph {}", nodes.subgraph));
    PrintParagraph(Format("Piece {}, {}: {}", i, place, List(operators)), 2, 2);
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
