// Batches for a model that has a batch of 1 built in: a loop that runs it on each row, so that
// every row equals a single run whatever the model does.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/lowering.h"

namespace twite::ops {

// N if `shapes` differ from the subgraph's input shapes only in leading 1s that are all N; else 0.
int32_t BatchSize(const tflite::Subgraph& subgraph, const std::vector<Shape>& shapes);

// Whether the file gives each input that `shapes` change a first axis that is fixed, and others
// too. A free or a lone axis is as likely to be time as a batch.
bool HasFixedBatch(const tflite::Subgraph& subgraph, const std::vector<Shape>& shapes);

// Adds the loop, with the tensors `results` as outputs. Inputs that have the file's shape serve
// every row. Gives the reason if it cannot be done, and otherwise nothing.
std::string LowerRows(Lowering& lowering, Lowering::Frame& frame,
                      const std::vector<graph::Value>& inputs, int32_t rows,
                      const std::vector<int>& results);

}  // namespace twite::ops
