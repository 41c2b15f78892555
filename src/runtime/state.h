// What an instance remembers from one run to the next.
#pragma once

#include <map>
#include <string>

#include "base/bytes.h"
#include "graph/graph.h"

namespace twite::runtime {

// State lives outside the arena, so that it outlasts a change of plan.
class StateStore {
 public:
  // The memory of a kState buffer. It starts afresh if it is new, or if its size has changed.
  std::byte* Attach(const graph::Buffer& buffer);

 private:
  std::map<std::string, AlignedBytes> entries_;
};

}  // namespace twite::runtime
