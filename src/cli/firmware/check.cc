#include "cli/firmware/check.h"

#include "codegen/layers.h"

namespace twite::cli {

std::vector<Obstacle> CheckFirmware(Session& session, const SessionOptions& session_options,
                                    const FirmwareFlags& flags, PlanInfo& plan) {
  try {
    const codegen::Firmware firmware = CompileFirmware(session, session_options, flags);
    plan = {.multiply_accumulates = firmware.multiply_accumulates,
            .weight_bytes = codegen::PrintLayers(firmware, false).constants.bytes()};
    for (const auto* ports : {&firmware.inputs, &firmware.outputs}) {
      for (const codegen::Port& port : *ports) {
        if (!firmware.reuse_input) plan.io_bytes += port.value.bytes();
      }
    }
    plan.arena_bytes = firmware.ram_bytes() - plan.io_bytes;
    for (size_t i = 1; i <= firmware.layer_count(); ++i) {
      const graph::Op& op = *firmware.graph.nodes[i].op;
      plan.steps.push_back({.origin = firmware.origins[i],
                            .kernel = op.name(),
                            .multiply_accumulates = op.multiply_accumulates(),
                            .tuned = op.tuned() || firmware.kernels[i].type.empty()});
    }
    return {};
  } catch (const codegen::Obstructed& error) {
    return error.obstacles();
  }
}

}  // namespace twite::cli
