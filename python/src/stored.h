// What the file says of a model, beyond what the C++ API reports.
#pragma once

#include <vector>

#include "convert.h"
#include "twite/model.h"

namespace twite::python {

bool HasLoop(const Model& model);
// Variable tensors or resources.
bool HasVariables(const Model& model);

// As in runtime/survey.h.
std::vector<bool> ComputedTensors(const Model& model, int subgraph);
std::vector<int> ComputedValues(const Model& model, int subgraph);

// Adds a tensor's sparsity and blockwise quantisation to the dictionary from TensorDetails.
void AddStorageDetails(const Model& model, int subgraph, int tensor, nb::dict& details);

// The values that a sparse constant stores, as a vector. Null for any other tensor.
nb::object SparseValues(const Model& model, int subgraph, int tensor);

}  // namespace twite::python
