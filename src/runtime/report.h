// A plan and its failures, in the user's terms.
#pragma once

#include "runtime/executor.h"
#include "twite/instance.h"

namespace twite::runtime {

PlanInfo DescribePlan(const tflite::Model& model, const Plan& plan);

// Throws the kRunFailed error for a run that stopped early.
[[noreturn]] void FailRun(const tflite::Model& model, const Plan& plan, Executor::Stop stop);

}  // namespace twite::runtime
