// The resident through which an operator reaches its instance's strings.
#pragma once

#include "base/string_pool.h"
#include "graph/resident.h"

namespace twite::graph {

struct StringUser final : Resident {
  StringPool* pool = nullptr;  // Set by the instance.
  const char* reason = "";

  bool remembers() const override { return false; }
  void Reset() override {}
  std::span<std::byte> memory() override { return {}; }
  bool intact() const override { return true; }
  const char* failure() const override { return reason; }
};

}  // namespace twite::graph
