// A model's constant strings, as handles.
#pragma once

#include "base/string_pool.h"
#include "tflite/model.h"

namespace twite::ops {

// The handles depend on the model alone, so every plan and instance agrees on them.
StringPool ConstantStrings(const tflite::Model& model);

// The handles of a constant string tensor, which are added to `pool` if they are new.
SharedBytes StringHandles(const tflite::Tensor& tensor, StringPool& pool);

}  // namespace twite::ops
