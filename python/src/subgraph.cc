#include "subgraph.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "stored.h"

namespace twite::python {
namespace {

int PositionOf(int tensor, const std::vector<int>& tensors) {
  const auto found = std::find(tensors.begin(), tensors.end(), tensor);
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

}  // namespace

Subgraph::Subgraph(const Model& model, int index)
    : info(Unwrap(PyExc_ValueError, model.subgraph(index))),
      computed(ComputedTensors(model, index)) {}

const TensorInfo& Subgraph::Tensor(int tensor) const {
  if (tensor < 0 || std::cmp_greater_equal(tensor, info.tensors.size())) {
    Raise(PyExc_ValueError,
          Format("there is no tensor {}; the subgraph has {}", tensor, info.tensors.size()));
  }
  return info.tensors[tensor];
}

int Subgraph::InputPosition(int tensor) const { return PositionOf(tensor, info.inputs); }

std::optional<TensorView> Subgraph::InputOrOutput(int tensor) {
  if (const int input = InputPosition(tensor); input >= 0) return instance->input(input);
  if (const int output = PositionOf(tensor, info.outputs); output >= 0) {
    return instance->output(output);
  }
  return std::nullopt;
}

std::optional<TensorView> Subgraph::Variable(int tensor) {
  if (computed[tensor]) return std::nullopt;
  const Result<TensorView> read = instance->ReadTensor(tensor);
  if (!read.ok()) return std::nullopt;
  const std::byte* memory = read->bytes.data();
  for (const TensorView& view : Unwrap(PyExc_ValueError, instance->State())) {
    if (view.bytes.data() == memory) return view;
  }
  return std::nullopt;
}

}  // namespace twite::python
