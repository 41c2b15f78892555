// From the file graph to the core graph.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "graph/builder.h"
#include "tflite/model.h"

namespace twite::ops {

// What one core graph is specialised to.
struct LoweringRequest {
  int subgraph = 0;
  std::vector<Shape> input_shapes;

  bool operator==(const LoweringRequest&) const = default;
};

// The graph's inputs and outputs have the file's types. Throws Error, naming the node at fault.
graph::Graph Lower(const tflite::Model& model, const LoweringRequest& request);

// The type in which the core graph holds a tensor: int8 for quantised uint8 and for sub-byte types.
TensorType CoreType(const tflite::Tensor& tensor);

// `value` as the core value of `tensor`: in its core element type, and with its quantisation.
graph::Value Conform(graph::Builder& builder, graph::Value value, const tflite::Tensor& tensor);

// The core value of `tensor`, with a quantised uint8 one as uint8 again.
graph::Value ToFileType(graph::Builder& builder, const graph::Value& value,
                        const tflite::Tensor& tensor);

// The state of one call to Lower. Subgraphs are inlined, so it makes one flat graph.
class Lowering {
 public:
  explicit Lowering(const tflite::Model& model) : model_(model) {}

  const tflite::Model& model() const { return model_; }
  graph::Builder& builder() { return builder_; }

  // Appends a subgraph's operators, and returns its outputs.
  std::vector<graph::Value> Inline(int subgraph, const std::vector<graph::Value>& inputs);

  // A tensor's value. Constants and variables get theirs on first use.
  const graph::Value& Resolve(int subgraph, int tensor, std::vector<graph::Value>& values);

  // A constant that equals `value`.
  graph::Value Specialize(const graph::Value& value);

  // Notes that the first axis of a tensor's value is only a bound: see Context::SetBoundedOutput.
  void Bound(graph::Value& slot, const graph::Value& extent);

 private:
  void LowerOperator(int subgraph, int node, std::vector<graph::Value>& values);
  graph::Value Materialize(int subgraph, const tflite::Tensor& tensor);

  const tflite::Model& model_;
  graph::Builder builder_;
  // By subgraph and tensor, so that a subgraph inlined many times has its constants once.
  std::map<std::pair<int, int>, graph::Value> stored_;
};

}  // namespace twite::ops
