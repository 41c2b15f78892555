#include "tflite/reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/memory_budget.h"
#include "tflite/calls.h"
#include "tflite/options_codec.h"
#include "tflite/printable.h"
#include "tflite/source.h"
#include "tflite/tensor_reader.h"
#include "tflite/zip.h"

namespace twite::tflite {
namespace {

// Calls `read`, and puts `place()` in front of any failure.
template <typename Read, typename Place>
void Within(const Place& place, const Read& read) {
  try {
    read();
  } catch (const Error& error) {
    throw error.At(place());
  }
}

void CheckTensorIndex(int64_t index, std::string_view role, size_t count) {
  Require(index >= 0 && index < static_cast<int64_t>(count),
          "{} is tensor {}, but the subgraph has {} tensors", role, index, count);
}

// A tensor that an entry point lists twice is still one tensor, with one place in memory.
void MendRepeatedInputs(Model& model) {
  std::vector<bool> called(model.subgraphs.size());
  for (const Subgraph& graph : model.subgraphs) {
    for (const Operator& op : graph.operators) {
      for (const int32_t callee : CalledSubgraphs(op)) called[callee] = true;
    }
  }
  for (size_t index = 0; index < called.size(); ++index) {
    if (called[index]) continue;
    Subgraph& graph = model.subgraphs[index];
    std::vector<bool> listed(graph.tensors.size());
    for (const int input : std::exchange(graph.inputs, {})) {
      if (!listed[input]) graph.inputs.push_back(input);
      listed[input] = true;
    }
  }
}

class Reader {
 public:
  Reader(const SharedBytes& file, const std::string& folder, const Limits& limits)
      : source_(file, folder, limits), root_(source_.root()), model_{.limits = limits} {}

  Model Read() && {
    if (root_.version() != 3) {
      Unsupported("the file has format version {}; only 3 can be read", root_.version());
    }
    Require(Count(root_.subgraphs()) > 0, "the model has no subgraphs");
    CheckCounts();
    model_.description = source_.Copy(root_.description());
    for (int i = 0; i < Count(root_.metadata()); ++i) ReadMetadata(*root_.metadata()->Get(i));
    model_.subgraphs.resize(Count(root_.subgraphs()));
    for (int i = 0; i < Count(root_.subgraphs()); ++i) ReadSubgraph(i);
    CheckCalls(model_);
    MendRepeatedInputs(model_);
    for (int i = 0; i < Count(root_.signatures()); ++i) ReadSignature(*root_.signatures()->Get(i));
    model_.appended = source_.file().Part(FindZip(source_.file().span()));
    return std::move(model_);
  }

 private:
  void CheckCounts() {
    uint64_t tensors = 0;
    uint64_t operators = 0;
    for (const schema::Subgraph* stored : *root_.subgraphs()) {
      tensors += Count(stored->tensors());
      operators += Count(stored->operators());
    }
    CheckLimit("tensors", tensors, "tensors", model_.limits.tensors);
    CheckLimit("operators", operators, "operators", model_.limits.operators);
    MemoryBudget::RequireRoom(tensors * sizeof(Tensor) + operators * sizeof(Operator) +
                              Count(root_.subgraphs()) * sizeof(Subgraph));
  }

  void ReadMetadata(const schema::Metadata& stored) {
    Metadata& entry = model_.metadata.emplace_back();
    entry.name = source_.Copy(stored.name());
    if (entry.name == "COMPRESSION_METADATA") {
      Unsupported("the weights are compressed for TFLite Micro; use the uncompressed model");
    }
    Within([&] { return Format("metadata \"{}\"", Printable(entry.name)); },
           [&] { entry.data = source_.Buffer(stored.buffer()); });
  }

  std::vector<int> ReadIndices(const flatbuffers::Vector<int32_t>* stored, std::string_view role,
                               const Subgraph& graph, bool optional = false) {
    std::vector<int> indices = source_.Copy(stored);
    for (const int index : indices) {
      if (!optional || index != -1) CheckTensorIndex(index, role, graph.tensors.size());
    }
    return indices;
  }

  void ReadSubgraph(int index) {
    const schema::Subgraph& stored = *root_.subgraphs()->Get(index);
    Subgraph& graph = model_.subgraphs[index];
    const int tensor_count = Count(stored.tensors());
    graph.name = source_.Copy(stored.name());
    graph.tensors.resize(tensor_count);
    Within([&] { return Format("subgraph {}", index); },
           [&] {
             graph.inputs = ReadIndices(stored.inputs(), "an input", graph);
             graph.outputs = ReadIndices(stored.outputs(), "an output", graph);
           });

    std::vector<bool> is_input(tensor_count);
    for (const int input : graph.inputs) is_input[input] = true;
    const std::string prefix = index == 0 ? "" : Format("subgraph {}, ", index);
    for (int i = 0; i < tensor_count; ++i) {
      const schema::Tensor& entry = *stored.tensors()->Get(i);
      Tensor& tensor = graph.tensors[i];
      tensor.index = i;
      tensor.name = source_.Copy(entry.name());
      Within([&] { return prefix + DescribeTensor(tensor); },
             [&] { ReadTensor(source_, entry, is_input[i], tensor_count, tensor); });
    }

    graph.operators.resize(Count(stored.operators()));
    for (int i = 0; i < Count(stored.operators()); ++i) {
      const schema::Operator& entry = *stored.operators()->Get(i);
      Within([&] { return Format("{}node {}", prefix, i); },
             [&] { ReadCode(entry.code_index(), graph.operators[i]); });
      Within([&] { return DescribeNode(model_, index, i); },
             [&] { ReadOperands(entry, graph, graph.operators[i]); });
      MendTypeOfSum(graph.operators[i], graph);
    }
  }

  void ReadCode(uint32_t index, Operator& op) {
    const uint32_t count = Count(root_.operator_codes());
    Require(index < count, "uses operator code {}, but the model lists {}", index, count);
    const schema::OperatorCode& stored = *root_.operator_codes()->Get(index);
    Require(stored.narrow_code() >= 0 && stored.code() >= 0, "its operator code is negative");
    op.code = static_cast<Builtin>(std::max<int32_t>(stored.narrow_code(), stored.code()));
    op.version = stored.version();
    if (op.code != Builtin::CUSTOM) return;
    op.custom_name = source_.Copy(stored.custom_name());
    Require(!op.custom_name.empty(), "is a custom operator without a name");
  }

  void ReadOperands(const schema::Operator& stored, const Subgraph& graph, Operator& op) {
    op.outputs = ReadIndices(stored.outputs(), "an output", graph);
    op.inputs = ReadIndices(stored.inputs(), "an input", graph, /*optional=*/true);
    op.intermediates = ReadIndices(stored.intermediates(), "an intermediate", graph);
    op.options = ReadOptions(source_, stored, op.code);
    op.custom_options = source_.Bytes(stored.custom_options(), stored.custom_options_offset(),
                                      stored.custom_options_size());
  }

  std::vector<Signature::Port> ReadPorts(
      const flatbuffers::Vector<flatbuffers::Offset<schema::Port>>* stored, const Subgraph& graph) {
    std::vector<Signature::Port> ports;
    for (int i = 0; i < Count(stored); ++i) {
      const schema::Port& port = *stored->Get(i);
      CheckTensorIndex(port.tensor(), "an input or output", graph.tensors.size());
      ports.push_back({source_.Copy(port.name()), static_cast<int>(port.tensor())});
    }
    std::ranges::stable_sort(ports, {}, &Signature::Port::name);
    return ports;
  }

  void ReadSignature(const schema::Signature& stored) {
    Signature& signature = model_.signatures.emplace_back();
    signature.key = source_.Copy(stored.key());
    Within([&] { return Format("signature \"{}\"", Printable(signature.key)); },
           [&] {
             Require(stored.subgraph() < model_.subgraphs.size(),
                     "runs subgraph {}, but the model has {}", stored.subgraph(),
                     model_.subgraphs.size());
             signature.subgraph = static_cast<int>(stored.subgraph());
             signature.inputs = ReadPorts(stored.inputs(), model_.subgraphs[signature.subgraph]);
             signature.outputs = ReadPorts(stored.outputs(), model_.subgraphs[signature.subgraph]);
           });
  }

  Source source_;
  const schema::Model& root_;
  Model model_;
};

}  // namespace

void MendTypeOfSum(const Operator& op, Subgraph& graph) {
  if (op.code != Builtin::ADD || op.inputs.empty() || op.inputs[0] < 0) return;
  const Tensor& operand = graph.tensors[op.inputs[0]];
  if (operand.element != DataType::kInt8 && operand.element != DataType::kUInt8) return;
  for (const int output : op.outputs) {
    Tensor& sum = graph.tensors[output];
    if (sum.element == DataType::kFloat32 && sum.quantized()) sum.element = operand.element;
  }
}

Model Read(const SharedBytes& file, const std::string& folder, const Limits& limits) {
  CheckLimits(limits);
  CheckLimit("bytes", file.size(), "file_bytes", limits.file_bytes);
  return Reader(file, folder, limits).Read();
}

}  // namespace twite::tflite
