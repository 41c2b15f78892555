// Which of a host's nodes the plugin takes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tensorflow/lite/c/common.h"

namespace twite::plugin {

struct Claims {
  std::vector<int> taken;               // In order of execution.
  std::map<int, std::string> declined;  // Each with the reason.
};

// A node is taken only if it lowers at the shapes that the host has now, unless those may be
// placeholders, so that the host runs what Twite cannot. Works only during the delegate's Prepare.
Claims Claim(TfLiteContext& context);

}  // namespace twite::plugin
