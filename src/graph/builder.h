// Builds a core graph, folding constants as it goes.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace twite::graph {

// The element type of a C++ type. A struct of 32-bit fields, such as a Multiplier, counts as words.
template <typename T>
inline constexpr DataType kDataTypeOf = DataType::kInt32;
// clang-format off
template <> inline constexpr DataType kDataTypeOf<bool> = DataType::kBool;
template <> inline constexpr DataType kDataTypeOf<int8_t> = DataType::kInt8;
template <> inline constexpr DataType kDataTypeOf<uint8_t> = DataType::kUInt8;
template <> inline constexpr DataType kDataTypeOf<int16_t> = DataType::kInt16;
template <> inline constexpr DataType kDataTypeOf<uint16_t> = DataType::kUInt16;
template <> inline constexpr DataType kDataTypeOf<uint32_t> = DataType::kUInt32;
template <> inline constexpr DataType kDataTypeOf<int64_t> = DataType::kInt64;
template <> inline constexpr DataType kDataTypeOf<uint64_t> = DataType::kUInt64;
template <> inline constexpr DataType kDataTypeOf<float> = DataType::kFloat32;
template <> inline constexpr DataType kDataTypeOf<double> = DataType::kFloat64;
// clang-format on

class Builder {
 public:
  Value Input(TensorType type);
  Value Temporary(TensorType type) { return graph_.AddTemporary(std::move(type)); }
  // Memory for one kernel's own use, aligned for any type. It holds garbage when the kernel starts.
  Value Scratch(size_t bytes) { return graph_.AddScratch(bytes); }
  // Memory that persists between runs. It starts as `initial`, or as zero bytes if that is empty.
  // Asking again for a name gives the same memory, and fails unless the size is the same.
  Value State(std::string name, TensorType type, SharedBytes initial = {});

  // `data` must be aligned to the element.
  Value Constant(TensorType type, LazyBytes data) {
    return graph_.AddConstant(std::move(type), std::move(data));
  }
  // A copy of `values`, as a vector.
  template <typename T>
  Value Constant(const std::vector<T>& values) {
    return Vector(kDataTypeOf<T>, std::as_bytes(std::span(values)));
  }

  // Appends a call to a portable kernel, with the operands of its Run method.
  template <typename Kernel, typename... Values>
  void Call(const Kernel& kernel, const Values&... operands) {
    using Signature = typename PortableOp<Kernel>::Operands;
    static_assert(sizeof...(operands) == Signature::kCount, "give each operand of Run");
    AddCall(new PortableOp<Kernel>(kernel), Signature::kWritten, {&operands...});
  }

  // Appends any other node.
  void Add(std::shared_ptr<const Op> op, std::vector<Operand> operands);

  // Whether `value` depends on no input or state. If so, it becomes a constant, and the nodes that
  // would have computed it are dropped. Ask only once everything that writes it has been added.
  bool Fold(const Value& value);

  // Folding stops once it has cost this much: see Limits::folding_bytes.
  void set_folding_budget(uint64_t bytes) { folding_budget_ = bytes; }

  // The contents of a value for which Fold gave true.
  template <typename T>
  std::span<const T> Contents(const Value& value) const {
    return graph_.Contents<T>(value);
  }

  // Makes `value` the next output, with a copy unless its own buffer can serve.
  // See Graph::extents for `extent`.
  void Output(const Value& value, const Value& extent = {});

  // Rewind discards the nodes and buffers that were added since a mark.
  struct Mark {
    size_t nodes = 0;
    size_t buffers = 0;
  };
  Mark mark() const { return {graph_.nodes.size(), graph_.buffers.size()}; }
  void Rewind(Mark mark);

  // Nodes added from here on are attributed to this operator.
  void set_origin(Origin origin) { origin_ = origin; }
  Origin origin() const { return origin_; }

  Graph& graph() { return graph_; }
  Graph Finish() &&;

 private:
  struct Notes {
    std::vector<size_t> writers;
    bool varies = false;  // Known not to fold.
  };

  Value Vector(DataType element, std::span<const std::byte> bytes);
  // Takes ownership of `op`. A raw pointer keeps each Call to a few instructions.
  void AddCall(const Op* op, uint64_t written, std::initializer_list<const Value*> values);
  Value Export(const Value& value);
  Notes& notes(BufferId buffer);
  bool CanFold(BufferId buffer);
  bool FoldLazily(BufferId buffer);
  bool Evaluate(const std::vector<size_t>& writers);

  Graph graph_;
  Origin origin_;
  std::vector<Notes> notes_;
  std::vector<BufferId> states_;
  uint64_t folding_budget_ = UINT64_MAX;
};

}  // namespace twite::graph
