#include "codegen/targets.h"

#include <string>

#include "base/error.h"
#include "base/text.h"

namespace twite::codegen {

std::span<const Target> Targets() {
  static constexpr Target kTargets[] = {
      {"cortex-m0", Extension::kNone},    {"cortex-m4", Extension::kDsp},
      {"cortex-m7", Extension::kDsp},     {"cortex-m33", Extension::kDsp},
      {"cortex-m55", Extension::kHelium}, {"riscv32", Extension::kNone},
      {"portable", Extension::kNone},
  };
  return kTargets;
}

const Target& FindTarget(std::string_view name) {
  for (const Target& target : Targets()) {
    if (target.name == name) return target;
  }
  const std::string names = JoinAs(Targets(), &Target::name);
  if (name.empty()) Fail(StatusCode::kInvalidArgument, "give a --target: one of {}", names);
  Fail(StatusCode::kInvalidArgument, "there is no target '{}'; the targets are {}", name, names);
}

}  // namespace twite::codegen
