// The core graph: a model specialised to its input shapes, as a flat list of kernel calls.
//
// A Buffer is a block of memory, and a Value is a typed, row-major view into one; so reshapes and
// contiguous slices are not nodes at all. Several nodes may each write a part of one buffer, which
// is how concatenation works, but all have written before any reads, unless it is `overwritten`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "graph/lazy_bytes.h"
#include "graph/op.h"
#include "twite/tensor.h"

namespace twite::graph {

enum class Storage : uint8_t {
  kTemporary,  // In the arena, from its first use to its last.
  kConstant,
  kInput,   // Perhaps the caller's memory: never written, and never read out of bounds.
  kOutput,  // Likewise the caller's.
  kState,   // Keeps its contents from one run to the next.
};

struct Buffer {
  Storage storage = Storage::kTemporary;
  size_t bytes = 0;
  // Its contents change after they were read, as state's do; no pass may move an access to it.
  bool overwritten = false;
  LazyBytes data;                          // A constant's contents, or state's first ones.
  std::string name;                        // State only. Plans of one instance share state by name.
  std::shared_ptr<const TensorType> type;  // State only.
};

using BufferId = int32_t;

// The default is an absent operand, which a kernel sees as null.
struct Value : TensorType {
  BufferId buffer = -1;
  size_t offset = 0;  // In bytes.

  bool present() const { return buffer >= 0; }

  // The same memory under another shape, starting `skipped` elements in.
  Value View(Shape new_shape, int64_t skipped = 0) const;
};

struct Operand : Value {
  bool written = false;
};

inline Operand Reading(const Value& value) { return {value, false}; }
inline Operand Writing(const Value& value) { return {value, true}; }

// The file's operator that a node came from. `node` is -1 for the conversions at a model's edge.
struct Origin {
  int subgraph = 0;
  int node = -1;
};

struct Node {
  std::shared_ptr<const Op> op;  // A pass removes a node by clearing this.
  std::vector<Operand> operands;
  Origin origin;

  // The parameters, if this node calls the given portable kernel.
  template <typename Kernel>
  const Kernel* As() const {
    const Op* callee = op.get();
    if (callee == nullptr || typeid(*callee) != typeid(PortableOp<Kernel>)) return nullptr;
    return &static_cast<const PortableOp<Kernel>*>(callee)->kernel();
  }

  template <typename Kernel>
  void SetKernel(const Kernel& kernel) {
    op = std::make_shared<PortableOp<Kernel>>(kernel);
  }
};

struct Graph {
  std::vector<Buffer> buffers;
  std::vector<Node> nodes;     // In execution order.
  std::vector<Value> inputs;   // Each is the whole of a kInput buffer.
  std::vector<Value> outputs;  // Each is the whole of a kOutput buffer.
  // One for each output, and absent unless its first axis is only a bound. Then it is an int32
  // scalar in a kOutput buffer of its own, which a run sets to the extent in use.
  std::vector<Value> extents;

  Value AddBuffer(TensorType type, Buffer buffer);
  Value AddTemporary(TensorType type);
  Value AddScratch(size_t bytes);
  // `data` must be aligned to the element.
  Value AddConstant(TensorType type, LazyBytes data);
  // A constant that only its kernel interprets, such as packed weights.
  Value AddConstant(LazyBytes data);

  const Buffer& buffer(const Value& value) const { return buffers[value.buffer]; }

  bool IsConstant(const Value& value) const {
    return value.present() && buffer(value).storage == Storage::kConstant;
  }
  // Whether `value` is all of its buffer.
  bool IsWhole(const Value& value) const {
    return value.offset == 0 && value.bytes() == buffer(value).bytes;
  }

  // A constant's contents, without making them: see graph/derived.h. Empty for an absent value.
  LazyBytes Lazy(const Value& value) const;

  // The contents of a constant; empty for an absent value.
  template <typename T>
  std::span<const T> Contents(const Value& value) const {
    if (!value.present()) return {};
    return {reinterpret_cast<const T*>(buffer(value).data.data() + value.offset),
            value.bytes() / sizeof(T)};
  }
};

// One line for each node, for tests and debugging.
std::string Dump(const Graph& graph);

}  // namespace twite::graph
