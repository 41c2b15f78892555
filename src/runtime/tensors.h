// Reading any tensor of the subgraph that a session runs, by its index in the file.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/session.h"

namespace twite::runtime {

// The index of the one tensor with this name.
int FindTensor(Session& session, std::string_view name);

// Tensors that can be read anyway are left out.
void KeepTensors(Session& session, const std::vector<int>& tensors);

TensorView ReadTensor(Session& session, int tensor);

TensorInfo DescribeTensor(Session& session, int tensor);

}  // namespace twite::runtime
