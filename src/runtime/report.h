// A plan and its failures, in the user's terms.
#pragma once

#include "runtime/executor.h"
#include "twite/instance.h"

namespace twite::runtime {

PlanInfo DescribePlan(const tflite::Model& model, const Plan& plan);

// `runs` has the seconds that each step took, for at least one run.
void SetMedianTimes(PlanInfo& info, const std::vector<std::vector<double>>& runs);

// Throws the error for a run that stopped early.
[[noreturn]] void FailRun(const tflite::Model& model, const Executor& executor,
                          Executor::Stop stop);

}  // namespace twite::runtime
