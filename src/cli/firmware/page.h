// `twite inspect --html`: one page that shows a model as firmware.
#pragma once

#include <string>

#include "cli/firmware/options.h"

namespace twite::cli {

// Instructions come from the simulator. If that cannot run, the page says why and leaves them out.
void WriteFirmwarePage(const std::string& model_path, const SessionOptions& session_options,
                       FirmwareFlags flags, const std::string& page_path);

}  // namespace twite::cli
