// What a file's subgraphs hold, whether or not a run reaches it.
#pragma once

#include <algorithm>
#include <vector>

#include "tflite/model.h"

namespace twite::runtime {

// Variable tensors or resources.
inline bool HasVariables(const tflite::Model& model) {
  return std::ranges::any_of(model.subgraphs, [](const tflite::Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.tensors, [](const tflite::Tensor& tensor) {
      return tensor.is_variable || tensor.element == DataType::kResource;
    });
  });
}

inline bool HasLoop(const tflite::Model& model) {
  return std::ranges::any_of(model.subgraphs, [](const tflite::Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.operators, [](const tflite::Operator& op) {
      return op.code == tflite::Builtin::WHILE || op.code == tflite::Builtin::STABLEHLO_WHILE;
    });
  });
}

// By tensor index: whether an operator writes it.
inline std::vector<bool> ComputedTensors(const tflite::Subgraph& subgraph) {
  std::vector<bool> computed(subgraph.tensors.size());
  for (const tflite::Operator& op : subgraph.operators) {
    for (const int output : op.outputs) {
      if (output >= 0) computed[output] = true;
    }
  }
  return computed;
}

// The indices of those, less the handles, which have no value to read.
inline std::vector<int> ComputedValues(const tflite::Subgraph& subgraph) {
  const std::vector<bool> computed = ComputedTensors(subgraph);
  std::vector<int> values;
  for (const tflite::Tensor& tensor : subgraph.tensors) {
    const bool handle =
        tensor.element == DataType::kResource || tensor.element == DataType::kVariant;
    if (computed[tensor.index] && !handle) values.push_back(tensor.index);
  }
  return values;
}

}  // namespace twite::runtime
