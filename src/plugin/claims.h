// Which of a host's nodes the plugin takes.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "tensorflow/lite/c/common.h"

namespace twite::plugin {

struct Claims {
  std::vector<int> taken;               // In order of execution.
  std::map<int, std::string> declined;  // Each with the reason.
};

// Tells which of a host's subgraphs belong to loops. The host offers its subgraphs in order,
// without their numbers, so this counts from the first that has a loop. A wrong answer costs only
// speed.
class LoopFinder {
 public:
  // Once for each Prepare.
  bool IsInLoop(TfLiteContext& context);

 private:
  std::mutex mutex_;
  int position_ = 0;
  std::set<int> ahead_;
};

// A node is taken only if it lowers at the shapes that the host has now, unless those may be
// placeholders, so that the host runs what Twite cannot. Works only during the delegate's Prepare.
//
// In a loop, nodes whose shapes may change are left too: each turn could need a new plan, which
// takes far longer than the host's kernels.
Claims Claim(TfLiteContext& context, bool in_loop);

}  // namespace twite::plugin
