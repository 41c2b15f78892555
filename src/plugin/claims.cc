#include "plugin/claims.h"

#include <algorithm>
#include <set>

#include "abi/arrays.h"
#include "base/error.h"
#include "ops/lowering.h"
#include "package/package.h"
#include "plugin/import.h"

namespace twite::plugin {
namespace {

std::span<const int> ExecutionPlan(TfLiteContext& context) {
  TfLiteIntArray* plan = nullptr;
  if (context.GetExecutionPlan(&context, &plan) != kTfLiteOk) {
    Fail(StatusCode::kInternal, "the host does not show its execution plan");
  }
  return abi::Values(plan);
}

// For each node, whether its shapes follow from a free dimension. Until the host allocates, it may
// have only the converter's placeholder for that, which need not suit the node.
std::vector<bool> RestOnPlaceholders(const Piece& piece) {
  std::set<int> unsure;
  for (const int input : piece.subgraph().inputs) {
    if (std::ranges::count(piece.subgraph().tensors[input].shape_signature, -1) > 0)
      unsure.insert(input);
  }
  std::vector<bool> nodes;
  for (const tflite::Operator& op : piece.subgraph().operators) {
    nodes.push_back(
        std::ranges::any_of(op.inputs, [&](int input) { return unsure.contains(input); }));
    if (nodes.back()) unsure.insert(op.outputs.begin(), op.outputs.end());
  }
  return nodes;
}

bool DropDeclined(Claims& claims) {
  return std::erase_if(claims.taken, [&](int node) { return claims.declined.contains(node); }) > 0;
}

// Declines the nodes whose operands or options are at fault, and tells whether there were any.
bool DeclineFaults(TfLiteContext& context, bool in_loop, Claims& claims) {
  const Piece piece = Import(context, claims.taken);
  const std::vector<bool> unsure = RestOnPlaceholders(piece);
  for (size_t i = 0; in_loop && i < unsure.size(); ++i) {
    if (unsure[i]) claims.declined[claims.taken[i]] = "it is in a loop, and its shapes may change";
  }
  if (DropDeclined(claims)) return true;

  if (package::FindPayload(piece.model)) return false;  // Nothing else could run it.
  ops::LoweringRequest request = {.guards = !in_loop};
  for (const int input : piece.subgraph().inputs)
    request.input_shapes.push_back(piece.subgraph().tensors[input].shape);
  const Status lowered = Catch([&] { ops::Lower(piece.model, request); });
  if (lowered.ok()) return false;

  std::map<std::string, std::string> problems;
  const Status searched = Catch([&] {
    for (const Obstacle& fault : ops::FindFaults(piece.model, request)) {
      for (const std::string& place : fault.nodes) problems[place] = fault.problem;
    }
  });
  for (int i = 0; i < std::ssize(claims.taken); ++i) {
    if (unsure[i] && lowered.code() == StatusCode::kInvalidModel) continue;
    if (!searched.ok() || problems.empty()) {
      claims.declined[claims.taken[i]] = lowered.message();
    } else if (const auto found = problems.find(tflite::DescribeNode(piece.model, 0, i));
               found != problems.end()) {
      claims.declined[claims.taken[i]] = found->second;
    }
  }
  return DropDeclined(claims);
}

}  // namespace

bool LoopFinder::IsInLoop(TfLiteContext& context) {
  const std::scoped_lock lock(mutex_);
  position_ = ahead_.empty() ? 0 : position_ + 1;
  const bool in_loop = ahead_.contains(position_);
  for (const int node : ExecutionPlan(context)) {
    for (const int subgraph : LoopSubgraphs(context, node)) ahead_.insert(subgraph);
  }
  ahead_.erase(ahead_.begin(), ahead_.upper_bound(position_));
  return in_loop;
}

Claims Claim(TfLiteContext& context, bool in_loop) {
  Claims claims;
  for (const int node : ExecutionPlan(context)) {
    const Status imported = Catch([&] { Import(context, {&node, 1}); });
    if (imported.ok()) {
      claims.taken.push_back(node);
    } else {
      claims.declined[node] = imported.message();
    }
  }
  // One fault can hide the shapes after it, and so other faults.
  while (!claims.taken.empty() && DeclineFaults(context, in_loop, claims)) continue;
  return claims;
}

}  // namespace twite::plugin
