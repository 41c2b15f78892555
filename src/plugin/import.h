// A host's nodes as a model of our own. The plugin never sees the file, so this takes the place of
// the reader.
#pragma once

#include <span>
#include <vector>

#include "tensorflow/lite/c/common.h"
#include "tflite/model.h"

namespace twite::plugin {

// Some nodes as one subgraph. Its inputs are the tensors that they read and none of them writes,
// less constants and variables. Constants are borrowed from the host.
struct Piece {
  tflite::Model model;
  std::vector<int> host_tensors;  // For each of the subgraph's tensors, its index in the host.

  const tflite::Subgraph& subgraph() const { return model.subgraphs[0]; }
  std::vector<int> InHost(const std::vector<int>& tensors) const;
};

// `nodes` are in order of execution. Works only during the delegate's Prepare. Throws Error, with
// the reason alone, for a node that the plugin cannot take whatever its shapes.
Piece Import(TfLiteContext& context, std::span<const int> nodes, std::span<const int> outputs = {});

// `nodes`, after those outside them that expand their float16 or sparse weights. The host puts all
// such nodes in the first partition, which would leave later ones with no constant weights.
std::vector<int> WithTheirWeights(TfLiteContext& context, std::span<const int> nodes);

// The condition and the body, if the node is a WHILE.
std::vector<int> LoopSubgraphs(TfLiteContext& context, int node);

// For messages: "node 12 (CONV_2D)".
std::string DescribeHostNode(TfLiteContext& context, int node);

}  // namespace twite::plugin
