#include "tflite/model.h"

#include <array>

#include "base/format.h"
#include "tflite/printable.h"

namespace twite::tflite {
namespace {

#define TWITE_NAME(name) std::string_view(#name),
constexpr std::array kBuiltinNames = {TWITE_BUILTINS(TWITE_NAME)};
#undef TWITE_NAME

}  // namespace

std::string_view Name(Builtin code) {
  const auto index = static_cast<size_t>(code);
  return index < kBuiltinNames.size() ? kBuiltinNames[index] : "UNKNOWN";
}

std::string DescribeNode(const Model& model, int subgraph, int node) {
  const Subgraph& graph = model.subgraphs[subgraph];
  const Operator& op = graph.operators[node];
  std::string what = Printable(op.name());
  if (!op.outputs.empty() && !graph.tensors[op.outputs[0]].name.empty()) {
    what += Format(" \"{}\"", Printable(graph.tensors[op.outputs[0]].name));
  }
  if (subgraph == 0) return Format("node {} ({})", node, what);
  return Format("subgraph {}, node {} ({})", subgraph, node, what);
}

std::string DescribeTensor(const TensorInfo& tensor) {
  if (tensor.name.empty()) return Format("tensor {}", tensor.index);
  return Format("tensor {} (\"{}\")", tensor.index, Printable(tensor.name));
}

}  // namespace twite::tflite
