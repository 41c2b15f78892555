// The processors that firmware is compiled for.
#pragma once

#include <span>
#include <string_view>

namespace twite::codegen {

// The instructions that tuned kernels may use.
enum class Extension { kNone, kDsp, kHelium };

struct Target {
  std::string_view name;
  Extension extension;
};

std::span<const Target> Targets();

// Fails with kInvalidArgument, listing the names.
const Target& FindTarget(std::string_view name);

}  // namespace twite::codegen
