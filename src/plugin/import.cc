#include "plugin/import.h"

#include <algorithm>
#include <map>
#include <set>

#include "abi/builtin_data.h"
#include "abi/tensors.h"
#include "base/error.h"
#include "ops/support.h"
#include "package/format.h"
#include "tensorflow/lite/c/builtin_op_data.h"
#include "tflite/calls.h"
#include "tflite/printable.h"
#include "tflite/reader.h"

namespace twite::plugin {
namespace {

using tflite::Builtin;

// A later version may give an option or an operand a meaning that the definitions do not know.
int NewestVersion(Builtin code) {
  using enum Builtin;
  // clang-format off
  static const std::map<Builtin, int> kPastTheFirst = {
      {ABS, 5}, {ADD, 6}, {ARG_MAX, 3}, {ARG_MIN, 3}, {AVERAGE_POOL_2D, 3}, {BATCH_MATMUL, 4},
      {BATCH_TO_SPACE_ND, 4}, {BIDIRECTIONAL_SEQUENCE_LSTM, 3}, {BIDIRECTIONAL_SEQUENCE_RNN, 3},
      {BROADCAST_TO, 4}, {CAST, 9}, {CONCATENATION, 7}, {CONV_2D, 8}, {COS, 2},
      {DEPTHWISE_CONV_2D, 7}, {DEPTH_TO_SPACE, 2}, {DEQUANTIZE, 9}, {DIV, 2},
      {DYNAMIC_UPDATE_SLICE, 6}, {EMBEDDING_LOOKUP, 5}, {EQUAL, 5}, {EXP, 2}, {FAKE_QUANT, 2},
      {FILL, 5}, {FLOOR_DIV, 3}, {FLOOR_MOD, 2}, {FULLY_CONNECTED, 14}, {GATHER, 8}, {GATHER_ND, 6},
      {GELU, 3}, {GREATER, 2}, {GREATER_EQUAL, 3}, {L2_NORMALIZATION, 2}, {LEAKY_RELU, 2},
      {LESS, 3}, {LESS_EQUAL, 2}, {LOG, 2}, {LOGISTIC, 3}, {LOG_SOFTMAX, 2}, {LSTM, 4},
      {MAXIMUM, 4}, {MAX_POOL_2D, 3}, {MEAN, 3}, {MINIMUM, 4}, {MIRROR_PAD, 3}, {MUL, 8},
      {NOT_EQUAL, 4}, {PACK, 5}, {PAD, 6}, {PADV2, 6}, {QUANTIZE, 6}, {RANGE, 2}, {REDUCE_MAX, 3},
      {REDUCE_MIN, 3}, {REDUCE_PROD, 2}, {RELU, 3}, {RELU6, 3}, {RESIZE_BILINEAR, 4},
      {RESIZE_NEAREST_NEIGHBOR, 4}, {REVERSE_V2, 4}, {RNN, 3}, {RSQRT, 3}, {SELECT, 4},
      {SELECT_V2, 2}, {SIGN, 2}, {SIN, 2}, {SLICE, 8}, {SOFTMAX, 4}, {SPACE_TO_BATCH_ND, 4},
      {SPACE_TO_DEPTH, 2}, {SPARSE_TO_DENSE, 3}, {SPLIT, 5}, {SPLIT_V, 3}, {SQRT, 2},
      {SQUARED_DIFFERENCE, 2}, {SQUEEZE, 2}, {STRIDED_SLICE, 8}, {SUB, 5}, {SUM, 2}, {SVDF, 4},
      {TANH, 3}, {TILE, 3}, {TOPK_V2, 3}, {TRANSPOSE, 9}, {TRANSPOSE_CONV, 5},
      {UNIDIRECTIONAL_SEQUENCE_LSTM, 4}, {UNIDIRECTIONAL_SEQUENCE_RNN, 3}, {UNPACK, 6}, {WHERE, 2},
  };
  // clang-format on
  const auto found = kPastTheFirst.find(code);
  return found == kPastTheFirst.end() ? 1 : found->second;
}

// A model made by hand may set an option that its version does not have. A new host obeys it, while
// an old one's struct ends before it, with only malloc's rounding there. So neither can be assumed.
bool MayHaveLateOption(const tflite::Operator& op, const void* data) {
  const auto is_set = [&](size_t offset) {
    return data != nullptr && static_cast<const char*>(data)[offset] != 0;
  };
  if (op.code == Builtin::TRANSPOSE_CONV)
    return op.version < 4 && is_set(offsetof(TfLiteTransposeConvParams, activation));
  return op.code == Builtin::STRIDED_SLICE && op.version < 8 &&
         is_set(offsetof(TfLiteStridedSliceParams, offset));
}

// Only the fields that the oldest registration has may be read.
struct HostNode {
  TfLiteNode* node = nullptr;
  TfLiteRegistration* registration = nullptr;

  HostNode(TfLiteContext& context, int index) {
    if (context.GetNodeAndRegistration(&context, index, &node, &registration) != kTfLiteOk) {
      Fail(StatusCode::kInternal, "the host does not show its node {}", index);
    }
  }

  tflite::Operator Kind() const {
    tflite::Operator op = {.code = static_cast<Builtin>(registration->builtin_code),
                           .version = registration->version};
    if (op.code == Builtin::CUSTOM && registration->custom_name != nullptr)
      op.custom_name = registration->custom_name;
    return op;
  }
};

class Importer {
 public:
  explicit Importer(TfLiteContext& context) : context_(context) {
    piece_.model.subgraphs.resize(1);
  }

  void AddNode(int index) {
    const HostNode host(context_, index);
    const TfLiteNode& node = *host.node;
    tflite::Operator op = host.Kind();
    if (op.version > NewestVersion(op.code)) {
      Unsupported("it has version {}; the newest known is {}", op.version, NewestVersion(op.code));
    }
    if (MayHaveLateOption(op, node.builtin_data))
      Unsupported("it seems to set an option that its version, {}, lacks", op.version);
    for (const int input : abi::Values(node.inputs))
      op.inputs.push_back(input == kTfLiteOptionalTensor ? -1 : Read(input));
    for (const int output : abi::Values(node.outputs)) op.outputs.push_back(Add(output));
    for (const int inner : abi::Values(node.intermediates)) op.intermediates.push_back(Add(inner));
    const int rank =
        op.inputs.empty() || op.inputs[0] < 0 ? 0 : graph().tensors[op.inputs[0]].rank();
    op.options = abi::ImportBuiltinData(op.code, op.version, node.builtin_data, rank);
    if (op.code == Builtin::CUSTOM && node.custom_initial_data != nullptr) {
      const auto* options = static_cast<const std::byte*>(node.custom_initial_data);
      op.custom_options = {{options, static_cast<size_t>(node.custom_initial_data_size)}, nullptr};
    }
    if (!tflite::CalledSubgraphs(op).empty()) {
      Unsupported("it calls a subgraph, whose inputs and outputs a delegate cannot see");
    }
    if (const auto obstacle = ops::DefinitionObstacle(graph(), op);
        obstacle && op.name() != package::kOperatorName)
      Unsupported("{}", obstacle->problem);
    // The host's own kernel would have done the same to its tensor.
    tflite::MendTypeOfSum(op, graph());
    for (const int output : op.outputs) {
      context_.tensors[piece_.host_tensors[output]].type =
          abi::ToAbi(graph().tensors[output].element);
    }
    graph().operators.push_back(std::move(op));
  }

  Piece Finish(std::span<const int> outputs) && {
    for (const int output : outputs) graph().outputs.push_back(Add(output));
    return std::move(piece_);
  }

 private:
  tflite::Subgraph& graph() { return piece_.model.subgraphs[0]; }

  int Read(int host_index) {
    const bool is_new = !indices_.contains(host_index);
    const int index = Add(host_index);
    const bool is_constant = context_.tensors[host_index].allocation_type == kTfLiteMmapRo;
    if (is_new && !is_constant && !graph().tensors[index].is_variable)
      graph().inputs.push_back(index);
    return index;
  }

  int Add(int host_index) {
    const auto [entry, is_new] = indices_.emplace(host_index, graph().tensors.size());
    const int index = entry->second;
    if (!is_new) return index;
    Require(host_index >= 0 && static_cast<size_t>(host_index) < context_.tensors_size,
            "it uses tensor {}, but the host has {}", host_index, context_.tensors_size);
    const TfLiteTensor& source = context_.tensors[host_index];
    if (source.type == kTfLiteResource || source.type == kTfLiteVariant) {
      Unsupported("it uses a resource or a variant, which the host keeps");
    }
    tflite::Tensor& tensor = graph().tensors.emplace_back(abi::ImportTensor(source, host_index));
    tensor.index = index;
    piece_.host_tensors.push_back(host_index);
    if (BitsPerElement(tensor.element) < 8 && tensor.data.empty()) {
      Unsupported("it has {} values that are not constant", tensor.element);
    }
    if (std::optional<tflite::BlockwiseQuantization> blocks = tensor.blockwise) {
      blocks->scales = Read(blocks->scales);
      if (blocks->zero_points != -1) blocks->zero_points = Read(blocks->zero_points);
      graph().tensors[index].blockwise = blocks;
    }
    return index;
  }

  TfLiteContext& context_;
  Piece piece_;
  std::map<int, int> indices_;
};

}  // namespace

std::vector<int> Piece::InHost(const std::vector<int>& tensors) const {
  std::vector<int> indices;
  for (const int tensor : tensors) indices.push_back(host_tensors[tensor]);
  return indices;
}

Piece Import(TfLiteContext& context, std::span<const int> nodes, std::span<const int> outputs) {
  Importer importer(context);
  for (const int node : nodes) importer.AddNode(node);
  return std::move(importer).Finish(outputs);
}

std::vector<int> WithTheirWeights(TfLiteContext& context, std::span<const int> nodes) {
  const std::set<int> own(nodes.begin(), nodes.end());
  std::map<int, std::vector<int>> recipes;  // For a tensor, the nodes that make it from a constant.
  std::set<int> added;
  for (int index = 0; !own.empty() && index <= *own.rbegin(); ++index) {
    const HostNode host(context, index);
    const std::span<const int> inputs = abi::Values(host.node->inputs);
    const std::span<const int> outputs = abi::Values(host.node->outputs);
    const Builtin code = host.Kind().code;
    if (own.contains(index)) {
      for (const int input : inputs) {
        if (const auto found = recipes.find(input); found != recipes.end())
          added.insert(found->second.begin(), found->second.end());
      }
    } else if ((code == Builtin::DEQUANTIZE || code == Builtin::DENSIFY) &&
               Catch([&] {
                 Import(context, {&index, 1});
               }).ok() &&
               inputs.size() == 1 && inputs[0] >= 0 && outputs.size() == 1) {
      if (context.tensors[inputs[0]].allocation_type == kTfLiteMmapRo) recipes[inputs[0]];
      if (recipes.contains(inputs[0])) (recipes[outputs[0]] = recipes[inputs[0]]).push_back(index);
    }
  }
  std::vector<int> all(added.begin(), added.end());
  all.insert(all.end(), nodes.begin(), nodes.end());
  return all;
}

std::vector<int> LoopSubgraphs(TfLiteContext& context, int node) {
  const HostNode host(context, node);
  const auto* loop = static_cast<const TfLiteWhileParams*>(host.node->builtin_data);
  if (host.Kind().code != Builtin::WHILE || loop == nullptr) return {};
  return {loop->cond_subgraph_index, loop->body_subgraph_index};
}

std::string DescribeHostNode(TfLiteContext& context, int node) {
  return Format("node {} ({})", node, tflite::Printable(HostNode(context, node).Kind().name()));
}

}  // namespace twite::plugin
