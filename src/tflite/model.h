// The file graph: a .tflite model as plain structs, with the file's own tensor indices, types and
// layouts. The reader has checked every index and size in it, so code that takes a Model relies on
// them. Whether an operator's operands and options make sense is for its definition to check.
#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "tflite/builtin.h"
#include "twite/model.h"
#include "twite/tensor.h"

namespace twite::tflite {

// How a sparse constant stores its values. See Densify in tflite/constants.h.
struct Sparsity {
  struct Dimension {
    bool compressed = false;  // CSR if true, else dense.
    int32_t dense_size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;
  };
  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Dimension> dimensions;
};

// One scale, and perhaps one zero point, per block of the last axis. Both are other tensors.
struct BlockwiseQuantization {
  int scales = -1;
  int zero_points = -1;  // -1 means all zero.
  int32_t block_size = 0;
};

struct Tensor : TensorInfo {
  // Empty unless the tensor is a constant. It covers the tensor's shape, except for strings and
  // sparse tensors, which have their own layouts.
  SharedBytes data;
  bool is_variable = false;
  bool has_rank = false;
  std::optional<Sparsity> sparsity;
  std::optional<BlockwiseQuantization> blockwise;
};

struct Operator {
  Builtin code = Builtin::CUSTOM;
  std::string custom_name;
  int32_t version = 1;
  std::vector<int> inputs;  // -1 is an absent optional input.
  std::vector<int> outputs;
  std::vector<int> intermediates;
  std::any options;  // One of the structs in tflite/options.h, or nothing.
  SharedBytes custom_options;

  // "CONV_2D", or the custom name.
  std::string_view name() const { return code == Builtin::CUSTOM ? custom_name : Name(code); }
};

struct Subgraph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;  // In execution order.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

struct Metadata {
  std::string name;
  SharedBytes data;
};

struct Model {
  std::string description;
  std::vector<Subgraph> subgraphs;  // At least one.
  std::vector<Signature> signatures;
  std::vector<Metadata> metadata;
  SharedBytes appended;  // The zip of label files that may follow the FlatBuffer.
  Limits limits;         // It is within these, and compiling keeps to them too.
};

// For messages: `node 12 (CONV_2D "block2/expand")`, named after its first output.
std::string DescribeNode(const Model& model, int subgraph, int node);

// For messages: `tensor 7 ("block2/expand")`.
std::string DescribeTensor(const TensorInfo& tensor);

}  // namespace twite::tflite
