// How much a model may ask for. A model past a limit is refused with an error that names it.
// The defaults admit any real model; lower them for files from strangers.
#pragma once

#include <cstdint>

namespace twite {

struct Limits {
  // The model's file and its external weights together.
  uint64_t file_bytes = uint64_t{64} << 30;
  // The weights, plans, inputs, outputs, working space and state of the model and all its instances
  // together, apart from mapped files. 0 is the memory of the machine, or of its container.
  uint64_t memory_bytes = 0;
  // What compiling may compute ahead of time, beyond a multiple of the size of the weights. A
  // multiply-accumulate counts as a byte. The rest is left for each run to compute.
  uint64_t folding_bytes = uint64_t{256} << 20;
  // In the whole file.
  uint64_t tensors = 1 << 22;
  // In the whole file, and in any one subgraph with its calls expanded.
  uint64_t operators = 1 << 20;
  // The longest chain of subgraphs that call one another, counting the first. At most 128.
  uint64_t nesting = 32;
  // Of a tensor in the file. At most 8.
  uint64_t rank = 8;
};

}  // namespace twite
