// A compiled plan's figures, as every command shows them.
#pragma once

#include "cli/console.h"
#include "cli/json.h"
#include "twite/instance.h"

namespace twite::cli {

// Work and memory. The table has two columns.
void AddPlanRows(Table& table, const PlanInfo& plan);
void AddPlanMembers(Json& object, const PlanInfo& plan);

Json ToJson(const StepInfo& step);

}  // namespace twite::cli
