#include "graph/builder.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/memory_budget.h"
#include "graph/derived.h"
#include "graph/movement.h"

namespace twite::graph {
namespace {

// A fold may always give this much, and beyond it at most four times what it read (int8 weights to
// float32, say). A huge FILL or TILE is cheaper to run than to store.
constexpr size_t kFoldAllowanceBytes = size_t{16} << 20;
constexpr size_t kFoldGrowth = 4;
// Arithmetic on shapes is folded even when the budget is spent.
constexpr uint64_t kFreeFoldCost = 256;
// A smaller result is quicker to compute than to look up.
constexpr size_t kLazyFoldBytes = 256;

// State is found by a search for its name.
constexpr size_t kMaxStates = 4096;

// `op`, holding a charge for its node. One operator may make thousands of nodes, and each operand
// has its own copy of the scales.
std::shared_ptr<const Op> WithCharge(const std::shared_ptr<const Op>& op,
                                     const std::vector<Operand>& operands) {
  size_t bytes = sizeof(Node);
  for (const Operand& operand : operands) {
    bytes += sizeof(Operand) + operand.quantization.scales.size() * 2 * sizeof(float);
  }
  return {std::make_shared<std::pair<std::shared_ptr<const Op>, MemoryBudget::Charge>>(op, bytes),
          op.get()};
}

}  // namespace

Value Builder::Input(TensorType type) {
  return graph_.inputs.emplace_back(
      graph_.AddBuffer(std::move(type), {.storage = Storage::kInput}));
}

Value Builder::State(std::string name, TensorType type, SharedBytes initial) {
  for (const BufferId id : states_) {
    const Buffer& known = graph_.buffers[id];
    if (known.name != name) continue;
    CheckShape(type.shape);
    if (known.bytes != type.bytes()) {
      Unsupported("state of {} bytes is used again as {}; it must keep its size", known.bytes,
                  type);
    }
    return {std::move(type), id};
  }
  if (states_.size() == kMaxStates) Unsupported("too many variables; the limit is {}", kMaxStates);
  const Value state = graph_.AddBuffer(type, {.storage = Storage::kState,
                                              .overwritten = true,
                                              .data = std::move(initial),
                                              .name = std::move(name),
                                              .type = std::make_shared<TensorType>(type)});
  states_.push_back(state.buffer);
  return state;
}

Value Builder::Vector(DataType element, std::span<const std::byte> bytes) {
  const auto count = static_cast<int64_t>(bytes.size() * 8 / BitsPerElement(element));
  return Constant({element, {CheckedExtent(count)}}, SharedBytes::Copy(bytes));
}

void Builder::AddCall(const Op* op, uint64_t written, std::initializer_list<const Value*> values) {
  std::shared_ptr<const Op> owned(op);
  std::vector<Operand> operands;
  operands.reserve(values.size());
  for (const Value* value : values) {
    const bool is_written = (written >> operands.size() & 1) != 0;
    // The kernel has taken what it needs of a constant's scales, and there may be thousands.
    operands.push_back({graph_.IsConstant(*value)
                            ? Value{{value->element, value->shape}, value->buffer, value->offset}
                            : *value,
                        is_written});
  }
  Add(std::move(owned), std::move(operands));
}

void Builder::Add(std::shared_ptr<const Op> op, std::vector<Operand> operands) {
  bool writes_anything = false;
  for (const Operand& operand : operands) {
    // Folding what is read now keeps Fold's recursion one node deep.
    if (operand.present() && !operand.written) Fold(operand);
    writes_anything |= operand.present() && operand.written && operand.count() > 0;
  }
  if (op->pure() && !writes_anything) return;
  for (const Operand& operand : operands) {
    if (!operand.present() || !operand.written) continue;
    std::vector<size_t>& writers = notes(operand.buffer).writers;
    if (writers.empty() || writers.back() != graph_.nodes.size()) {
      writers.push_back(graph_.nodes.size());
    }
  }
  op = WithCharge(op, operands);
  graph_.nodes.push_back({std::move(op), std::move(operands), origin_});
}

Builder::Notes& Builder::notes(BufferId buffer) {
  notes_.resize(graph_.buffers.size());
  return notes_[buffer];
}

bool Builder::Fold(const Value& value) {
  if (graph_.IsConstant(value)) return true;
  if (!value.present() || notes(value.buffer).varies) return false;
  if (graph_.buffer(value).bytes == 0 && graph_.buffer(value).storage == Storage::kTemporary &&
      notes(value.buffer).writers.empty()) {
    graph_.buffers[value.buffer] = {.storage = Storage::kConstant, .data = SharedBytes::Copy({})};
    return true;
  }
  if (CanFold(value.buffer) &&
      (FoldLazily(value.buffer) || Evaluate(notes(value.buffer).writers))) {
    return true;
  }
  notes(value.buffer).varies = true;
  return false;
}

// The buffer's writers must read only constants, and be the only writers of all that they write.
// If the budget allows it too, the cost is taken.
bool Builder::CanFold(BufferId buffer) {
  if (graph_.buffers[buffer].overwritten) return false;
  const std::vector<size_t>& writers = notes(buffer).writers;
  size_t bytes_read = 0;
  uint64_t cost = 0;
  for (const size_t writer : writers) {
    const Node& node = graph_.nodes[writer];
    if (!node.op->pure()) return false;
    uint64_t node_cost = node.op->multiply_accumulates();
    for (const Operand& operand : node.operands) {
      if (!operand.present()) continue;
      node_cost = std::max<uint64_t>(node_cost, operand.bytes());
      if (!operand.written) {
        if (!graph_.IsConstant(operand)) return false;
        // A broadcast's source is a view as large as its result.
        bytes_read += std::min(operand.bytes(), graph_.buffer(operand).bytes);
        continue;
      }
      const Buffer& written = graph_.buffer(operand);
      if (written.storage != Storage::kTemporary || written.overwritten) return false;
      if (operand.buffer != buffer &&
          !std::ranges::includes(writers, notes_[operand.buffer].writers)) {
        return false;
      }
    }
    if (node_cost > kFreeFoldCost) cost += node_cost;
    if (cost > folding_budget_) return false;
  }
  if (writers.empty() ||
      graph_.buffers[buffer].bytes > kFoldAllowanceBytes + kFoldGrowth * bytes_read) {
    return false;
  }
  folding_budget_ -= cost;
  return true;
}

// For weights. Other types may be indices that a kernel trusts, so no package may supply them.
bool Builder::FoldLazily(BufferId buffer) {
  struct Call {
    std::shared_ptr<const Op> op;
    std::vector<std::pair<LazyBytes, size_t>> operands;  // With offsets.
    uint64_t written = 0;
  };
  const std::vector<size_t>& writers = notes(buffer).writers;
  const size_t size = graph_.buffers[buffer].bytes;
  const auto is_weights = [&](const Operand& operand) {
    return !operand.present() || !operand.written ||
           (operand.buffer == buffer &&
            (operand.element == DataType::kFloat32 || operand.element == DataType::kInt8 ||
             operand.element == DataType::kUInt8));
  };
  if (size < kLazyFoldBytes || !std::ranges::all_of(writers, [&](size_t writer) {
        const Node& node = graph_.nodes[writer];
        return node.op->infallible() && std::ranges::all_of(node.operands, is_weights);
      })) {
    return false;
  }
  Recipe recipe("fold");
  std::vector<Call> calls;
  for (const size_t writer : writers) {
    const Node node = std::exchange(graph_.nodes[writer], {});
    Call& call = calls.emplace_back(Call{node.op});
    recipe.Add(*node.op);
    for (const Operand& operand : node.operands) {
      const bool written = operand.present() && operand.written;
      call.written |= uint64_t{written} << call.operands.size();
      const bool read = operand.present() && !operand.written;
      call.operands.emplace_back(read ? graph_.buffer(operand).data : LazyBytes(), operand.offset);
      recipe.Add(call.operands.back().first, operand.offset, written);
    }
  }
  graph_.buffers[buffer].storage = Storage::kConstant;
  graph_.buffers[buffer].data = Defer(recipe, size, [calls = std::move(calls)](std::byte* out) {
    for (const Call& call : calls) {
      std::vector<void*> pointers;
      for (const auto& [bytes, offset] : call.operands) {
        const bool written = (call.written >> pointers.size() & 1) != 0;
        pointers.push_back((written ? out : const_cast<std::byte*>(bytes.data())) + offset);
      }
      RunContext context;
      call.op->Run(pointers.data(), context);
    }
  });
  return true;
}

// A fault is left for run time, where it is reported only if the node is really reached.
bool Builder::Evaluate(const std::vector<size_t>& writers) {
  std::map<BufferId, AlignedBytes> results;
  for (const size_t writer : writers) {
    const Node& node = graph_.nodes[writer];
    std::vector<void*> pointers;
    for (const Operand& operand : node.operands) {
      std::byte* base = nullptr;
      if (operand.present() && operand.written) {
        base =
            results.try_emplace(operand.buffer, graph_.buffer(operand).bytes).first->second.data();
      } else if (operand.present()) {
        base = const_cast<std::byte*>(graph_.buffer(operand).data.data());
      }
      pointers.push_back(base + operand.offset);
    }
    RunContext context;
    if (node.op->Run(pointers.data(), context).code != portable::Fault::kNone) return false;
  }
  for (const size_t writer : writers) graph_.nodes[writer] = {};
  for (auto& [id, bytes] : results) {
    graph_.buffers[id].storage = Storage::kConstant;
    graph_.buffers[id].data = std::move(bytes).Freeze();
  }
  return true;
}

Value Builder::Export(const Value& value) {
  Value output = value;
  if (Fold(value) || graph_.buffer(value).storage != Storage::kTemporary ||
      !graph_.IsWhole(value)) {
    output = Temporary(value);
    CopyInto(*this, value, output);
  }
  graph_.buffers[output.buffer].storage = Storage::kOutput;
  return output;
}

void Builder::Output(const Value& value, const Value& extent) {
  graph_.outputs.push_back(Export(value));
  graph_.extents.push_back(extent.present() ? Export(extent) : Value());
}

void Builder::Rewind(Mark mark) {
  for (; graph_.nodes.size() > mark.nodes; graph_.nodes.pop_back()) {
    for (const Operand& operand : graph_.nodes.back().operands) {
      if (!operand.present() || !operand.written) continue;
      std::vector<size_t>& writers = notes(operand.buffer).writers;
      if (!writers.empty() && writers.back() >= mark.nodes) writers.pop_back();
    }
  }
  graph_.buffers.resize(mark.buffers);
  notes_.resize(mark.buffers);
  std::erase_if(states_, [&](size_t id) { return id >= mark.buffers; });
}

Graph Builder::Finish() && {
  std::erase_if(graph_.nodes, [](const Node& node) { return !node.op; });
  return std::move(graph_);
}

}  // namespace twite::graph
