// Lowering an entry point: its inputs and outputs, and what to try when the plain way fails.
#include <algorithm>
#include <map>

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

// Goes through the entry subgraph, and past each operator that fails.
class FaultFinder {
 public:
  explicit FaultFinder(Lowering& lowering)
      : lowering_(lowering),
        frame_{lowering.request().subgraph},
        entry_(lowering.model().subgraphs[frame_.subgraph]),
        unknown_(entry_.tensors.size()),
        hints_hold_(std::ranges::equal(entry_.inputs, lowering.request().input_shapes, {},
                                       [&](int input) { return entry_.tensors[input].shape; })) {}

  std::vector<Obstacle> Find() && {
    lowering_.Enter(frame_, AddInputs(lowering_));
    try {
      for (int node = 0; node < std::ssize(entry_.operators); ++node) Visit(node);
    } catch (const Lowering::Unfinished&) {
      return std::move(obstacles_);  // Later shapes depend on the input data.
    }
    return std::move(obstacles_);
  }

 private:
  void Visit(int node) {
    const tflite::Operator& op = entry_.operators[node];
    if (std::ranges::none_of(op.inputs, [&](int input) { return input >= 0 && unknown_[input]; })) {
      try {
        return lowering_.LowerOperator(frame_, node);
      } catch (const Error& error) {
        if (error.code() == StatusCode::kOutOfMemory) throw;
        Record(node, error);
      }
    }
    for (const int output : op.outputs) {
      const tflite::Tensor& tensor = entry_.tensors[output];
      unknown_[output] = !hints_hold_ || (tensor.shape.empty() && !tensor.has_rank);
      frame_.values[output] = lowering_.builder().Input(CoreType(tensor));
    }
  }

  void Record(int node, const Error& error) {
    std::string place = tflite::DescribeNode(lowering_.model(), frame_.subgraph, node);
    std::string problem = error.what();
    if (problem.starts_with(place + ": ")) problem.erase(0, place.size() + 2);
    const auto [position, is_new] = positions_.emplace(problem, obstacles_.size());
    if (is_new) obstacles_.push_back(ObstacleOf({error.code(), problem}));
    obstacles_[position->second].nodes.push_back(std::move(place));
  }

  Lowering& lowering_;
  Lowering::Frame frame_;
  const tflite::Subgraph& entry_;
  std::vector<bool> unknown_;  // Tensors whose shapes are lost, so that their readers are skipped.
  bool hints_hold_;
  std::vector<Obstacle> obstacles_;
  std::map<std::string, size_t> positions_;
};

}  // namespace

std::vector<Obstacle> FindFaults(const tflite::Model& model, const LoweringRequest& request,
                                 std::span<const KernelRegistration> kernels) {
  std::vector<Obstacle> missing = FindObstacles(model, request.subgraph, kernels, request.claims);
  if (!missing.empty() || request.claims != nullptr) return missing;
  Lowering lowering(model, request, kernels, /*guessing=*/false);
  return FaultFinder(lowering).Find();
}

graph::Graph Lower(const tflite::Model& model, const LoweringRequest& request,
                   std::span<const KernelRegistration> kernels, TensorShapes* shapes) {
  RequireSupported(model, request.subgraph, kernels, request.claims);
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
