#include "cli/output/plan.h"

#include "cli/output/placement.h"

namespace twite::cli {

void AddPlanRows(Table& table, const PlanInfo& plan) {
  table.Add({"Work", Format("{} multiply-accumulates, in {}", HumanCount(plan.multiply_accumulates),
                            Counted(plan.steps.size(), "step"))});
  table.Add({"Memory",
             Format("weights {}, arena {}, inputs and outputs {}", HumanBytes(plan.weight_bytes),
                    HumanBytes(plan.arena_bytes), HumanBytes(plan.io_bytes))});
  if (plan.backend.empty()) return;
  table.Add({"Device", Format("{} takes {}", plan.backend, SummarizePlacements(plan))});
  table.Add({"On it", Format("weights {}, arena {}", HumanBytes(plan.device_weight_bytes),
                             HumanBytes(plan.device_arena_bytes))});
}

void AddPlanMembers(Json& object, const PlanInfo& plan) {
  object.Set("multiply_accumulates", plan.multiply_accumulates);
  object.Set("weight_bytes", plan.weight_bytes);
  object.Set("arena_bytes", plan.arena_bytes);
  object.Set("io_bytes", plan.io_bytes);
  if (plan.backend.empty()) return;
  object.Set("backend", plan.backend);
  object.Set("device_weight_bytes", plan.device_weight_bytes);
  object.Set("device_arena_bytes", plan.device_arena_bytes);
  object.Set("placements", Json::Array(plan.placements, [](const PlacementInfo& placed) {
               const bool taken = placed.piece >= 0;
               return Json::Object({{"origin", placed.origin},
                                    {"kernel", placed.kernel},
                                    {"multiply_accumulates", placed.multiply_accumulates},
                                    {"piece", taken ? Json(placed.piece) : Json()},
                                    {"reason", taken ? Json() : Json(placed.reason)}});
             }));
}

Json ToJson(const StepInfo& step) {
  return Json::Object({{"origin", step.origin},
                       {"kernel", step.kernel},
                       {"tuned", step.tuned},
                       {"multiply_accumulates", step.multiply_accumulates}});
}

}  // namespace twite::cli
