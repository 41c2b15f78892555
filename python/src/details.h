// A model's structure, in the dictionaries that LiteRT's Python API gives.
#pragma once

#include "convert.h"
#include "twite/twite.h"

namespace twite::python {

nb::dict TensorDetails(const TensorInfo& tensor);

// The inputs, outputs and number of tensors.
nb::dict SubgraphDetails(const SubgraphInfo& subgraph);

nb::list OperatorDetails(const SubgraphInfo& subgraph);

// By key: the subgraph, and the tensor index of each input and output by name.
nb::dict SignatureDetails(const Model& model);

// The kernel of each step, and the multiply-accumulates of the model as written.
nb::dict PlanDetails(const PlanInfo& plan);

}  // namespace twite::python
