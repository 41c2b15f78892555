// Changes to a model that leave its FlatBuffer sound, so that they get past the verifier and reach
// the operators' definitions and the kernels.
#pragma once

#include <span>

#include "base/bytes.h"
#include "fuzz/dice.h"
#include "tflite/model.h"

namespace twite::fuzz {

// Both give no bytes if a model cannot be read or written.
SharedBytes MutateModel(std::span<const std::byte> file, Dice& dice);
// The second model's operators follow the first's, and read its output.
SharedBytes SpliceModels(std::span<const std::byte> first, std::span<const std::byte> second);

// Changes one built-in or custom option.
void MutateOptions(tflite::Operator& op, Dice& dice);

// Changes one tensor's shape, type, quantisation or data, or one size or type wherever it occurs.
void MutateTensors(tflite::Subgraph& subgraph, Dice& dice);

// Gives the tensor new data, which are mostly small numbers if they may be indices or sizes.
void FillTensor(DataType element, std::span<std::byte> bytes, Dice& dice);

}  // namespace twite::fuzz
