// The flags that every firmware command shares, and the step from a session to firmware.
#pragma once

#include <string>
#include <vector>

#include "cli/session.h"
#include "codegen/folder.h"

namespace twite::cli {

struct FirmwareFlags {
  std::string target;
  bool reuse_input = false;
  std::string max_ram;
  std::vector<std::string> regions;

  bool operator==(const FirmwareFlags&) const = default;
};

void AddFirmwareFlags(Flags& flags, FirmwareFlags& options);

// With nothing yet of the model.
codegen::FirmwareOptions ParseFirmwareFlags(const FirmwareFlags& options);

// For the shapes that the session's inputs have now.
codegen::Firmware CompileFirmware(Session& session, const SessionOptions& session_options,
                                  const FirmwareFlags& options);

// Runs the session's instance once, from the state that it has. A bounded output is cut to its
// extent.
codegen::Tensors RunOnHost(Session& session, const codegen::Firmware& firmware,
                           const codegen::Tensors& inputs);

// What a new instance gives for the self-test's inputs.
codegen::Tensors SelfTestOutputs(const Session& session, const SessionOptions& options,
                                 const codegen::Firmware& firmware);

}  // namespace twite::cli
