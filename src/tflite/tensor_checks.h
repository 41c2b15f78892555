// The checks of a tensor that are the same whether it comes from a file or from a host's
// TfLiteTensor. Each fails with kInvalidModel, and leaves naming the tensor to its caller.
#pragma once

#include "tflite/model.h"

namespace twite::tflite {

// Checks the quantisation against `shape`, and gives it a zero point for each scale.
Quantization FitQuantization(Quantization given, const Shape& shape);

void CheckBlockSize(int32_t block_size);

// Checks that a constant's data fills its shape or its sparse layout, and drops any padding.
void FitData(Tensor& tensor);

}  // namespace twite::tflite
