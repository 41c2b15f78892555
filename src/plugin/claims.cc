#include "plugin/claims.h"

#include <algorithm>
#include <set>

#include "abi/arrays.h"
#include "base/error.h"
#include "ops/lowering.h"
#include "plugin/import.h"

namespace twite::plugin {
namespace {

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

// Declines the nodes whose operands or options are at fault, and tells whether there were any.
bool DeclineFaults(TfLiteContext& context, Claims& claims) {
  const Piece piece = Import(context, claims.taken);
  ops::LoweringRequest request = {.guards = true};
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
  const std::vector<bool> unsure = RestOnPlaceholders(piece);
  for (int i = 0; i < std::ssize(claims.taken); ++i) {
    if (unsure[i] && lowered.code() == StatusCode::kInvalidModel) continue;
    if (!searched.ok() || problems.empty()) {
      claims.declined[claims.taken[i]] = lowered.message();
    } else if (const auto found = problems.find(tflite::DescribeNode(piece.model, 0, i));
               found != problems.end()) {
      claims.declined[claims.taken[i]] = found->second;
    }
  }
  return std::erase_if(claims.taken, [&](int node) { return claims.declined.contains(node); }) > 0;
}

}  // namespace

Claims Claim(TfLiteContext& context) {
  TfLiteIntArray* plan = nullptr;
  if (context.GetExecutionPlan(&context, &plan) != kTfLiteOk) {
    Fail(StatusCode::kInternal, "the host does not show its execution plan");
  }
  Claims claims;
  for (const int node : abi::Values(plan)) {
    const Status imported = Catch([&] { Import(context, {&node, 1}); });
    if (imported.ok()) {
      claims.taken.push_back(node);
    } else {
      claims.declined[node] = imported.message();
    }
  }
  // One fault can hide the shapes after it, and so other faults.
  while (!claims.taken.empty() && DeclineFaults(context, claims)) continue;
  return claims;
}

}  // namespace twite::plugin
