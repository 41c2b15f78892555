// Operators that run one subgraph, or one of several.
//
// A choice that is known when compiling leaves only its branch. Otherwise all branches are compiled
// if they give the same shapes, and the plan is specialised to the choice if they do not.
#include <functional>

#include "graph/control.h"
#include "graph/movement.h"
#include "kernels/portable/control.h"
#include "ops/control/calls.h"
#include "ops/lowering.h"
#include "ops/registry.h"
#include "tflite/options.h"

namespace twite::ops {
namespace {

using enum graph::Control::Kind;

// Adds a chain of ifs, in which `is_taken` gives the condition for each branch but the last.
bool TryAllBranches(const Context& context, const std::vector<int32_t>& branches,
                    const std::vector<Value>& arguments,
                    const std::function<Value(int32_t)>& is_taken) {
  graph::Builder& builder = context.builder();
  std::vector<Value> carriers;
  for (int32_t branch = 0; branch < std::ssize(branches); ++branch) {
    const bool last = branch + 1 == std::ssize(branches);
    if (!last) graph::AddControl(builder, kIf, is_taken(branch));
    SetResults(context, context.lowering().Inline(branches[branch], arguments));
    for (int i = 0; i < context.output_count(); ++i) {
      const Value result = context.Tensor(context.op().outputs[i]);
      if (branch == 0) carriers.push_back(graph::AddCarrier(builder, result));
      if (result.shape != carriers[i].shape || result.element != carriers[i].element) return false;
      graph::CopyInto(builder, result, carriers[i]);
    }
    if (!last) graph::AddControl(builder, kElse);
  }
  for (size_t i = 1; i < branches.size(); ++i) graph::AddControl(builder, kEndIf);
  SetResults(context, carriers);
  return true;
}

void LowerIf(const Context& context) {
  const auto options = CallOptions<tflite::IfOptions>(context);
  const std::vector<int32_t> branches = {options.then_subgraph_index, options.else_subgraph_index};
  const Value condition = context.Input(0);
  RequireScalar(condition, "condition", kBool);
  const std::vector<Value> arguments = Arguments(context, 1);
  if (!context.builder().Fold(condition) && context.lowering().Attempt([&] {
        return TryAllBranches(context, branches, arguments, [&](int32_t) { return condition; });
      })) {
    return;
  }
  const bool holds = context.Known(condition)[0] != std::byte{0};
  SetResults(context, context.lowering().Inline(branches[holds ? 0 : 1], arguments));
}

// An index out of range means the last branch.
void LowerCase(const Context& context) {
  const std::vector<int32_t> branches =
      CallOptions<tflite::StablehloCaseOptions>(context).branch_subgraph_indices;
  Require(!branches.empty(), "it has no branches");
  const Value index = context.Input(0);
  RequireScalar(index, "index", kInt32);
  const std::vector<Value> arguments = Arguments(context, 1);
  const auto is_taken = [&](int32_t branch) {
    Value taken = context.builder().Temporary({kBool, {}});
    context.Call(portable::IsIndex{branch}, index, taken);
    return taken;
  };
  if (!context.builder().Fold(index) && context.lowering().Attempt([&] {
        return TryAllBranches(context, branches, arguments, is_taken);
      })) {
    return;
  }
  const int32_t chosen = context.KnownIntegers(0)[0];
  const bool in_range = chosen >= 0 && chosen < std::ssize(branches);
  SetResults(context,
             context.lowering().Inline(in_range ? branches[chosen] : branches.back(), arguments));
}

void LowerComposite(const Context& context) {
  const int subgraph =
      CallOptions<tflite::StableHLOCompositeOptions>(context).decomposition_subgraph_index;
  SetResults(context, context.lowering().Inline(subgraph, Arguments(context)));
}

}  // namespace

Definitions BranchOperators() {
  static constexpr Definition kDefinitions[] = {
      {Builtin::IF, LowerIf, TypeSet::Any()},
      {Builtin::STABLEHLO_CASE, LowerCase, TypeSet::Any()},
      {Builtin::STABLEHLO_COMPOSITE, LowerComposite, TypeSet::Any()},
  };
  return kDefinitions;
}

}  // namespace twite::ops
