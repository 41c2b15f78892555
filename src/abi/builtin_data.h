// A built-in operator's options, to and from the struct that TfLiteNode::builtin_data points to.
// Both directions walk the two declarations side by side, so no field is listed here.
#pragma once

#include <any>

#include "abi/arrays.h"
#include "tflite/model.h"

namespace twite::abi {

// Null for an operator without options. Text and long lists point into `op.options`. Throws Error
// if a list is too long for its array.
Malloced<void> ExportBuiltinData(const tflite::Operator& op);

// A struct of tflite/options.h, or nothing if `data` is null or the operator has no options. An old
// host's struct is shorter, so a late field is read only if `version` implies it. `rank` is that of
// the first input, which is the length of the lists that StableHLO's structs keep without a count.
// Throws Error for a value that the file format lacks.
std::any ImportBuiltinData(tflite::Builtin code, int version, const void* data, int rank);

}  // namespace twite::abi
