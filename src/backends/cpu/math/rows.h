// Nodes that work on each row of a matrix separately, and how to run them on only some rows.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace twite::cpu {

struct RowOperand {
  // Where, in bytes, the part for a row starts. Null for a table, or for what `narrow` provides.
  std::function<int64_t(int32_t row)> start;
  bool in_order = false;  // Whether it is just the rows, one after another.
};

// For a value that is just `rows` rows.
RowOperand InOrder(const graph::Value& value, int32_t rows);

struct RowWise {
  int32_t period = 0;  // Rows lie evenly only between multiples of this.
  std::vector<RowOperand> operands;
  // Makes a copy of the node, which is in `band`, do that many rows.
  std::function<void(graph::Graph& band, graph::Node& node, int32_t rows)> narrow;
};

// How many rows a softmax or a reduction of rows has; 0 for another node.
int32_t SeedRows(const graph::Graph& graph, const graph::Node& node);

// Nothing unless the node has a tuned kernel, and its result is `rows` independent parts.
std::optional<RowWise> AsRowWise(const graph::Graph& graph, const graph::Node& node, int32_t rows);

}  // namespace twite::cpu
