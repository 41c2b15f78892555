// Lowering an entry point: its inputs and outputs, and what to try when the plain way fails.
#include "base/error.h"
#include "ops/control/rows.h"
#include "ops/lowering.h"
#include "ops/support.h"

namespace twite::ops {
namespace {

using graph::Value;

std::vector<Value> AddInputs(Lowering& lowering) {
  const LoweringRequest& request = lowering.request();
  const tflite::Subgraph& entry = lowering.model().subgraphs[request.subgraph];
  lowering.builder().set_origin({request.subgraph});
  std::vector<Value> inputs;
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    TensorType type = UnpackedType(entry.tensors[entry.inputs[i]]);
    type.shape = request.input_shapes[i];
    inputs.push_back(lowering.builder().Input(type));
  }
  return inputs;
}

// The subgraph's outputs, then the kept tensors.
std::vector<int> Results(const Lowering& lowering) {
  const LoweringRequest& request = lowering.request();
  std::vector<int> tensors = lowering.model().subgraphs[request.subgraph].outputs;
  tensors.insert(tensors.end(), request.kept.begin(), request.kept.end());
  return tensors;
}

void AddOutputs(Lowering& lowering, Lowering::Frame& frame) {
  graph::Builder& builder = lowering.builder();
  for (const int index : Results(lowering)) {
    Value extent = lowering.ExtentOf(frame.values[index]);
    if (extent.present() && builder.Fold(extent)) extent = {};
    const Value value = extent.present() ? frame.values[index]
                                         : lowering.Resolve(frame.subgraph, index, frame.values);
    const tflite::Tensor& tensor = lowering.model().subgraphs[frame.subgraph].tensors[index];
    builder.Output(ToFileType(builder, value, tensor), extent);
  }
}

graph::Graph Finish(Lowering& lowering, const Lowering::Frame& frame, TensorShapes* shapes) {
  if (shapes != nullptr) {
    shapes->assign(frame.values.size(), std::nullopt);
    for (size_t i = 0; i < frame.values.size(); ++i) {
      if (frame.values[i].present()) (*shapes)[i] = frame.values[i].shape;
    }
  }
  return std::move(lowering.builder()).Finish();
}

graph::Graph LowerWhole(Lowering& lowering, TensorShapes* shapes) {
  Lowering::Frame frame = {lowering.request().subgraph};
  try {
    lowering.Inline(frame, AddInputs(lowering));
    AddOutputs(lowering, frame);
  } catch (const Lowering::Unfinished&) {
    return Finish(lowering, frame, shapes);
  }
  return Finish(lowering, frame, shapes);
}

// `failure` is why the model does not take the batch as a whole.
graph::Graph LowerByRows(Lowering& lowering, int32_t rows, const Error& failure,
                         TensorShapes* shapes) {
  Lowering::Frame frame = {lowering.request().subgraph};
  std::string obstacle;
  try {
    obstacle = LowerRows(lowering, frame, AddInputs(lowering), rows, Results(lowering));
  } catch (const Error&) {
    throw failure;  // One row fails too, so the batch is not the cause.
  }
  if (!obstacle.empty()) {
    Fail(failure.code(), "{}; nor can the batch be run one row at a time, as {}", failure.what(),
         obstacle);
  }
  return Finish(lowering, frame, shapes);
}

}  // namespace

graph::Graph Lower(const tflite::Model& model, const LoweringRequest& request,
                   std::span<const KernelRegistration> kernels, TensorShapes* shapes) {
  RequireSupported(model, request.subgraph, kernels);
  const tflite::Subgraph& entry = model.subgraphs[request.subgraph];
  const int32_t rows = BatchSize(entry, request.input_shapes);
  for (bool guessing = true;; guessing = false) {
    Lowering lowering(model, request, kernels, guessing);
    if (HasFixedBatch(entry, request.input_shapes)) lowering.set_batch(rows);
    try {
      return LowerWhole(lowering, shapes);
    } catch (const Error& error) {
      if (lowering.guessed()) continue;  // A wrong guess may be to blame.
      if (rows <= 1 || !request.assumed.empty()) throw;
      Lowering by_rows(model, request, kernels, false);
      return LowerByRows(by_rows, rows, error, shapes);
    }
  }
}

}  // namespace twite::ops
