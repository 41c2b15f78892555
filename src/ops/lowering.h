// From the file graph to the core graph.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/string_pool.h"
#include "graph/builder.h"
#include "ops/resources.h"
#include "tflite/model.h"

namespace twite::ops {

class Claims;
class Context;

// What one core graph is specialised to.
struct LoweringRequest {
  int subgraph = 0;
  std::vector<Shape> input_shapes;
  // Tensors of the subgraph that become outputs too, after its own.
  std::vector<int> kept;
  // Whether a shape may depend on the input data. The graph then has a graph::Guard for each value
  // that a shape depends on, and the first guards expect `assumed`. If more values are needed, the
  // graph ends at a guard that expects nothing, and has no outputs.
  bool guards = false;
  std::vector<std::string> assumed;
  // Set if hosted code runs some nodes. The graph is then good only while that keeps its version.
  Claims* claims = nullptr;
  uint64_t claims_version = 0;

  bool operator==(const LoweringRequest&) const = default;
};

// For each tensor of a subgraph, the shape that it was given, if any.
using TensorShapes = std::vector<std::optional<Shape>>;

// The graph's inputs and outputs have the file's types. Throws Error, naming the node at fault.
// Its constants may refer to `model` until they are read: see graph/lazy_bytes.h.
graph::Graph Lower(const tflite::Model& model, const LoweringRequest& request,
                   std::span<const KernelRegistration> kernels = {},
                   TensorShapes* shapes = nullptr);

// Why Lower fails: an obstacle for each operator of the entry subgraph whose operands or options
// are at fault. Later operators take the file's word for the shapes that such a one would have
// given.
std::vector<Obstacle> FindFaults(const tflite::Model& model, const LoweringRequest& request,
                                 std::span<const KernelRegistration> kernels = {});

// The tensor's type, with a sub-byte one as int8.
TensorType UnpackedType(const tflite::Tensor& tensor);

// The type in which the core graph holds a tensor: int8 for quantised uint8 and for sub-byte types.
TensorType CoreType(const tflite::Tensor& tensor);

// `value` as the core value of `tensor`: in its core element type, and with its quantisation.
graph::Value Conform(graph::Builder& builder, graph::Value value, const tflite::Tensor& tensor);

// The core value of `tensor`, with a quantised uint8 one as uint8 again.
graph::Value ToFileType(graph::Builder& builder, const graph::Value& value,
                        const tflite::Tensor& tensor);

// The name under which a variable tensor is listed as state: its own, unless another has it too.
std::string VariableName(const tflite::Model& model, int subgraph, const tflite::Tensor& tensor);

// What a variable of this shape starts as: the zero point for int8, and zero for other types.
SharedBytes InitialState(const tflite::Tensor& tensor, const Shape& shape);

// The state of one attempt to lower. Subgraphs are inlined, so it makes one flat graph.
class Lowering {
 public:
  // Thrown by Specialize once it has ended the graph with a guard that expects nothing.
  struct Unfinished {};

  // One call of a subgraph.
  struct Frame {
    int subgraph = 0;
    std::vector<graph::Value> values;  // One for each tensor.
  };

  // `guessing` lets Specialize act on guesses.
  Lowering(const tflite::Model& model, const LoweringRequest& request,
           std::span<const KernelRegistration> kernels, bool guessing);

  const tflite::Model& model() const { return model_; }
  const LoweringRequest& request() const { return request_; }
  std::span<const KernelRegistration> kernels() const { return kernels_; }
  graph::Builder& builder() { return builder_; }
  Resources& resources() { return resources_; }

  // Appends a subgraph's operators, and returns its outputs.
  std::vector<graph::Value> Inline(int subgraph, const std::vector<graph::Value>& inputs);
  // The same, leaving every tensor in `frame`, where bounded ones stay bounded.
  void Inline(Frame& frame, const std::vector<graph::Value>& inputs);

  // The two halves of Inline, for a caller that goes on after an operator has failed.
  void Enter(Frame& frame, const std::vector<graph::Value>& inputs);
  void LowerOperator(Frame& frame, int node);
  // Has `lower` lower `op`, which stands for that node and perhaps others.
  void LowerAs(Frame& frame, int node, const tflite::Operator& op,
               const std::function<void(const Context&)>& lower);

  // A tensor's value. Constants and variables get theirs on first use, and a bounded one is
  // specialised to its extent.
  const graph::Value& Resolve(int subgraph, int tensor, std::vector<graph::Value>& values);

  // Notes that the first axis of a tensor's value is only a bound: see Context::SetBoundedOutput.
  void Bound(graph::Value& slot, const graph::Value& extent);
  // Absent unless the tensor is bounded.
  graph::Value ExtentOf(const graph::Value& slot) const;

  // A constant that equals `value`, behind a guard if `value` depends on the input data. If the
  // request assumes nothing for it, a `guess` saves a round of compiling.
  graph::Value Specialize(const graph::Value& value, std::string_view guess = {});
  bool guessed() const { return guessed_; }

  // Calls `lower`, within which nothing may be specialised. If something would be, or it returns
  // false, all that it did is undone and the result is false.
  bool Attempt(const std::function<bool()>& lower);

  // N if the inputs are a batch of N for a model that was made for a batch of 1; else 0. An
  // operator that would mix the rows then fails, so that they are run one at a time.
  int32_t batch() const { return batch_; }
  void set_batch(int32_t batch) { batch_ = batch; }

  // The operators lowered so far, those undone included. Its limit bounds the time to compile.
  int64_t work() const { return work_; }

 private:
  graph::Value Materialize(int subgraph, const tflite::Tensor& tensor);

  const tflite::Model& model_;
  const LoweringRequest& request_;
  std::span<const KernelRegistration> kernels_;
  graph::Builder builder_;
  Resources resources_{builder_};
  // By subgraph and tensor, so that a subgraph inlined many times has its constants once.
  std::map<std::pair<int, int>, graph::Value> stored_;
  std::map<const graph::Value*, graph::Value> extents_;  // By slot in a frame.
  std::map<std::tuple<graph::BufferId, size_t, size_t>, graph::Value> specialized_;
  std::optional<StringPool> strings_;   // The constant ones, once one is used.
  std::vector<graph::Value*> outputs_;  // The slots of the operator that is being lowered.
  size_t guards_ = 0;
  bool guessing_;
  bool guessed_ = false;
  int attempts_ = 0;  // In progress.
  int depth_ = 0;     // Of subgraphs being inlined.
  int32_t batch_ = 0;
  int64_t work_ = 0;
};

}  // namespace twite::ops
