#include "cli/output/plan.h"

namespace twite::cli {

void AddPlanRows(Table& table, const PlanInfo& plan) {
  table.Add({"Work", Format("{} multiply-accumulates, in {}", HumanCount(plan.multiply_accumulates),
                            Counted(plan.steps.size(), "step"))});
  table.Add({"Memory",
             Format("weights {}, arena {}, inputs and outputs {}", HumanBytes(plan.weight_bytes),
                    HumanBytes(plan.arena_bytes), HumanBytes(plan.io_bytes))});
}

void AddPlanMembers(Json& object, const PlanInfo& plan) {
  object.Set("multiply_accumulates", plan.multiply_accumulates);
  object.Set("weight_bytes", plan.weight_bytes);
  object.Set("arena_bytes", plan.arena_bytes);
  object.Set("io_bytes", plan.io_bytes);
}

Json ToJson(const StepInfo& step) {
  return Json::Object({{"origin", step.origin},
                       {"kernel", step.kernel},
                       {"tuned", step.tuned},
                       {"multiply_accumulates", step.multiply_accumulates}});
}

}  // namespace twite::cli
