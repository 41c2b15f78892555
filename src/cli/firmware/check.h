// `twite check --target`: what stands between a model and firmware.
#pragma once

#include <vector>

#include "cli/firmware/options.h"

namespace twite::cli {

// Gives the obstacles, or else fills in `plan`. The host must have kernels for all of the model.
std::vector<Obstacle> CheckFirmware(Session& session, const SessionOptions& session_options,
                                    const FirmwareFlags& flags, PlanInfo& plan);

}  // namespace twite::cli
