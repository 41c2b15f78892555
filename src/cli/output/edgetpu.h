// What `twite inspect` shows of a model that was compiled for an Edge TPU.
#pragma once

#include <vector>

#include "cli/json.h"
#include "io/edgetpu.h"
#include "twite/model.h"

namespace twite::cli {

struct EdgeTpuNode {
  int subgraph = 0;
  int node = 0;
  io::EdgeTpuPackage package;  // Its problems include any mismatch with the node's tensors.
};

// Throws Error, naming the node, if a package is damaged.
std::vector<EdgeTpuNode> ReadEdgeTpuNodes(const Model& model);

void PrintEdgeTpuNode(const EdgeTpuNode& node);
Json EdgeTpuNodeToJson(const EdgeTpuNode& node);

}  // namespace twite::cli
