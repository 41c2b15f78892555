#include "kit/guarded_arena.h"

#include <algorithm>

#include "base/format.h"
#include "base/margin.h"
#include "base/math.h"

namespace twite::kit {
namespace {

using graph::Storage;

std::string NameOf(const graph::Graph& graph, graph::BufferId id, const std::vector<int>& inputs) {
  const auto position = [&](const std::vector<graph::Value>& values) {
    return std::ranges::find(values, id, &graph::Value::buffer) - values.begin();
  };
  switch (graph.buffers[id].storage) {
    case Storage::kInput:
      return Format("input {}", inputs[position(graph.inputs)]);
    case Storage::kOutput:
      if (position(graph.outputs) == std::ssize(graph.outputs)) return "an output's extent";
      return Format("output {}", position(graph.outputs));
    case Storage::kConstant:
      return "a constant input";
    case Storage::kState:
      return "its state";
    default:
      return "its scratch";
  }
}

}  // namespace

GuardedArena::GuardedArena(runtime::Plan& plan, const std::vector<int>& input_positions) {
  graph::Graph& graph = plan.graph;
  std::vector<bool> used(graph.buffers.size());
  for (const graph::Node& node : graph.nodes) {
    for (const graph::Operand& operand : node.operands) {
      if (operand.present()) used[operand.buffer] = true;
    }
  }
  plan.arena = {std::vector<size_t>(graph.buffers.size())};
  for (graph::BufferId id = 0; id < std::ssize(graph.buffers); ++id) {
    const graph::Buffer& buffer = graph.buffers[id];
    if (!used[id] && buffer.storage != Storage::kInput && buffer.storage != Storage::kOutput)
      continue;
    blocks_.push_back({id, buffer.storage, NameOf(graph, id, input_positions), {}, buffer.data});
    plan.arena.offsets[id] = plan.arena.bytes + kMarginBytes;
    plan.arena.bytes += RoundUp(buffer.bytes, kAlignment) + 2 * kMarginBytes;
  }
  memory_ = AlignedBytes(plan.arena.bytes);
  FillMargin(memory_.span());
  for (Block& block : blocks_) {
    graph::Buffer& buffer = graph.buffers[block.buffer];
    block.memory = memory_.span().subspan(plan.arena.offsets[block.buffer], buffer.bytes);
    buffer.storage = Storage::kTemporary;
  }
  for (const Storage storage :
       {Storage::kConstant, Storage::kInput, Storage::kOutput, Storage::kState}) {
    Initialize(storage);
  }
}

std::span<std::byte> GuardedArena::memory(const graph::Value& value) const {
  return std::ranges::lower_bound(blocks_, value.buffer, {}, &Block::buffer)
      ->memory.subspan(value.offset, value.bytes());
}

void GuardedArena::Initialize(Storage storage) const {
  Fill(storage, std::byte{0});
  for (const Block& block : blocks_) {
    if (block.storage != storage) continue;
    std::copy_n(block.initial.data(), std::min(block.initial.size(), block.memory.size()),
                block.memory.data());
  }
}

void GuardedArena::Fill(Storage storage, std::byte fill) const {
  for (const Block& block : blocks_) {
    if (block.storage == storage) std::ranges::fill(block.memory, fill);
  }
}

const GuardedArena::Block* GuardedArena::FindOverrun() const {
  for (const Block& block : blocks_) {
    const std::span before(block.memory.data() - kMarginBytes, kMarginBytes);
    const std::span after(block.memory.data() + block.memory.size(), kMarginBytes);
    if (IsUntouched(before) && IsUntouched(after)) continue;
    FillMargin(before);
    FillMargin(after);
    return &block;
  }
  return nullptr;
}

}  // namespace twite::kit
