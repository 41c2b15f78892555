// The layer that lets an application written for TFLite Micro use a compiled model.
#pragma once

#include <span>
#include <string>

#include "codegen/assets.h"
#include "codegen/firmware.h"

namespace twite::codegen {

// Adds NAME_tflm.cpp, and headers at TFLite Micro's include paths. `model_file` is what the
// application passes to GetModel.
void AddTflmApi(const Firmware& firmware, const std::string& name,
                std::span<const std::byte> model_file, Files& files);

}  // namespace twite::codegen
