#include "tflite/calls.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "tflite/options.h"

namespace twite::tflite {
namespace {

template <typename Options>
const Options* As(const Operator& op) {
  return std::any_cast<Options>(&op.options);
}

class CallChecker {
 public:
  explicit CallChecker(const Model& model) : model_(model), summaries_(model.subgraphs.size()) {}

  // `depth` counts the subgraphs from where the walk began to this one.
  void Visit(int subgraph, int depth) {
    Summary& summary = summaries_[subgraph];
    if (summary.height > 0) return;
    summary = {.open = true, .height = 1};
    const std::vector<Operator>& operators = model_.subgraphs[subgraph].operators;
    for (int node = 0; node < std::ssize(operators); ++node) {
      ++summary.operators;
      for (const int32_t index : CalledSubgraphs(operators[node])) {
        const Summary& callee = VisitCallee(subgraph, node, index, depth);
        summary.height = std::max(summary.height, callee.height + 1);
        summary.operators += callee.operators;
      }
    }
    if (std::cmp_greater(summary.operators, model_.limits.operators)) {
      Unsupported(
          "subgraph {} has {} operators, counting those it calls; the limit operators is {}",
          subgraph, summary.operators, model_.limits.operators);
    }
    summary.open = false;
  }

 private:
  struct Summary {
    bool open = false;
    int height = 0;  // Of the longest chain that starts here; 0 until visited.
    int64_t operators = 0;
  };

  const Summary& VisitCallee(int caller, int node, int32_t index, int depth) {
    if (index < 0 || index >= std::ssize(summaries_)) {
      Invalid("{}: calls subgraph {}, but the model has {}", DescribeNode(model_, caller, node),
              index, summaries_.size());
    }
    const Summary& callee = summaries_[index];
    if (callee.open) {
      Invalid("{}: calls subgraph {}, which leads back here; recursion is not allowed",
              DescribeNode(model_, caller, node), index);
    }
    if (std::cmp_greater(depth + std::max(callee.height, 1), model_.limits.nesting)) {
      Unsupported("{}: subgraphs are nested too deeply; the limit nesting is {}",
                  DescribeNode(model_, caller, node), model_.limits.nesting);
    }
    Visit(index, depth + 1);
    return callee;
  }

  const Model& model_;
  std::vector<Summary> summaries_;
};

}  // namespace

std::vector<int32_t> CalledSubgraphs(const Operator& op) {
  if (const auto* o = As<IfOptions>(op)) return {o->then_subgraph_index, o->else_subgraph_index};
  if (const auto* o = As<WhileOptions>(op)) return {o->cond_subgraph_index, o->body_subgraph_index};
  if (const auto* o = As<CallOnceOptions>(op)) return {o->init_subgraph_index};
  if (const auto* o = As<StableHLOCompositeOptions>(op)) return {o->decomposition_subgraph_index};
  if (const auto* o = As<StablehloCaseOptions>(op)) return o->branch_subgraph_indices;
  if (const auto* o = As<StablehloReduceWindowOptions>(op)) return {o->body_subgraph_index};
  if (const auto* o = As<StablehloScatterOptions>(op))
    return {o->update_computation_subgraph_index};
  return {};
}

void CheckCalls(const Model& model) {
  CallChecker checker(model);
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    checker.Visit(subgraph, 1);
  }
}

}  // namespace twite::tflite
