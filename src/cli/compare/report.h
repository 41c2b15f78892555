// A comparison as text or JSON. The reference is called A, and the candidate B.
#pragma once

#include "cli/compare/comparison.h"
#include "cli/json.h"

namespace twite::cli {

// The conclusions come last, where a terminal leaves them in view.
void PrintText(const Comparison& comparison);

Json ToJson(const Comparison& comparison);

}  // namespace twite::cli
