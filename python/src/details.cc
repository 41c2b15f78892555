#include "details.h"

#include <nanobind/stl/vector.h>

#include "arrays.h"

namespace twite::python {
namespace {

nb::list TypesOf(const SubgraphInfo& subgraph, const std::vector<int>& tensors) {
  nb::list types;
  for (const int tensor : tensors) {
    if (tensor >= 0) types.append(NumpyType(subgraph.tensors[tensor].element));
  }
  return types;
}

nb::dict IndexByName(const std::vector<Signature::Port>& ports) {
  nb::dict indices;
  for (const Signature::Port& port : ports) indices[ToStr(port.name)] = port.tensor;
  return indices;
}

nb::list PlacementDetails(const PlanInfo& plan) {
  nb::list placements;
  for (const PlacementInfo& placement : plan.placements) {
    nb::dict details;
    details["origin"] = ToStr(placement.origin);
    details["kernel"] = ToStr(placement.kernel);
    details["multiply_accumulates"] = placement.multiply_accumulates;
    details["piece"] = placement.piece;
    details["reason"] = ToStr(placement.reason);
    placements.append(details);
  }
  return placements;
}

}  // namespace

nb::dict TensorDetails(const TensorInfo& tensor) {
  const Quantization& quantization = tensor.quantization;
  nb::dict parameters;
  parameters["scales"] = CopyToVector(DataType::kFloat32, quantization.scales);
  parameters["zero_points"] = CopyToVector(DataType::kInt32, quantization.zero_points);
  parameters["quantized_dimension"] = quantization.axis;
  parameters["block_size"] = 0;

  nb::dict details;
  details["name"] = ToStr(tensor.name);
  details["index"] = tensor.index;
  details["shape"] = CopyToVector(DataType::kInt32, tensor.shape);
  details["shape_signature"] = CopyToVector(DataType::kInt32, tensor.shape_signature);
  details["dtype"] = NumpyType(tensor.element);
  details["quantization"] = quantization.scales.size() == 1
                                ? nb::make_tuple(tensor.scale(), tensor.zero_point())
                                : nb::make_tuple(0.0, 0);
  details["quantization_parameters"] = parameters;
  details["sparsity_parameters"] = nb::dict();
  return details;
}

nb::dict SubgraphDetails(const SubgraphInfo& subgraph) {
  nb::dict details;
  details["inputs"] = subgraph.inputs;
  details["outputs"] = subgraph.outputs;
  details["tensor_count"] = subgraph.tensors.size();
  return details;
}

nb::list OperatorDetails(const SubgraphInfo& subgraph) {
  nb::list operators;
  for (const OperatorInfo& op : subgraph.operators) {
    nb::dict details;
    details["index"] = operators.size();
    details["op_name"] = ToStr(op.name);
    details["inputs"] = CopyToVector(DataType::kInt32, op.inputs);
    details["outputs"] = CopyToVector(DataType::kInt32, op.outputs);
    details["operand_types"] = TypesOf(subgraph, op.inputs);
    details["result_types"] = TypesOf(subgraph, op.outputs);
    operators.append(details);
  }
  return operators;
}

nb::dict SignatureDetails(const Model& model) {
  nb::dict signatures;
  for (const Signature& signature : model.signatures()) {
    nb::dict details;
    details["subgraph"] = signature.subgraph;
    details["inputs"] = IndexByName(signature.inputs);
    details["outputs"] = IndexByName(signature.outputs);
    signatures[ToStr(signature.key)] = details;
  }
  return signatures;
}

nb::dict PlanDetails(const PlanInfo& plan) {
  nb::list steps;
  for (const StepInfo& step : plan.steps) {
    nb::dict details;
    details["origin"] = ToStr(step.origin);
    details["kernel"] = ToStr(step.kernel);
    details["multiply_accumulates"] = step.multiply_accumulates;
    details["integer"] = step.integer;
    details["tuned"] = step.tuned;
    steps.append(details);
  }
  nb::dict details;
  details["steps"] = steps;
  details["multiply_accumulates"] = plan.multiply_accumulates;
  details["arena_bytes"] = plan.arena_bytes;
  details["weight_bytes"] = plan.weight_bytes;
  details["precompiled"] = plan.precompiled;
  details["compiled"] = plan.compiled;
  details["backend"] = ToStr(plan.backend);
  details["placements"] = PlacementDetails(plan);
  return details;
}

}  // namespace twite::python
