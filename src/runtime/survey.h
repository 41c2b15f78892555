// What any of a file's subgraphs holds, whether or not a run reaches it.
#pragma once

#include <algorithm>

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

}  // namespace twite::runtime
