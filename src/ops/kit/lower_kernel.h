// Lowering a node to a kernel that the user wrote with the kit.
#pragma once

#include "ops/context.h"

namespace twite::ops {

// False if the kernel declines the node, and Twite's own definition can take it.
bool LowerKitKernel(const Context& context, const KernelRegistration& registration);

}  // namespace twite::ops
