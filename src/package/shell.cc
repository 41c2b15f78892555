#include "package/shell.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "package/format.h"

namespace twite::package {
namespace {

int AddTensor(tflite::Subgraph& graph, const TensorInfo& info, SharedBytes data = {}) {
  tflite::Tensor tensor = {info, std::move(data)};
  tensor.has_rank = true;
  graph.tensors.push_back(std::move(tensor));
  return static_cast<int>(graph.tensors.size() - 1);
}

SharedBytes Options(const std::string& signature) {
  flexbuffers::Builder builder;
  builder.Map([&] { builder.String(std::string(kSignatureOption).c_str(), signature); });
  builder.Finish();
  return SharedBytes::Copy(std::as_bytes(std::span(builder.GetBuffer())));
}

// Each input and output has a tensor of its own, even one that is a constant or is listed twice.
tflite::Subgraph Wrap(const tflite::Subgraph& source, const std::string& signature,
                      const SharedBytes& payload) {
  tflite::Subgraph graph = {.name = source.name};
  for (const int input : source.inputs)
    graph.inputs.push_back(AddTensor(graph, source.tensors[input]));
  for (const int output : source.outputs)
    graph.outputs.push_back(AddTensor(graph, source.tensors[output]));
  tflite::Operator op = {.custom_name = std::string(kOperatorName),
                         .inputs = graph.inputs,
                         .outputs = graph.outputs,
                         .custom_options = Options(signature)};
  const Shape shape = {CheckedExtent(static_cast<int64_t>(payload.size()))};
  op.inputs.push_back(AddTensor(graph, {{DataType::kUInt8, shape}, op.custom_name}, payload));
  graph.operators.push_back(std::move(op));
  return graph;
}

std::vector<Signature::Port> MovePorts(const std::vector<Signature::Port>& ports,
                                       const std::vector<int>& from, const std::vector<int>& to) {
  std::vector<Signature::Port> moved;
  for (const Signature::Port& port : ports) {
    const auto place = std::ranges::find(from, port.tensor);
    if (place != from.end()) moved.push_back({port.name, to[place - from.begin()]});
  }
  return moved;
}

// These number the operators and tensors that the shell does not have.
bool DescribesTheGraph(const tflite::Metadata& entry) {
  return entry.name == "model_control_dependencies" || entry.name == "OfflineMemoryAllocation";
}

}  // namespace

tflite::Model MakeShell(const tflite::Model& source, const SharedBytes& payload) {
  tflite::Model shell = {.description = source.description,
                         .subgraphs = {Wrap(source.subgraphs[0], "", payload)},
                         .metadata = source.metadata,
                         .appended = source.appended};
  std::erase_if(shell.metadata, DescribesTheGraph);
  std::map<int, int> wrapped = {{0, 0}};
  for (const Signature& signature : source.signatures) {
    const tflite::Subgraph& inner = source.subgraphs[signature.subgraph];
    const auto [place, is_new] = wrapped.try_emplace(signature.subgraph, shell.subgraphs.size());
    if (is_new) shell.subgraphs.push_back(Wrap(inner, signature.key, payload));
    const tflite::Subgraph& outer = shell.subgraphs[place->second];
    shell.signatures.push_back({signature.key, place->second,
                                MovePorts(signature.inputs, inner.inputs, outer.inputs),
                                MovePorts(signature.outputs, inner.outputs, outer.outputs)});
  }
  return shell;
}

}  // namespace twite::package
