// The tensors that a model computes, and which of them correspond in two versions of it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/array.h"
#include "twite/model.h"

namespace twite::cli {

// A model's input, or a numeric result that depends on one.
struct Layer {
  int node = -1;          // -1 for an input.
  std::string operation;  // "CONV_2D", or "input".
  int slot = 0;           // Among the node's outputs, or the model's inputs.
  TensorInfo tensor;
  std::vector<size_t> sources;       // The layers that it is computed from.
  bool shares_weight_scale = false;  // Whether it has weights with one scale for all channels.
};

// In the order of execution.
std::vector<Layer> ListLayers(const SubgraphInfo& graph);

// A model after a run.
struct Trace {
  const std::vector<Layer>& layers;
  std::function<io::Array(const Layer&)> read;
};

// For each of the candidate's layers, the reference's layer that holds the same values, if any.
//
// Converters rename tensors, reorder branches and insert conversions, so names only break ties.
// Layers match if they apply one operator to matching sources and have one shape. Where the graphs
// differ, the match resumes at a layer with the same name or with close values.
std::vector<std::optional<size_t>> MatchLayers(const Trace& reference, const Trace& candidate);

}  // namespace twite::cli
