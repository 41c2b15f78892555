#include "stored.h"

#include "arrays.h"
#include "base/error.h"
#include "runtime/compiled_model.h"
#include "runtime/survey.h"
#include "tflite/sparsity.h"

namespace twite::python {
namespace {

const tflite::Tensor& Stored(const Model& model, int subgraph, int tensor) {
  return CompiledOf(model)->file().subgraphs.at(subgraph).tensors.at(tensor);
}

nb::object Integers(const std::vector<int32_t>& values) {
  return CopyToVector(DataType::kInt32, values);
}

nb::dict SparsityDetails(const tflite::Sparsity& sparsity) {
  nb::list dimensions;
  for (const tflite::Sparsity::Dimension& dimension : sparsity.dimensions) {
    nb::dict details;
    details["format"] = dimension.compressed ? 1 : 0;
    if (dimension.compressed) {
      details["array_segments"] = Integers(dimension.segments);
      details["array_indices"] = Integers(dimension.indices);
    } else {
      details["dense_size"] = dimension.dense_size;
    }
    dimensions.append(details);
  }
  nb::dict details;
  details["traversal_order"] = Integers(sparsity.traversal_order);
  if (!sparsity.block_map.empty()) details["block_map"] = Integers(sparsity.block_map);
  details["dim_metadata"] = dimensions;
  return details;
}

}  // namespace

bool HasLoop(const Model& model) { return runtime::HasLoop(CompiledOf(model)->file()); }

bool HasVariables(const Model& model) { return runtime::HasVariables(CompiledOf(model)->file()); }

std::vector<bool> ComputedTensors(const Model& model, int subgraph) {
  return runtime::ComputedTensors(CompiledOf(model)->file().subgraphs.at(subgraph));
}

std::vector<int> ComputedValues(const Model& model, int subgraph) {
  return runtime::ComputedValues(CompiledOf(model)->file().subgraphs.at(subgraph));
}

void AddStorageDetails(const Model& model, int subgraph, int tensor, nb::dict& details) {
  const tflite::Tensor& stored = Stored(model, subgraph, tensor);
  if (stored.sparsity) details["sparsity_parameters"] = SparsityDetails(*stored.sparsity);
  if (!stored.blockwise) return;
  const nb::object parameters = details["quantization_parameters"];
  parameters["block_size"] = stored.blockwise->block_size;
  for (const auto& [key, index] : {std::pair("scales", stored.blockwise->scales),
                                   std::pair("zero_points", stored.blockwise->zero_points)}) {
    const Result<TensorView> values = model.Constant(subgraph, index);
    if (values.ok()) parameters[key] = CopyToArray(*values).attr("ravel")();
  }
}

nb::object SparseValues(const Model& model, int subgraph, int tensor) {
  const tflite::Tensor& stored = Stored(model, subgraph, tensor);
  if (!stored.sparsity) return {};
  Check(Catch([&] { CompiledOf(model)->Source(); }));
  const auto count = static_cast<int32_t>(tflite::CheckSparsity(*stored.sparsity, stored.shape));
  const TensorType vector = {stored.element, {count}};
  return CopyToArray(vector, stored.data.span().first(vector.bytes()));
}

}  // namespace twite::python
