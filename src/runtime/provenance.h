// Where a plan's packed weights came from.
#pragma once

#include <memory>
#include <vector>

namespace twite::runtime {

struct Provenance {
  int precompiled = 0;
  int compiled = 0;
  // The context's entries that the plan was made from, which last as long as it does.
  std::vector<std::shared_ptr<const void>> entries;
};

}  // namespace twite::runtime
