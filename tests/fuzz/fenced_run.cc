#include "fuzz/fenced_run.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>

#include "base/format.h"
#include "base/margin.h"
#include "base/math.h"
#include "fuzz/targets.h"
#include "fuzz/watchdog.h"
#include "runtime/session.h"

namespace twite::fuzz {
namespace {

using graph::Storage;

class FencedMemory {
 public:
  explicit FencedMemory(const graph::Graph& graph) : graph_(graph) {
    size_t end = kMarginBytes;
    for (const graph::Buffer& buffer : graph.buffers) {
      offsets_.push_back(end);
      end += RoundUp(buffer.bytes, kAlignment) + kMarginBytes;
    }
    memory_ = AlignedBytes(end);
    FillMargin(memory_.span());  // Temporaries hold garbage too.
  }
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;

  ~FencedMemory() {
    ASAN_UNPOISON_MEMORY_REGION(memory_.data(), memory_.size());
    for (size_t id = 0; id < offsets_.size(); ++id) {
      const std::span fence(Of(id).data() + Of(id).size(), kMarginBytes);
      if (!IsUntouched(fence)) Report(Format("a kernel wrote past the end of buffer {}", id));
    }
  }

  std::byte* data() const { return memory_.data(); }
  const std::vector<size_t>& offsets() const { return offsets_; }
  std::span<std::byte> Of(size_t id) const {
    return memory_.span().subspan(offsets_[id], graph_.buffers[id].bytes);
  }

  // A tuned kernel may finish a vector load that starts inside memory that is not the caller's.
  void Raise([[maybe_unused]] bool tuned) const {
    ASAN_POISON_MEMORY_REGION(memory_.data(), memory_.size());
    for (size_t id = 0; id < offsets_.size(); ++id) {
      [[maybe_unused]] const Storage storage = graph_.buffers[id].storage;
      ASAN_UNPOISON_MEMORY_REGION(
          Of(id).data(),
          Of(id).size() + (tuned && storage != Storage::kInput && storage != Storage::kOutput
                               ? kAlignment
                               : 0));
    }
  }

 private:
  const graph::Graph& graph_;
  std::vector<size_t> offsets_;
  AlignedBytes memory_;
};

}  // namespace

void RunFenced(Instance& instance) {
  runtime::Session& session = SessionOf(instance);
  const auto plan = std::make_shared<runtime::Plan>(session.Prepare().plan());
  graph::Graph& graph = plan->graph;
  std::vector<bool> used(graph.buffers.size());
  for (const graph::Node& node : graph.nodes) {
    for (const graph::Operand& operand : node.operands) {
      if (operand.present()) used[operand.buffer] = true;
    }
  }
  for (size_t id = 0; id < used.size(); ++id) {
    if (!used[id] && graph.buffers[id].storage != Storage::kState) graph.buffers[id] = {};
  }

  const FencedMemory memory(graph);
  plan->arena.offsets = memory.offsets();
  for (size_t id = 0; id < graph.buffers.size(); ++id) {
    graph::Buffer& buffer = graph.buffers[id];
    if (buffer.storage != Storage::kConstant) continue;
    std::copy_n(buffer.data.data(), buffer.bytes, memory.Of(id).data());
    buffer.data = SharedBytes(memory.Of(id), nullptr);
  }
  runtime::Executor executor(plan, *session.state(), Watchdog::Alarm());
  executor.Attach(memory.data(), *session.state());
  for (int i = 0; i < instance.input_count(); ++i) {
    const std::span input = memory.Of(graph.inputs[i].buffer);
    std::copy_n(instance.input(i).bytes.data(), input.size(), input.data());
  }
  for (const std::vector<graph::Value>* ports : {&graph.inputs, &graph.outputs, &graph.extents}) {
    for (const graph::Value& port : *ports) {
      if (port.present()) executor.Place(port, memory.Of(port.buffer).data());
    }
  }
  memory.Raise(
      std::ranges::any_of(graph.nodes, [](const graph::Node& node) { return node.op->tuned(); }));
  graph::RunContext context;
  executor.Run(context);
}

}  // namespace twite::fuzz
