// One subgraph of an interpreter, with its tensors addressed by index as LiteRT addresses them.
#pragma once

#include <optional>
#include <vector>

#include "convert.h"
#include "twite/twite.h"

namespace twite::python {

struct Subgraph {
  Subgraph(const Model& model, int index);

  // The tensor as the file has it. Raises ValueError if there is none.
  const TensorInfo& Tensor(int tensor) const;

  // -1 unless the tensor is an input.
  int InputPosition(int tensor) const;

  // These need `instance`, and give nothing for a tensor of another kind.
  std::optional<TensorView> InputOrOutput(int tensor);
  std::optional<TensorView> Variable(int tensor);

  SubgraphInfo info;
  std::vector<bool> computed;        // By tensor index.
  std::optional<Instance> instance;  // Made on first use. Only entry points can have one.
  bool allocated = false;
};

}  // namespace twite::python
